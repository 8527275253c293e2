"""A file or pipe, unpacked, with its first bytes at hand for telling its format."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from pipelines.reading import reading, unpacked

_HEAD_BYTES = 4096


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
def opened(path: str | Path, on_read: Callable[[int], object] = int) -> Iterator[tuple[bytes, IO[bytes]]]:
    """The first bytes and the whole stream, unpacked. `on_read` hears how many packed bytes each read took."""
    with reading(name_of(path)), nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
        content = _Rewound(unpacked(io.BufferedReader(_Rewound(file, on_read))))
        yield content.head, io.BufferedReader(content, 1 << 16)
