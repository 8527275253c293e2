"""Data that may outgrow memory, in files that have no name, so that even a killed run leaves nothing behind."""

import os
import pickle
import sqlite3
import weakref
from array import array
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Generic, TypeVar

from extraction.errors import SitetagsError

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """A list."""

    def __init__(self, folder: Path | None = None) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._places = array("q")
        self.close = weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._places)

    def append(self, item: Item) -> None:
        self._places.append(self._file.seek(0, os.SEEK_END))
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def __getitem__(self, number: int) -> Item:
        self._file.seek(self._places[number])
        item: Item = pickle.load(self._file)
        return item

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))


class DiskMap(Generic[Item]):
    """Each key's items, in the order of their adding."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript("CREATE TABLE map (key TEXT, item BLOB); PRAGMA cache_size = -50000")
        self._indexed = False
        weakref.finalize(self, self._database.close)

    def add(self, key: str, item: Item) -> None:
        self._run("INSERT INTO map VALUES (?, ?)", key, pickle.dumps(item))

    def get(self, key: str) -> list[Item]:
        return [pickle.loads(item) for _, item in self._rows(key)]

    def pop(self, key: str) -> Item | None:
        """Take out the key's first item, if it has any."""
        if not (row := self._rows(key).fetchone()):
            return None
        self._run("DELETE FROM map WHERE rowid = ?", row[0])
        item: Item = pickle.loads(row[1])
        return item

    def __iter__(self) -> Iterator[str]:
        """The key of each item."""
        return (key for (key,) in self._run("SELECT key FROM map ORDER BY rowid"))

    def _rows(self, key: str) -> sqlite3.Cursor:
        if not self._indexed:
            self._indexed = bool(self._run("CREATE INDEX keys ON map (key)"))
        return self._run("SELECT rowid, item FROM map WHERE key = ? ORDER BY rowid", key)

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise SitetagsError(f"Can't write a temporary file: {error}. Set TMPDIR to a folder with room.") from None
