"""A file or pipe, unpacked, with its first bytes at hand for telling its format."""

import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from extraction.errors import SitetagsError

_HEAD_BYTES = 4096
_COMPRESSED = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class _Rewound(io.RawIOBase):
    """Reads the head at once and gives it again. `peek` would give only what a pipe happens to hold."""

    def __init__(self, file: Any, on_read: Callable[[int], object] = int) -> None:
        self._file, self._on_read = file, on_read
        self.head = self._unread = bytes(file.read(_HEAD_BYTES))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread[: len(buffer)] or self._file.read1(len(buffer))
        self._unread = self._unread[len(data) :]
        buffer[: len(data)] = data
        self._on_read(len(data))
        return len(data)


def name_of(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def unpacked(path: str | Path, on_read: Callable[[int], object] = int) -> Iterator[tuple[bytes, IO[bytes]]]:
    """The first bytes and the whole stream. `on_read` hears how many packed bytes each read took."""
    errors: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, lzma.LZMAError)
    try:
        with ExitStack() as closing:
            raw = _Rewound(
                sys.stdin.buffer if str(path) == "-" else closing.enter_context(Path(path).open("rb")), on_read
            )
            if raw.head.startswith(_COMPRESSED):
                from xopen import xopen

                errors = (Exception,)  # Each library that xopen may choose has errors of its own.
                raw = _Rewound(closing.enter_context(xopen(io.BufferedReader(raw), "rb", threads=0)))
            yield raw.head, io.BufferedReader(raw, 1 << 16)
    except SitetagsError:
        raise
    except errors as error:
        raise SitetagsError(f"Can't read {name_of(path)}: {getattr(error, 'strerror', None) or error}.") from None
