"""A process that reads pages, seen from both ends of its channel."""

import gc
import os
import signal
import subprocess
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from extraction.errors import SitetagsError
from extraction.item import Item
from extraction.options import TagOptions
from extraction.record import Source
from extraction.runtime.channel import CLOSED, Channel, start_child
from extraction.stages.rank import Embed, rank
from extraction.stages.read import PageReader

# The workers fill the cores between them.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# Or glibc hands each page's memory back to the system, and has it zeroed again for the next.
_KEEP_MEMORY = {"MALLOC_TOP_PAD_": str(16 << 20), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}
MAX_SECONDS = {"builtin": 20, "stanza": 600}  # Of CPU, for a page or a batch, by the part-of-speech tagger.


class _ToEmbed(NamedTuple):
    items: list[Item]


class Worker:
    """Starts its process at once, and does not wait for it until `wait_until_ready`."""

    def __init__(self, options: TagOptions) -> None:
        self._options = options
        self._start()

    def _start(self) -> None:
        # What a library prints must not get among the records, so it goes to standard error.
        environment = _KEEP_MEMORY | os.environ | _ONE_THREAD
        self._process, self._channel = start_child(
            __name__,
            stdin=subprocess.DEVNULL,
            stdout=2,
            env=environment,
            process_group=0,  # Out of Ctrl-C's reach, even as it starts: the parent decides what that means.
        )
        self._channel.send((self._options, MAX_SECONDS[self._options.pos]))

    def wait_until_ready(self) -> list[str]:
        """Returns its reader's digests."""
        try:
            return list(self._channel.receive())
        except CLOSED as error:
            raise SitetagsError("A tagging process died as it started; try fewer --workers.") from error

    def read(self, documents: list[Source], embed: Embed | None = None) -> list[Item]:
        """With `embed`, the process goes on to rank the items, and only their embedding is done here.

        If the process dies, each document is tried alone in a new one, so that only the culprit fails.
        """
        for _ in range(2):  # One death may be no fault of the page's.
            try:
                return self._ask(documents, embed)
            except CLOSED:
                self.close()
                is_late = self._process.returncode == -signal.SIGPROF
                self._start()
                self.wait_until_ready()
            if len(documents) > 1:
                return [item for document in documents for item in self.read([document], embed)]
            if is_late:
                break
        limit = MAX_SECONDS[self._options.pos]
        detail = f"Tagging took over {limit} s of CPU." if is_late else "The tagging process died on this page."
        return [Item(replace(documents[0].read().record, status="failed", detail=detail))]

    def _ask(self, documents: list[Source], embed: Embed | None) -> list[Item]:
        self._channel.send((documents, embed is not None))
        while isinstance(reply := self._channel.receive(), _ToEmbed):
            assert embed
            try:
                embedded: object = [
                    (own.record, own.page_vector, own.vectors, own.end_vectors) for own in embed(reply.items)
                ]
            except SitetagsError as error:  # The process hands it back, and is then ready for more.
                embedded = error
            self._channel.send(embedded)
        return list(reply)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()


def serve(channel: Channel) -> None:
    """The process's side: answer each batch of documents with their items, until the parent goes."""

    def embed_in_parent(items: list[Item]) -> list[Item]:
        if wanted := [item for item in items if item.tokens is not None]:
            channel.send(_ToEmbed([Item(item.record, tokens=item.tokens) for item in wanted]))
            for item, embedded in zip(wanted, channel.receive(), strict=True):
                item.record, item.page_vector, item.vectors, item.end_vectors = embedded
        return [Item(item.record) if item.record.status == "failed" else item for item in items]

    with suppress(*CLOSED):
        options, seconds = channel.receive()
        try:
            reader = PageReader(options)
        except SitetagsError as error:
            channel.send(error)
            return
        gc.freeze()
        gc.set_threshold(50_000)  # Reading makes many objects and hardly any cycles.
        channel.send(reader.digests)
        while True:
            documents, is_to_rank = channel.receive()
            signal.setitimer(signal.ITIMER_PROF, seconds)  # It ends the process, even in the midst of C code.
            items = reader.read(documents)
            try:
                channel.send(rank(items, embed_in_parent, options) if is_to_rank else items)
            except SitetagsError as error:
                channel.send(error)
    os._exit(0)
