"""Tagging in someone else's Scrapy project."""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Self

import msgspec
from itemadapter import ItemAdapter, is_item
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.settings import Settings
from scrapy.utils.asyncio import is_asyncio_available, run_in_thread

from extraction.options import TagOptions
from extraction.record import Document, Record
from extraction.runtime.runner import StageRunner

logger = logging.getLogger("sitetags")


class Addon:
    """`ADDONS = {"sitetags.Addon": 0}` gives each item from an HTML response its page's keyphrases.

    The SITETAGS_* settings are the command's tagging flags, and SITETAGS_FIELD names the field.
    """

    def update_settings(self, settings: Settings) -> None:
        # Next to the engine, so that items which other middlewares add or drop are accounted for.
        settings.setdefault_in_component_priority_dict("SPIDER_MIDDLEWARES", KeyphraseMiddleware, 40)


class KeyphraseMiddleware:
    """A spider middleware, since item pipelines never see the response."""

    def __init__(self, runner: StageRunner, field: str) -> None:
        self._runner, self._field = runner, field
        self._unfit: set[type] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        options = TagOptions.from_settings(crawler.settings)
        if options.categories or options.vectors:
            logger.warning("The add-on gives only keyphrases. For categories or vectors, call sitetags.Tagger.")
        runner = StageRunner(replace(options, categories=None, vectors=False))
        crawler.signals.connect(runner.close, signals.engine_stopped)
        return cls(runner, crawler.settings.get("SITETAGS_FIELD") or "keyphrases")

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        record: Record | None = None
        async for output in result:
            if isinstance(response, HtmlResponse) and is_item(output):
                record = record or await _finished(self._runner.tag(_document(response)))
                self._fill(output, record)
            yield output

    def _fill(self, item: Any, record: Record) -> None:
        try:
            ItemAdapter(item)[self._field] = msgspec.to_builtins(record.keyphrases)
        except (KeyError, AttributeError, ValueError):
            if type(item) not in self._unfit:
                self._unfit.add(type(item))
                logger.error(
                    "%s has no field %r that can be set, so its items pass untagged. Add one, or name another in "
                    "SITETAGS_FIELD.",
                    type(item).__name__,
                    self._field,
                )


def _document(response: HtmlResponse) -> Document:
    record = Record(url=response.url, http_status=response.status)
    if content_type := response.headers.get("Content-Type"):
        return Document(record, response.body, content_type.decode("latin-1"))
    return Document(record, response.text)  # A middleware built this response, and only it knows the encoding.


async def _finished(future: Future[Record]) -> Record:
    return await asyncio.wrap_future(future) if is_asyncio_available() else await run_in_thread(future.result)
