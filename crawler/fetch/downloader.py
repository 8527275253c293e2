"""Runs each request through the user's DOWNLOADER_MIDDLEWARES, and refuses the Scrapy settings that can't work."""

import logging
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings

from crawler.fetch.failure import FetchError, Stage
from extraction.errors import SitetagsError

logger = logging.getLogger(__name__)

_MIDDLEWARES = ("REDIRECT", "METAREFRESH", "RETRY", "COOKIES", "HTTPPROXY")
_ALWAYS_ON = ("ROBOTSTXT_OBEY", *(f"{name}_ENABLED" for name in _MIDDLEWARES))
_FIXED = ("RETRY_TIMES", "RETRY_HTTP_CODES", "REDIRECT_MAX_TIMES", "DOWNLOAD_MAXSIZE", "DOWNLOAD_HANDLERS")
_INSTEAD = {
    "HTTPCACHE_ENABLED": "set SITETAGS_SAVE_PAGES, and tag the saved pages with `sitetags tag`",
    "JOBDIR": "set SITETAGS_OUTPUT, which resumes by itself",
    "AUTOTHROTTLE_ENABLED": "set DOWNLOAD_DELAY",
    "DOWNLOAD_SLOTS": "set DOWNLOAD_DELAY",
    "DOWNLOAD_TIMEOUT": "set SITETAGS_TIMEOUT",
    "CONCURRENT_REQUESTS": "set SITETAGS_CONCURRENCY",
    "CONCURRENT_REQUESTS_PER_DOMAIN": "set SITETAGS_PER_ADDRESS",
    "CONCURRENT_REQUESTS_PER_IP": "set SITETAGS_PER_ADDRESS",
    **dict.fromkeys(_ALWAYS_ON + _FIXED, "leave it out"),
}


def refuse_unusable(settings: BaseSettings) -> None:
    for name, advice in _INSTEAD.items():
        value = settings.getbool(name) if name.endswith(("_ENABLED", "_OBEY")) else settings[name]
        if settings.getpriority(name) and value not in ({}, name in _ALWAYS_ON):
            raise SitetagsError(f"The homepages spider can't follow Scrapy's setting {name}; {advice}.")


async def download(crawler: Crawler, url: str, send: Callable[[Request], Coroutine[Any, Any, Response]]) -> Response:
    """`send` gets the request as the middlewares left it, unless one of them answers it."""
    request = Request(url, meta={"verbatim_url": True})
    chain: Callable[[Request], Coroutine[Any, Any, Response | Request]] = send
    if crawler.settings["DOWNLOADER_MIDDLEWARES"] or crawler.settings["DOWNLOADER_MIDDLEWARES_BASE"]:
        # Undocumented. But the engine's own `download_async` would send a middleware's new request past our rules.
        chain = partial(crawler.engine.downloader.middleware.download_async, send)
    try:
        while isinstance(result := await chain(request), Request):
            request = result
    except IgnoreRequest:
        raise FetchError("failed", "A downloader middleware dropped the request.", Stage.REPLY) from None
    logger.debug("Crawled (%s) %s", result.status, request)
    crawler.signals.send_catch_log(signals.response_received, response=result, request=request, spider=crawler.spider)
    return result
