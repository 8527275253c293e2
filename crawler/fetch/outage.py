"""Tells a dead site from a failure of our own network."""

import asyncio
import logging
import secrets
from collections import deque
from collections.abc import Callable
from ssl import SSLCertVerificationError, SSLContext
from time import monotonic
from typing import NamedTuple

from aiodns import DNSResolver
from yarl import URL

from crawler.fetch.addresses import is_allowed
from crawler.fetch.connection import Curl
from crawler.fetch.failure import FetchError, Stage
from crawler.fetch.limits import Limits, SiteSlot
from crawler.fetch.resolver import Resolver, look_up
from extraction.errors import SitetagsError

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKS = 0.2
_SECONDS_BETWEEN_CHECKS_WHEN_DOWN = 1
_PATIENCE_AT_THE_START = 3
_TOO_MANY_DEAD = 30
_ENOUGH_WITNESSES = 3
_ONCE_MENDED = "Run the same command again to continue when that is mended."


class Witness(NamedTuple):
    """A site that worked."""

    host: str
    ip: str
    port: int


class NetworkWatch:
    """Before a site is written off, checks that sites which worked a moment ago still do.

    A captive portal can't show their certificates, so a page that came without a valid one is checked likewise.
    """

    def __init__(self, limits: Limits, resolver: Resolver, context: SSLContext, curl: Curl) -> None:
        self._limits, self._options, self._resolver, self._context = limits, limits.options, resolver, context
        self._curl = curl
        self._seconds = max(resolver.seconds, 2)  # For each step of a check.
        self.proxies: set[str] = set()  # Those that were used.
        self.was_dead: Callable[[str], bool] = lambda _: False  # Whether an input was so in an earlier run.
        self._witnesses: deque[Witness] = deque(maxlen=8)
        self._certified: deque[Witness] = deque(maxlen=8)
        self._checking = asyncio.Lock()
        self._last_reply = self._last_up = self._last_down = float("-inf")
        self._last_unreached = self._last_unanswered = float("-inf")  # Each kind of failure has its own check.
        self._given_up: str | None = None
        self._has_connected = not self._options.max_outage
        self._dead: set[str] = set()
        self._held = 0
        self._holding: asyncio.Task[None] | None = None

    def connected(self) -> None:
        self._has_connected = True

    def worked(self, witness: Witness, started: float, *, is_certified: bool) -> None:
        if is_certified or not self._can_tell_a_portal:
            self._last_reply = max(self._last_reply, started)  # An open connection can outlast the network.
        for witnesses in [self._witnesses, self._certified] if is_certified else [self._witnesses]:
            if witness not in witnesses:
                if len(neighbours := [each for each in witnesses if each.ip == witness.ip]) >= _ENOUGH_WITNESSES:
                    witnesses.remove(neighbours[-1])  # One address that fails must not silence them all.
                witnesses.appendleft(witness)

    async def explains_reply(self, started: float) -> bool:
        """Whether a reply without a valid certificate may have been a captive portal's. Waits until none is left."""
        return self._can_tell_a_portal and await self._was_down(started, unreached=True)

    async def explains(
        self, failure: FetchError, started: float, slot: SiteSlot, input: str, where: str | None
    ) -> bool:
        """Wait until the network is up, and say whether it has been down since `started`.

        `where` is the address that failed or, behind a proxy, the name that has none here.
        """
        is_unanswered = failure.stage is Stage.LOOKUP and failure.may_pass
        if is_unanswered:
            self._last_unanswered = monotonic()
        may_be_ours = failure.status in ("dns_error", "connection_error", "timeout")
        can_check = self._witnesses or self.proxies or is_unanswered
        if may_be_ours and can_check and await self._was_down(started, unreached=failure.stage is not Stage.LOOKUP):
            return True
        if self._has_connected or not where or not (may_be_ours or failure.status == "http_error"):
            return False
        if self.was_dead(input):  # That it still is tells nothing about our network.
            return False
        self._dead.add(where)
        self._held += 1
        self._holding = self._holding or asyncio.create_task(self._hold())
        await slot.wait(asyncio.shield(self._holding))
        return self._has_connected

    @property
    def _can_tell_a_portal(self) -> bool:
        return len(self._certified) >= _ENOUGH_WITNESSES

    async def _hold(self) -> None:
        """Failures wait for the first connection that works, or until no other site is left to try."""
        held, began = 0, monotonic()
        while not self._has_connected:
            is_idle = held == self._held == self._limits.started
            if len(self._dead) >= _TOO_MANY_DEAD and (is_idle or monotonic() - began > self._options.timeout):
                cause = "A firewall may be in the way, or this network needs --proxy"
                cause = "The proxy may refuse them, or their names be unknown here" if self._options.proxies else cause
                raise SitetagsError(
                    f"None of the first {len(self._dead):,} servers could be reached. {cause}. {_ONCE_MENDED} "
                    "If they are all dead indeed, add --max-outage 0."
                )
            if is_idle:
                break
            held = self._held
            await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
        self._held, self._holding = 0, None

    async def _was_down(self, started: float, *, unreached: bool) -> bool:
        failed = monotonic()
        if unreached:
            self._last_unreached = failed
        async with self._checking:
            if self._last_up < failed:
                await asyncio.sleep(max(0, self._last_up + _SECONDS_BETWEEN_CHECKS - monotonic()))
                await self._wait_until_up()
        return self._last_down > started

    async def _wait_until_up(self) -> None:
        began, has_warned = monotonic(), False
        while not self._given_up:
            checked = monotonic()
            if not (trouble := await self._trouble()):
                self._last_up = checked
                return
            patience = self._options.max_outage if self._witnesses else _PATIENCE_AT_THE_START
            if self._witnesses and self._last_down > began and not has_warned:  # One failed check may be our load.
                logger.warning(f"{trouble}. Pausing for up to {patience:g} s.")
                has_warned = True
            self._last_down = monotonic()
            for address in self._limits.addresses.values():
                address.note(is_lost=False, was_reached=True)
            if self._last_down - began >= patience:
                self._given_up = trouble
            else:
                await asyncio.sleep(_SECONDS_BETWEEN_CHECKS_WHEN_DOWN)
        raise SitetagsError(f"{self._given_up}. {_ONCE_MENDED}")

    async def _trouble(self) -> str | None:
        for proxy in map(URL, list(self.proxies)[:_ENOUGH_WITNESSES]):
            name = proxy.host if proxy.scheme == "https" else None
            error = await self._connection_error(proxy.host or "", proxy.port or 0, name)
            if isinstance(error, SSLCertVerificationError):
                return f"The proxy at {proxy.host}:{proxy.port} has no valid certificate; name its CA in SSL_CERT_FILE"
            if error:
                return f"The proxy at {proxy.host}:{proxy.port} can't be reached"
        async with self._resolver.new_channel() as channel:
            if not self._witnesses:
                return None if await self._answers(channel, "test") else "The name server does not answer"
            first, *others = self._certified if self._can_tell_a_portal else self._witnesses
            if await self._still_works(channel, first):
                return None
            if any(await asyncio.gather(*(self._still_works(channel, other) for other in others))):
                return None
        return "The network seems to be down or to want a login: sites that worked a moment ago can't be reached"

    async def _answers(self, channel: DNSResolver, zone: str) -> bool:
        """Whether a name that no cache can hold gets a verdict, even "no such name"."""
        try:
            await look_up(channel, f"{secrets.token_hex(6)}.{zone}", self._seconds)
        except FetchError:
            self._resolver.pace.slow_down()
            return False
        return True

    async def _still_works(self, channel: DNSResolver, witness: Witness) -> bool:
        host, ip, port = witness
        if host != ip:
            if self._last_unanswered > self._last_up and not await self._answers(channel, host):
                return False
            try:
                if not (found := await look_up(channel, host, self._seconds, ipv6=":" in ip)):
                    return False
            except FetchError:
                return False
            if ip not in found:  # A portal may have taken over the names alone.
                ip = next((each for each in found if is_allowed(each, self._options.allow_network)), "")
        if self._last_unreached <= max(self._last_up, self._last_reply):
            return True
        if self.proxies:  # Many tunnel only HTTPS, and we can't use those that a middleware chose.
            if (proxy := self._options.proxy_for("https", host)) in self.proxies and proxy and self._can_tell_a_portal:
                return await self._curl.shakes_hands(
                    URL.build(scheme="https", host=host, port=port), proxy, self._seconds
                )
            return True
        name = host if self._can_tell_a_portal else None
        error = await self._connection_error(ip, self._options.real_port(port), name) if ip else OSError()
        return not error or (isinstance(error, ConnectionRefusedError) and not name)

    async def _connection_error(self, host: str, port: int, certified_name: str | None = None) -> OSError | None:
        context = self._context if certified_name else None
        try:
            async with asyncio.timeout(self._seconds):
                _, writer = await asyncio.open_connection(host, port, ssl=context, server_hostname=certified_name)
        except OSError as error:
            return error
        writer.transport.abort()
        return None
