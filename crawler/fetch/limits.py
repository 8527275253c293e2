"""How many sites run at once, in all and at one address, and how long each may take."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import lru_cache
from time import monotonic
from typing import TypeVar
from weakref import WeakValueDictionary

from crawler.fetch.pace import Pace
from crawler.options import CrawlOptions

T = TypeVar("T")

_STARTED_PER_PLACE = 4  # The rest have stepped aside to wait for a busy address, the browser or tagging.
_MAX_PAGE_BYTES_HELD = 100_000_000
_IDLE_ADDRESSES_KEPT = 1000
_LOST_BEFORE_HASTE = 8
_UNREACHED_BEFORE_GIVING_UP = 64


class Clock:
    """A site's deadline. It runs while we wait for the site, and stands while the site waits for us."""

    def __init__(self, seconds: float) -> None:
        self.seconds = self._left = seconds
        self._timeout: asyncio.Timeout | None = None
        self._now = asyncio.get_running_loop().time

    @property
    def left(self) -> float:
        end = self._timeout.when() if self._timeout else None
        return max(0, self._left if end is None else end - self._now())

    def reset(self) -> None:
        self._left = self.seconds

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the time is used up."""
        try:
            async with asyncio.timeout(self._left) as self._timeout:
                yield
        finally:
            self._left, self._timeout = self.left, None

    @contextmanager
    def paused(self) -> Iterator[None]:
        timeout, self._left = self._timeout, self.left
        if timeout and not timeout.expired():
            timeout.reschedule(None)
        try:
            yield
        finally:
            if timeout and timeout is self._timeout and not timeout.expired():
                timeout.reschedule(self._now() + self._left)


class Address:
    """One IP address: its turns, its pace, and how the last sites fared there."""

    def __init__(self, ip: str, options: CrawlOptions, delay: float) -> None:
        self.ip = ip
        self.pace = Pace(delay)
        self.turns = asyncio.Semaphore(options.per_address)
        self.recalls = asyncio.Semaphore(options.per_address)  # Of postponed sites that are on their way back.
        self.waiting = 0
        self.refused = 0  # Sites that were told to slow down since a page last came.
        self._lost = self._unreached = 0  # Sites in a row.
        self._timeout = options.timeout
        self._next_full_try = 0.0

    def patience(self) -> float | None:
        """The seconds that a site gets to answer in, if the address has stopped answering. Zero is no try at all.

        One site at a time still gets its whole timeout, to find out when the address is back.
        """
        if self._lost < _LOST_BEFORE_HASTE:
            return None
        if monotonic() > self._next_full_try:
            self._next_full_try = monotonic() + self._timeout
            return None
        if self._unreached >= _UNREACHED_BEFORE_GIVING_UP:
            return 0
        return max(2 * self._timeout / self._lost, min(1, self._timeout / 4))

    def note(self, *, is_lost: bool, was_reached: bool) -> None:
        """A site that is lost timed out, or was told to slow down to the last. A Retry-After is no way in."""
        self._lost = self._lost + 1 if is_lost else 0
        self._unreached = self._unreached + 1 if is_lost and not was_reached else 0


class Limits:
    def __init__(self, options: CrawlOptions, delay: float = 0) -> None:
        self.options = options
        self.places = asyncio.Semaphore(options.concurrency)
        self._most_started = max(options.concurrency * _STARTED_PER_PLACE, 64)
        self.started = self.page_bytes = 0
        self.addresses: WeakValueDictionary[str, Address] = WeakValueDictionary()
        self.of_address = lru_cache(_IDLE_ADDRESSES_KEPT)(self._of_address)
        self._delay = delay

    async def admit(self) -> "SiteSlot":
        """When far ahead, it lets room gather, since sites cost less CPU in bursts than one by one."""
        while self.started >= self._most_started or self.page_bytes > _MAX_PAGE_BYTES_HELD:
            await asyncio.sleep(min(self.started / 1000, 1))
        self.started += 1
        await self.places.acquire()
        return SiteSlot(self)

    def _of_address(self, ip: str) -> Address:
        return self.addresses.get(ip) or self.addresses.setdefault(ip, Address(ip, self.options, self._delay))


class SiteSlot:
    """One site's place among those that are fetched at once."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._held, self._page_bytes = True, 0
        self.clock = Clock(limits.options.timeout)

    async def wait(self, awaited: Awaitable[T]) -> T:
        """Wait with the clock stopped, and let another site run meanwhile."""
        with self.clock.paused():
            self._step_aside()
            result = await awaited
            await self.resume()
            return result

    def rest(self, page_bytes: int) -> None:
        """Let another site run while this one's page is tagged.

        Fetching then runs ahead of a busy CPU, which has work left while the list's last silent hosts time out.
        """
        self._step_aside()
        self._page_bytes += page_bytes  # Until it leaves: it keeps this page while it waits for a browser or another.
        self._limits.page_bytes += page_bytes

    async def resume(self) -> None:
        if not self._held:
            await self._limits.places.acquire()
            self._held = True

    async def acquire(self, scarce: asyncio.Semaphore) -> None:
        """Wait for something that sites share."""
        if not scarce.locked():
            await scarce.acquire()
            return
        with ExitStack() as if_cancelled:

            async def take() -> None:
                await scarce.acquire()
                if_cancelled.callback(scarce.release)

            await self.wait(take())
            if_cancelled.pop_all()

    def leave(self) -> None:
        self._step_aside()
        self._limits.started -= 1
        self._limits.page_bytes -= self._page_bytes

    def _step_aside(self) -> None:
        if self._held:
            self._held = False
            self._limits.places.release()
