"""Opening a file or a pipe, and unpacking it by its content, whatever its name."""

import bz2
import gzip
import io
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from extraction.errors import SitetagsError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# By suffix: the magic bytes and the module. xopen's gzip reader would lose the whole records before a cut.
PACKERS: dict[str, tuple[bytes, Any]] = {
    ".gz": (rb"\x1f\x8b", gzip),
    ".bz2": (rb"BZh[1-9]", bz2),
    ".xz": (rb"\xfd7zXZ", lzma),
    ".zst": (rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18", zstd),
}
_MAGIC_BYTES = 5
_MAX_LAYERS = 3
_BUFFER_BYTES = 1 << 20  # A line that lies whole in the buffer is found far faster.


class CutOffError(SitetagsError):
    """A compressed file ends early. All that came before the cut has been read."""


def name_of(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def reading(name: object, *damage: type[Exception]) -> Iterator[None]:
    """Name the file in the error if it is missing or damaged."""
    errors: tuple[type[Exception], ...] = (OSError, *damage)
    try:
        yield
    except SitetagsError:
        raise
    except EOFError:
        raise CutOffError(f"Can't read {name}: it is cut off.") from None
    except errors as error:
        raise SitetagsError(f"Can't read {name}: {getattr(error, 'strerror', None) or error}.") from None


class _Layer(io.RawIOBase):
    def __init__(self, file: Any, name: str, head: int, on_read: Callable[[int], object] = int) -> None:
        self._file, self.name, self._head, self._on_read = file, name, head, on_read

    def readinto(self, buffer: Any) -> int:
        with reading(self.name, Exception):  # Each format has errors of its own.
            data = self._file.read1(len(buffer))
            if len(data) < self._head:  # A pipe gives only what it happens to hold.
                data += self._file.read(self._head - len(data))
        self._head = 0
        self._on_read(len(data))
        buffer[: len(data)] = data
        return len(data)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self._file.seekable())

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def fileno(self) -> int:
        return int(self._file.fileno())


def content_of(
    file: Any, name: str, head: int = _MAGIC_BYTES, on_read: Callable[[int], object] = int
) -> io.BufferedReader:
    """An open file's unpacked bytes. Their errors are SitetagsErrors that name it, wherever they surface.

    `peek` shows at least `head` bytes. `on_read` hears how many packed bytes each read took.
    """
    stream: io.BufferedReader = io.BufferedReader(_Layer(file, name, head, on_read), _BUFFER_BYTES)
    for _ in range(_MAX_LAYERS + 1):
        packer = next((module for magic, module in PACKERS.values() if re.match(magic, stream.peek())), None)
        if not packer:
            return stream
        stream = io.BufferedReader(_Layer(packer.open(stream), name, head), _BUFFER_BYTES)
    raise SitetagsError(f"{name} is packed more than {_MAX_LAYERS} times over; unpack it first.")


@contextmanager
def open_input(
    path: str | Path, head: int = _MAGIC_BYTES, on_read: Callable[[int], object] = int
) -> Iterator[io.BufferedReader]:
    """The `content_of` a file, or of standard input for `-`."""
    with reading(name_of(path)):
        file = open(0, "rb", closefd=False) if str(path) == "-" else Path(path).expanduser().open("rb")  # noqa: SIM115
    with file:
        yield content_of(file, name_of(path), head, on_read)
