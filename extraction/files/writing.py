"""Writing files, by one rule: an output replaces only what the same command wrote earlier."""

import fcntl
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from extraction.errors import SitetagsError
from extraction.files.reading import PACKERS, open_input

_HEAD_BYTES = 1 << 16
_ALIASES = {"ndjson": "jsonl", "json": "jsonl", "jl": "jsonl", "htm": "html"}
_FORMATS = re.compile(
    r"7z|arrow|avro|br|csv|db|dbf|docx?|dta|duckdb|feather|h5|html|jsonl|lz4|md|msgpack|numbers|ods|orc|parquet|pdf"
    r"|pickle|pkl|pq|rar|rds|sav|sql|sqlite3?|tab|tar|tgz|tsv|wacz|warc|xls[bmx]?|xml|ya?ml|zip"
)


class FileKind(NamedTuple):
    """What a command writes, and how it knows such a file again: by a pattern for its start, or by a function."""

    name: str  # As in "a report".
    mark: bytes | Callable[[Path], object]

    def refuse_others(self, path: Path) -> None:
        """Raise if a file of another kind has this name."""
        if path.is_file() and path.stat().st_size and not self.describes(path):
            raise SitetagsError(f"{path} exists and is not {self.name}. It is untouched; write to another file.")

    def describes(self, path: Path) -> bool:
        with suppress(SitetagsError):
            if callable(self.mark):
                return bool(self.mark(path))
            with open_input(path, _HEAD_BYTES) as file:
                return bool(re.match(self.mark, file.peek()))
        return False


class Output:
    """Standard output, a device, or a file that is new, empty or of this `kind`. Others are refused at once.

    A side file takes the permissions of the file that it is `like`.
    """

    def __init__(
        self, name: str | Path | None, kind: FileKind, *, inputs: Iterable[object] = (), like: Path | None = None
    ) -> None:
        self._target = None if name is None or str(name) in ("-", "/dev/stdout") else Path(name).expanduser()
        self._like = like
        is_file = self._target and (self._target.is_file() or not self._target.exists())
        self.path = path = self._target if is_file else None
        if path and path.exists():
            if any(path.resolve() == Path(str(source)).expanduser().resolve() for source in inputs if source):
                raise SitetagsError(f"The output is also the input {path}; write to another file.")
            kind.refuse_others(path)

    @contextmanager
    def open(self, *, in_place: bool = False) -> Iterator[IO[bytes]]:
        """A file is compressed as its name says. Unless written `in_place`, it replaces the old one only when whole."""
        with ExitStack() as stack:
            if not self.path:
                yield stack.enter_context(self._target.open("wb")) if self._target else sys.stdout.buffer
                return
            with _writing(self.path):
                if in_place or self.path.exists():
                    stack.enter_context(_locked(self.path))  # A running crawl holds the lock.
            file = stack.enter_context(self.path.open("wb") if in_place else replacing(self.path, self._like))
            packer = PACKERS.get(self.path.suffix.lower())
            yield stack.enter_context(packer[1].open(file, "wb")) if packer else file


def format_of(name: str | Path | None, *formats: str) -> str | None:
    """Which of the formats an output's name asks for, if any. A name that asks for another is refused."""
    path = Path(name or "")
    packed = path.suffix.lower() in PACKERS
    suffix = (path.with_suffix("") if packed else path).suffix.lower().removeprefix(".")
    asked = _ALIASES.get(suffix, suffix)
    if asked in formats and not (packed and asked == "xlsx"):
        return asked
    if _FORMATS.fullmatch(asked):
        names = " or ".join(f"{path.name.partition('.')[0]}.{each}" for each in formats)
        hint = ". `sitetags export` makes CSV and xlsx from records" * (formats == ("jsonl",))
        raise SitetagsError(f"This command can't write {path.name}; write to another file, such as {names}{hint}.")
    return None


def beside(path: Path, suffix: str) -> Path:
    real = path.resolve()
    return real.with_name(real.name + suffix)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BlockingIOError:
        raise SitetagsError(f"{path} is in use by another run; wait for it, or write to another file.") from None
    except OSError as error:
        raise SitetagsError(f"Can't write {path}: {error.strerror}. Mend that and run the command again.") from None


def _locked(path: Path, like: Path | None = None) -> IO[bytes]:
    """Open to append. The lock goes with the process, so a killed run leaves none behind."""
    mode = like.stat().st_mode & 0o666 | 0o600 if like and like.exists() else None
    with ExitStack() as failing:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, mode or 0o666)
        file = failing.enter_context(os.fdopen(descriptor, "a+b", buffering=0))
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(descriptor), path.stat()):
            raise BlockingIOError  # The lock's last holder has just replaced the file.
        if mode:
            with suppress(PermissionError):  # Some file systems have no modes.
                os.fchmod(descriptor, mode)
        failing.pop_all()
    return file


class AppendFile:
    """A file that one run at a time adds to, and that holds whole entries whatever ends the run."""

    def __init__(self, path: Path, like: Path | None = None) -> None:
        self.path = path
        with _writing(path):
            self._file = _locked(path, like)

    @property
    def size(self) -> int:
        return self._file.seek(0, os.SEEK_END)

    def append(self, entry: bytes) -> None:
        """Write all of the entry or none of it."""
        written = 0
        try:
            while written < len(entry):
                written += self._file.write(entry[written:])
        except OSError:
            with _writing(self.path):
                self.cut(self.size - written)
                raise

    def cut(self, size: int) -> None:
        if size < self.size:
            self._file.truncate(size)

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                os.fsync(self._file.fileno())


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[IO[bytes]]:
    """Write a file's next version, which takes its place only when whole."""
    real = path.resolve()
    draft = real.with_name(f".{real.name}.sitetags-draft")  # The next run takes over one that a killed run left.
    with _writing(path), _locked(draft, like or path):
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
