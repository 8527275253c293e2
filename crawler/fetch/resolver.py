"""Host names to the addresses that may be connected to."""

import asyncio
import socket
from contextlib import ExitStack, suppress
from ipaddress import ip_address
from time import monotonic
from urllib.parse import urlsplit
from weakref import WeakSet

import pycares
from aiodns import DNSResolver, error

from crawler.fetch.addresses import is_allowed, is_number
from crawler.fetch.failure import FetchError, Stage
from crawler.fetch.pace import Pace, backoff
from crawler.options import CrawlOptions, host_and_port
from extraction.errors import SitetagsError

_AT_ONCE = 64  # Name servers drop part of a larger burst, and live names would be lost with it.
_TRIES = (3, 5, 10)  # By the strain on the name server.
_SECONDS_OF_A_TURN = 0.5
_LOOKUPS_PER_CHANNEL = 2000  # c-ares caches every answer for up to an hour, with no limit of size.
_NO_SORT = 1 << 7  # ARES_AI_NOSORT: sorting opens a socket towards each address.
_NO_SUCH_NAME = (error.ARES_ENOTFOUND, error.ARES_EBADNAME, error.ARES_ENONAME)


def _server_address(server: str) -> str:
    parts = urlsplit(f"//{server}")
    try:
        address = str(socket.getaddrinfo(parts.hostname, None, type=socket.SOCK_DGRAM)[0][4][0])
    except (OSError, UnicodeError):
        raise SitetagsError(f"Can't find the name server {parts.hostname} that --dns names.") from None
    return host_and_port(address, parts.port or 53)


async def look_up(channel: DNSResolver, host: str, seconds: float, *, ipv6: bool = False) -> list[str] | None:
    """A name's addresses of one family, or None if there is no such name.

    Asked for both at once, c-ares can report a failure of one as the other's "no address".
    """
    family = socket.AF_INET6 if ipv6 else socket.AF_INET
    try:
        async with asyncio.timeout(seconds):
            found = await channel.getaddrinfo(host, family, type=socket.SOCK_STREAM, flags=_NO_SORT)
    except TimeoutError:
        reason = "got no answer"
    except error.DNSError as failure:
        if failure.args[0] in (*_NO_SUCH_NAME, error.ARES_ENODATA):
            return None if failure.args[0] in _NO_SUCH_NAME else []
        reason = "failed at the name server"
    else:
        return sorted({node.addr[0].decode() for node in found.nodes})
    raise FetchError("dns_error", f"The lookup of {host} {reason}.", Stage.LOOKUP, may_pass=True)


class Resolver:
    def __init__(self, options: CrawlOptions) -> None:
        self.pace = Pace(slowest=10)
        self.seconds = min(options.timeout / 5, 6)
        self._options = options
        self._servers = [_server_address(options.dns)] if options.dns else None
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._channel: DNSResolver | None = None
        self._channels: WeakSet[DNSResolver] = WeakSet()
        self._lookups = 0

    def new_channel(self) -> DNSResolver:
        """A channel with an empty cache. It tries no search domains, which would make dead names into local hosts."""
        flags = pycares.ARES_FLAG_NOSEARCH | pycares.ARES_FLAG_EDNS
        self._channels.add(channel := DNSResolver(self._servers, flags=flags, timeout=1, tries=5))
        return channel

    async def aclose(self) -> None:
        """c-ares goes on with lookups that we gave up on, and one that ends while Python exits can crash it."""
        for channel in list(self._channels):
            await channel.close()

    async def resolve(self, host: str, *, both_families: bool = True, once: bool = False) -> list[str]:
        """The allowed addresses of a name or an IP literal, IPv4 first. Without `both_families`, one will do."""
        addresses = None
        if ":" in host or is_number(host):
            try:
                addresses = [str(ip_address(host))]
            except ValueError:
                detail = f"{host} is an unusual spelling of an IP address."
                raise FetchError("address_refused", detail, Stage.ADDRESS) from None
        elif (addresses := await self._look_up(host, ipv6=False, once=once)) == []:
            addresses = await self._look_up(host, ipv6=True, once=once)
        elif addresses and both_families:
            with suppress(FetchError):
                addresses += await self._ask(host, self.seconds / 3, ipv6=True) or []
        if not addresses:
            raise FetchError("dns_error", f"The name {host} has no address.", Stage.LOOKUP)
        if allowed := [address for address in addresses if is_allowed(address, self._options.allow_network)]:
            return allowed
        where = host if host == addresses[0] else f"{host} is at {addresses[0]}, which"
        raise FetchError("address_refused", f"{where} is not a public address; see --allow-network.", Stage.ADDRESS)

    async def _look_up(self, host: str, *, ipv6: bool, once: bool) -> list[str] | None:
        failed_at, tries = None, 1
        while True:
            await self.pace.wait()
            asked_at = monotonic()
            try:
                addresses = await self._ask(host, max(1, self.seconds * min(tries / 3, 1)), ipv6=ipv6)
            except FetchError:
                if once or tries >= _TRIES[self.pace.strain]:
                    raise
                await asyncio.sleep(backoff(min(tries, 2)) / 2)
                failed_at, tries = asked_at, tries + 1
            else:
                self.pace.passed(failed_at)
                return addresses

    async def _ask(self, host: str, seconds: float, *, ipv6: bool) -> list[str] | None:
        """A slow lookup gives its turn back early, or a few silent name servers would hold up every site."""
        await self._turns.acquire()
        with ExitStack() as turn:
            turn.callback(self._turns.release)
            turn.callback(asyncio.get_running_loop().call_later(_SECONDS_OF_A_TURN, turn.close).cancel)
            if self._channel is None or self._lookups % _LOOKUPS_PER_CHANNEL == 0:
                self._channel = self.new_channel()
            self._lookups += 1
            return await look_up(self._channel, host, seconds, ipv6=ipv6)
