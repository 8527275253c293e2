"""Scratch data on disk, and parallel work that reads only a little ahead. Together they bound a build's memory."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryFile
from typing import Generic, TypeVar

import numpy as np

from extraction.concepts.anchors import Keys

Item = TypeVar("Item")
Result = TypeVar("Result")

BUCKETS = 64


class Spool(Generic[Item]):
    """A list in a file that has no name, so that even a killed build leaves nothing behind."""

    def __init__(self, folder: Path) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._places: list[int] = []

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

    def close(self) -> None:
        self._file.close()


class Sorter:
    """Sorts and counts more pairs of numbers than memory holds. The first numbers spread evenly below `limit`."""

    def __init__(self, spool: Spool[Keys], limit: int) -> None:
        self._spool = spool
        self._bounds = np.array([limit * bucket // BUCKETS for bucket in range(1, BUCKETS)], np.uint64)

    def add(self, pairs: Keys) -> None:
        pairs = pairs[pairs[:, 0].argsort()]
        for part in np.split(pairs, pairs[:, 0].searchsorted(self._bounds)):
            self._spool.append(part)

    def counted(self) -> Iterator[tuple[Keys, Keys, Keys]]:
        """The distinct pairs' first numbers, second numbers and counts, in order, a part at a time."""
        for bucket in range(BUCKETS):
            pairs = np.concatenate([self._spool[part] for part in range(bucket, len(self._spool), BUCKETS)])
            first, second = pairs[np.lexsort(pairs.T[::-1])].T
            new = np.ones(len(first), bool)
            new[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
            yield first[new], second[new], np.diff(np.flatnonzero(new), append=len(new)).astype(np.uint64)


def ordered_map(pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Iterator[Result]:
    waiting: deque[Future[Result]] = deque()
    for item in items:
        waiting.append(pool.submit(work, item))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def process_pool(workers: int) -> Executor:
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    def leave() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave, daemon=True).start()
