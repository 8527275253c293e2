"""Decides when each site is fetched. One that would wait long for its address waits on disk, and holds up no other."""

import asyncio
import resource
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from time import monotonic

from scrapy.crawler import Crawler

from crawler.fetch.downloader import refuse_unusable
from crawler.fetch.limits import Address
from crawler.fetch.route import Itinerary, Postponed, SharedNetwork
from crawler.fetch.site import SiteFetcher
from extraction.files.scratch import DiskMap
from extraction.identity import Site, parse_site

_FILES_PER_SITE = 6
_MAX_POSTPONED = 10_000_000  # The list may have no end.
_SECONDS_A_LOOKUP_HOLDS = 600


def _allow_open_files(wanted: int) -> None:
    """Many systems start a program with room for only 256 or 1,024 sockets."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


class Scheduler:
    def __init__(self, crawler: Crawler) -> None:
        refuse_unusable(crawler.settings)
        self.network = SharedNetwork(crawler)
        self._room = asyncio.Semaphore(_MAX_POSTPONED)
        self._postponed = DiskMap[tuple[Site, Itinerary, float]]()  # By address, with the time.
        self._recalling: set[str] = set()
        _allow_open_files(1024 + self.network.options.concurrency * _FILES_PER_SITE)

    async def run(self, inputs: AsyncIterator[str], visit: Callable[[SiteFetcher], Awaitable[None]]) -> None:
        """Call `visit` for each input, in any order, and again if it raises Postponed."""
        self._visit = visit
        async with aclosing(self.network.curl), aclosing(self.network.resolver), asyncio.TaskGroup() as self._tasks:
            async for text in inputs:
                await self._room.acquire()
                await self._start(parse_site(text), Itinerary())

    async def _start(self, site: Site, itinerary: Itinerary, recall: Address | None = None) -> None:
        slot = await self.network.limits.admit()
        self._tasks.create_task(self._run_site(SiteFetcher(site, self.network, slot, itinerary, recall)))

    async def _run_site(self, fetcher: SiteFetcher) -> None:
        try:
            await self._visit(fetcher)
            self._room.release()
        except Postponed as postponed:
            address = postponed.address
            self._postponed.add(address.ip, (fetcher.site, postponed.itinerary, monotonic()))
            if address.ip not in self._recalling:
                self._recalling.add(address.ip)
                self._tasks.create_task(self._recall(address))
        finally:
            fetcher.close()

    async def _recall(self, address: Address) -> None:
        """Start the postponed sites again, as fast as their address takes them."""
        while waiting := self._postponed.pop(address.ip):
            site, itinerary, since = waiting
            await address.recalls.acquire()
            if monotonic() - since > _SECONDS_A_LOOKUP_HOLDS:
                itinerary.names.clear()
            await self._start(site, itinerary, address)
        self._recalling.remove(address.ip)
