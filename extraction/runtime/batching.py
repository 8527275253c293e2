"""Work in batches, on threads."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from itertools import chain
from typing import Generic, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def take_batch(tasks: Iterator[Task], weigh: Callable[[Task], float], limit: float = 1) -> list[Task]:
    """The next tasks, up to the one that brings their weight to `limit`."""
    batch, weight = [], 0.0
    for task in tasks:
        batch.append(task)
        if (weight := weight + weigh(task)) >= limit:
            break
    return batch


class Batcher(Generic[Task, Result]):
    """Each lane is a function over a batch, with a thread to itself.

    A batch is whatever gathered while the last one ran, until its weight comes to 1, so nothing waits for a batch to
    fill. If a lane raises, that batch's futures get the exception.
    """

    def __init__(self, lanes: Sequence[Callable[[list[Task]], list[Result]]], weigh: Callable[[Task], float]) -> None:
        self._weigh = weigh
        self._waiting: queue.SimpleQueue[tuple[Task, Future[Result]] | None] = queue.SimpleQueue()
        self._threads = [threading.Thread(target=self._serve, args=(lane,), daemon=True) for lane in lanes]
        for thread in self._threads:
            thread.start()

    def submit(self, task: Task) -> Future[Result]:
        """Never blocks, so the caller must bound the tasks in flight."""
        if not self._threads:
            raise RuntimeError("The tagger is closed.")
        future: Future[Result] = Future()
        self._waiting.put((task, future))
        return future

    def close(self) -> None:
        """Stop, dropping the tasks that no lane has begun."""
        threads, self._threads = self._threads, []
        for _, future in self._at_hand():
            future.cancel()
        for _ in threads:
            self._waiting.put(None)
        for thread in threads:
            thread.join()

    def _at_hand(self) -> Iterator[tuple[Task, Future[Result]]]:
        try:
            while entry := self._waiting.get_nowait():
                yield entry
            self._waiting.put(None)  # Another lane's signal to stop, or this one's.
        except queue.Empty:
            return

    def _serve(self, lane: Callable[[list[Task]], list[Result]]) -> None:
        while first := self._waiting.get():
            batch = take_batch(chain([first], self._at_hand()), lambda entry: self._weigh(entry[0]))
            batch = [entry for entry in batch if entry[1].set_running_or_notify_cancel()]
            try:
                for (_, future), result in zip(batch, lane([task for task, _ in batch]), strict=True):
                    future.set_result(result)
            except BaseException as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
