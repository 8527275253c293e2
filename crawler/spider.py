"""The `homepages` spider: it fetches and reads each input, and yields one plain item whatever happens to it."""

import asyncio
import ctypes
import gc
import logging
import sys
from collections.abc import AsyncIterator
from typing import Any, Protocol

import scrapy
from scrapy import signals
from scrapy.logformatter import LogFormatter, LogFormatterResult
from twisted.python.failure import Failure

from crawler.browser.pool import Browser
from crawler.fetch.scheduler import Scheduler
from crawler.fetch.site import SiteFetcher
from crawler.links import falls_back_to_homepage, without_platform
from crawler.run.crawl_run import CrawlRun, RunOptions, start_runner
from crawler.visit import Visit
from extraction.errors import SitetagsError
from extraction.item import Item
from extraction.record import Document, Record
from extraction.runtime.runner import StageRunner

_SECONDS_BETWEEN_TRIMS = 10


class SpiderHost(Protocol):
    """Gives the spider its inputs and takes its records: a CrawlRun on one machine, or an actor on a cluster."""

    runner: StageRunner
    notes: set[str]

    def inputs(self) -> AsyncIterator[str]: ...

    def was_dead(self, text: str) -> bool: ...

    def save(self, document: Document | None, record: Record) -> Record: ...


class HomepagesSpider(scrapy.Spider):
    """`scrapy crawl homepages -a domains=FILE -s SITETAGS_OUTPUT=tags.jsonl`"""

    name = "homepages"
    runner: StageRunner

    def __init__(self, domains: str | None = None, host: SpiderHost | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.error: BaseException | None = None  # What stopped the crawl, if anything did.
        self.is_complete = False
        self._domains, self._host = domains, host
        self._reports = host is None  # Under Scrapy's own command, nobody else will.
        self._browser: Browser | None = None
        self._items: asyncio.Queue[Item] = asyncio.Queue()
        self._tasks: list[asyncio.Task[None]] = []
        self._closing: asyncio.Task[None] | None = None

    async def start(self) -> AsyncIterator[Item]:
        self.crawler.signals.connect(self._item_left, signals.item_scraped)
        self.crawler.signals.connect(self._item_left, signals.item_dropped)
        self.crawler.signals.connect(self._item_failed, signals.item_error)
        self._tasks = [asyncio.create_task(self._visit_all()), asyncio.create_task(_trim_memory())]
        while True:
            yield await self._items.get()

    def save(self, item: Item) -> Record:
        assert self._host
        return self._host.save(item.document, item.record)

    async def closed(self, reason: str) -> None:
        self.is_complete = reason == "finished" and not self.error
        for task in self._tasks:
            task.cancel()
        if self._browser:
            await self._browser.close()
        if self._reports:
            self._report()

    def _report(self) -> None:
        succeeded = False
        if isinstance(run := self._host, CrawlRun):
            with run:
                succeeded = self.is_complete and run.finish()
            sys.stderr.writelines(f"{line}\n" for line in run.summary())
        if self.error:
            print(f"sitetags: {self.error}", file=sys.stderr)
        self.crawler.stats.set_value("finish_reason_error", not succeeded)

    async def _visit_all(self) -> None:
        try:
            scheduler = Scheduler(self.crawler)
            host = self._host = self._host or self._open_run()
            self.runner, scheduler.network.watch.was_dead = host.runner, host.was_dead
            self._browser = Browser(self.crawler, scheduler.network, host.notes)
            # Scrapy takes items as fast as they come, so we bound those that are being read or are in the pipelines.
            self._readers, self._pipelines = (asyncio.Semaphore(self.runner.capacity) for _ in range(2))
            gc.freeze()
            gc.set_threshold(10_000)  # At the usual 700, collecting takes a tenth of this process's time.
            with self.runner.one_core_a_thread:
                await scheduler.run(self._inputs(host), self._visit)
                await self._items.join()
        except Exception as error:
            self._close(error.exceptions[0] if isinstance(error, ExceptionGroup) else error)
        self._close(None)

    def _open_run(self) -> SpiderHost:
        if not self._domains:
            raise SitetagsError("Name the list: scrapy crawl homepages -a domains=FILE")
        return CrawlRun(RunOptions.from_settings(self._domains, self.settings), start_runner)

    async def _inputs(self, host: SpiderHost) -> AsyncIterator[str]:
        try:
            async for text in host.inputs():
                yield text
        except SitetagsError as error:  # The list is damaged here; the sites before get their records.
            self.error = error

    async def _visit(self, fetcher: SiteFetcher) -> None:
        site, item = fetcher.site, await self._item(fetcher)
        notes = [site.note]
        if falls_back_to_homepage(site, item.record):
            fetcher.aim_at_homepage()
            if 200 <= ((home := await self._item(fetcher)).record.http_status or 0) < 300:
                item, notes = home, [f"The page {site.path[:100]} is gone, so the homepage was read.", *notes]
        detail = " ".join(filter(None, [item.record.detail, *notes]))  # It may quote the site.
        item.record.detail = "".join(each if each.isprintable() else " " for each in detail) or None
        if item.document and item.record.status in ("ok", "http_error"):  # The saved page alone doesn't tell these.
            item.document.record.detail = item.record.detail
        await self._pipelines.acquire()
        if self.crawler.engine.running and not self._closing:  # A site that was cut short must not be called dead.
            self._items.put_nowait(item)

    async def _item(self, fetcher: SiteFetcher) -> Item:
        assert self._browser
        return without_platform(fetcher.site, await Visit(fetcher, self._browser, self._read).item())

    async def _read(self, document: Document) -> Item:
        if document.record.status != "ok":
            return Item(self.runner.stamp(document.record), document)
        async with self._readers:
            item = await asyncio.wrap_future(self.runner.read(document))
        item.document = document
        return item

    def _item_left(self) -> None:
        self._pipelines.release()
        self._items.task_done()

    def _item_failed(self, failure: Failure) -> None:
        error = failure.value
        if isinstance(error, AttributeError) and error.obj is None and error.name in Item.__annotations__:
            error = SitetagsError("A pipeline in ITEM_PIPELINES returned None; its process_item must return the item.")
        self._close(error)
        self._item_left()

    def _close(self, error: BaseException | None) -> None:
        self.error = self.error or error
        close = self.crawler.engine.close_spider_async
        self._closing = self._closing or asyncio.create_task(
            close(reason="error", mode="fast", error=True) if error else close(reason="finished")
        )


class QuietFormatter(LogFormatter):
    """An error that the user can mend is told once, at the end, and with no traceback."""

    def item_error(self, item: Any, exception: BaseException, *arguments: Any, **named: Any) -> LogFormatterResult:
        entry = super().item_error(item, exception, *arguments, **named)
        if isinstance(exception, SitetagsError | BrokenPipeError):
            entry["level"] = logging.DEBUG
        return entry


async def _trim_memory() -> None:
    """A long crawl would slowly grow: Python seldom collects old cycles, and glibc keeps buffers' gaps."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_TRIMS)
        gc.collect()
        if trim:
            trim(ctypes.c_size_t(0))
