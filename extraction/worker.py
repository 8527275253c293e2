"""Where tagging runs: in this process, or in another, seen from both ends of its pipes.

That is a plain subprocess: multiprocessing would run the user's script again, and outlive a parent that is killed.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from extraction.encoder import load_encoder
from extraction.errors import SitetagsError
from extraction.options import TagOptions
from extraction.record import Record, Source

if TYPE_CHECKING:
    from extraction.arrays import Floats
    from extraction.encoder.model import Encoder, Model, Sequence

# The workers fill the cores between them.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# Or glibc hands each page's memory back to the system, and has it zeroed again for the next.
_KEEP_MEMORY = {"MALLOC_TOP_PAD_": str(16 << 20), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}
_START = "import sys; sys.path[:] = sys.argv[1:]; from extraction.worker import serve; serve()"
_DIED = (EOFError, OSError, pickle.UnpicklingError)


class LocalWorker:
    """Tags in this process, on one core: the numeric libraries' idle threads would spin, and triple the cost."""

    _limiting = threading.Lock()  # The limit is the whole process's, so only one worker may set and lift it at a time.

    def __init__(self, options: TagOptions, device: str) -> None:
        from threadpoolctl import ThreadpoolController

        from extraction.tagging import Tagging

        self._tagging = Tagging(options, partial(load_encoder, device=device))
        self._pools = ThreadpoolController()  # It finds only the libraries that are loaded by now.
        self.fingerprint = self._tagging.fingerprint

    def tag(self, documents: list[Source]) -> list[Record]:
        with self._limiting, self._pools.limit(limits=1):
            return self._tagging.tag(documents)


class _Pipes(NamedTuple):
    incoming: IO[bytes]
    outgoing: IO[bytes]

    def ask(self, message: object) -> Any:
        pickle.dump(message, self.outgoing, pickle.HIGHEST_PROTOCOL)
        self.outgoing.flush()
        reply = pickle.load(self.incoming)
        if isinstance(reply, Exception):
            raise reply
        return reply


class _Pooling(NamedTuple):
    """A worker's request to the process that owns the GPU."""

    model: "Model"
    sequences: "list[Sequence]"


class SharedEncoders:
    """The one copy of each model on the GPU."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._encoders: dict[Model, Encoder] = {}
        self._lock = threading.Lock()

    def answer(self, request: _Pooling) -> "list[Floats] | Exception":
        try:
            with self._lock:
                if request.model not in self._encoders:
                    self._encoders[request.model] = load_encoder(request.model, self._device)
                return self._encoders[request.model].pool(request.sequences)
        except Exception as error:
            return SitetagsError(f"The model failed on {self._device}: {error}")


class Worker:
    def __init__(self, options: TagOptions, shared: SharedEncoders | None) -> None:
        self._options, self._shared = options, shared
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> str:
        """Start the process and wait for its models. Returns the fingerprint."""
        command = [sys.executable, "-c", _START, *sys.path]
        self._process = subprocess.Popen(command, stdin=-1, stdout=-1, env=_KEEP_MEMORY | os.environ | ONE_THREAD)
        try:
            return str(self._ask((self._options, self._shared is not None)))
        except BaseException as error:
            self.stop()
            if isinstance(error, _DIED):
                raise SitetagsError("A tagging process died as it started; try fewer --workers.") from error
            raise

    def tag(self, documents: list[Source]) -> list[Record]:
        """If the process dies, each document is tried alone in a new one, so that only the culprit fails."""
        try:
            return self._tag(documents)
        except (*_DIED, SitetagsError):
            self.stop()
        return [self._tag_alone(document) for document in documents]

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:  # Closes the pipes and waits.
                pass

    def _tag(self, documents: list[Source]) -> list[Record]:
        if not self._process:
            self.start()
        return list(self._ask(documents))

    def _tag_alone(self, document: Source) -> Record:
        try:
            return self._tag([document])[0]
        except (*_DIED, SitetagsError) as error:
            self.stop()
            detail = str(error) if isinstance(error, SitetagsError) else "The tagging process died on this page."
            return replace(document.read().record, status="failed", detail=detail)

    def _ask(self, message: object) -> Any:
        assert self._process and self._process.stdout and self._process.stdin
        pipes = _Pipes(self._process.stdout, self._process.stdin)
        reply = pipes.ask(message)
        while self._shared and isinstance(reply, _Pooling):
            reply = pipes.ask(self._shared.answer(reply))
        return reply


class _RemoteEncoder:
    def __init__(self, pipes: _Pipes, model: "Model") -> None:
        self._pipes, self._model = pipes, model
        self.pool([])  # Loads the model now, so that a failure is told before any work.

    def pool(self, sequences: "list[Sequence]") -> "list[Floats]":
        return list(self._pipes.ask(_Pooling(self._model, sequences)))


def serve() -> None:
    """The process's side: load the models, then answer each batch with its records until the parent goes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    pipes = _Pipes(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # A library that prints must not corrupt the replies.
    from extraction.tagging import Tagging

    with suppress(*_DIED):
        options, remote = pickle.load(pipes.incoming)
        try:
            tagging = Tagging(
                options, partial(_RemoteEncoder, pipes) if remote else partial(load_encoder, device="cpu")
            )
        except SitetagsError as error:
            pipes.ask(error)
        gc.freeze()
        gc.set_threshold(50_000)  # Tagging makes many objects and hardly any cycles.
        documents = pipes.ask(tagging.fingerprint)
        while True:
            documents = pipes.ask(tagging.tag(documents))
    os._exit(0)
