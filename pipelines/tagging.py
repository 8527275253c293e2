"""The item pipelines: one tags each homepage on the engine, off the reactor, and the next saves its record."""

import asyncio
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from extraction.record import Document, Record
from pipelines.items import Destination, Homepage


class _Pipeline:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @property
    def _job(self) -> Destination:
        job: Destination = vars(self._crawler.spider)["job"]
        return job

    @property
    def _is_stopping(self) -> bool:
        return not self._crawler.engine.running

    def _drop_if_stopping(self) -> None:
        """A site that was cut short must not be recorded as dead. The next run takes it up."""
        if self._is_stopping:
            raise DropItem("The crawl is stopping.", log_level="DEBUG")


class TaggingPipeline(_Pipeline):
    """The engine batches whatever has gathered, so no page waits for a batch to fill."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._room: asyncio.Semaphore | None = None
        self._working: set[asyncio.Task[Any]] = set()
        self._watcher: asyncio.Task[None] | None = None

    async def process_item(self, item: Homepage) -> Homepage:
        self._drop_if_stopping()
        task = asyncio.current_task()
        assert task is not None
        self._working.add(task)
        self._watcher = self._watcher or asyncio.create_task(self._cancel_when_stopping())
        try:
            while isinstance(step := await item.visit.follow(await self._tag(item.document)), Document):
                item.document = step
        except (Exception, asyncio.CancelledError):
            self._drop_if_stopping()
            raise
        finally:
            self._working.remove(task)
            item.visit.end()
        item.record = step
        return item

    async def _tag(self, document: Document) -> Record:
        engine = self._job.engine
        if document.record.status != "ok":
            return engine.stamp(document.record)
        self._room = self._room or asyncio.Semaphore(engine.capacity)
        async with self._room:
            return await asyncio.wrap_future(engine.submit(document))

    async def _cancel_when_stopping(self) -> None:
        """Scrapy waits for its items before it sends any signal of a stop, and a render may take long."""
        while not self._is_stopping:
            await asyncio.sleep(0.2)
        for task in self._working:
            task.cancel()


class SavingPipeline(_Pipeline):
    """Passes the record on as a dict, for feeds and for any pipelines that users add."""

    def process_item(self, item: Homepage) -> dict[str, Any]:
        assert item.record is not None
        self._drop_if_stopping()
        self._job.save(item.document, item.record)
        return item.record.to_dict()
