"""One site's way to a server: its checked addresses, its turn there, and the certificates that it met."""

from contextlib import suppress
from dataclasses import dataclass, field

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from yarl import URL

from crawler.fetch.connection import Connection, Curl, Hop
from crawler.fetch.failure import FetchError, Stage, UntrustedError
from crawler.fetch.limits import Address, Limits, SiteSlot
from crawler.fetch.outage import NetworkWatch
from crawler.fetch.resolver import Resolver
from crawler.fetch.robots import product_token
from crawler.fetch.tls import Trust, verifying_context
from crawler.options import CrawlOptions


class SharedNetwork:
    """What the sites of one crawl share."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.options = options = CrawlOptions.from_settings(crawler.settings)
        self.verifying = verifying_context()
        self.limits = Limits(options, crawler.settings.getfloat("DOWNLOAD_DELAY"))
        self.resolver = Resolver(options)
        self.curl = Curl()
        self.watch = NetworkWatch(self.limits, self.resolver, self.verifying, self.curl)
        self.robots_name = product_token(options.user_agent)
        given = {name.title(): value for name, value in crawler.settings.getdict("DEFAULT_REQUEST_HEADERS").items()}
        self.headers = {"User-Agent": options.user_agent} | {name: value for name, value in given.items() if value}


@dataclass
class Itinerary:
    """What a site keeps when it is postponed."""

    names: dict[str, list[str]] = field(default_factory=dict)  # So that a second lookup can't swap what was checked.
    stops: set[str] = field(default_factory=set)  # It is postponed only on first coming to an address.


class Postponed(Exception):
    """The site would have to wait long for an address, so it is to start again later."""

    def __init__(self, address: Address, itinerary: Itinerary) -> None:
        self.address, self.itinerary = address, itinerary


class Route:
    def __init__(self, network: SharedNetwork, slot: SiteSlot, itinerary: Itinerary, recall: Address | None) -> None:
        self.itinerary = itinerary
        self.untrusted: set[URL] = set()
        self.address: Address | None = None  # Where it has a turn.
        self.patience: float | None = None  # See Address.patience.
        self.may_be_postponed = True
        self.is_lame = False  # Its name servers have failed every try, so another spelling gets only one.
        self._network, self._slot, self._recall = network, slot, recall
        self._connection: Connection | None = None
        self._has_timed_out = self._is_refused = self._was_reached = False

    async def send(
        self, request: Request, trust: Trust, headers: dict[str, str], *, patient: bool, is_robots: bool
    ) -> Response:
        """With a valid certificate if there is one, or else with what `trust` allows."""
        url, options, clock = URL(request.url, encoded=True), self._network.options, self._slot.clock
        host, origin = url.raw_host or "", url.origin()
        addresses = await self._reach(host)
        hop = Hop(
            host,
            addresses,
            options.real_port(url.port or 0),
            trust if origin in self.untrusted else Trust.VALID,
            request.meta.get("proxy", options.proxy_for(url.scheme, host)),
            headers,
            connect_seconds=clock.seconds / (2 if patient else 5),
            reply_seconds=self.patience or (None if patient else max(clock.left / 2, clock.seconds / 4)),
            is_robots=is_robots,
        )
        if hop.proxy:
            self._network.watch.proxies.add(hop.proxy)
        while True:
            try:
                return await self._send(request, hop)
            except UntrustedError:
                self.untrusted.add(origin)
                if hop.trust is trust:
                    raise
                hop = hop._replace(trust=trust)
            except FetchError as failure:
                if failure.stage is Stage.CONNECTION and (others := await self._by_ipv6(hop)):
                    with suppress(FetchError):  # Many machines have no IPv6, so its failure says less.
                        return await self._send(request, hop._replace(addresses=others))
                raise

    def hang_up(self) -> None:
        if self._connection:
            self._connection.hang_up()
        if self.address:
            self.address.note(is_lost=self._has_timed_out or self._is_refused, was_reached=self._was_reached)
            self.address.turns.release()
            self.address = None

    def close(self) -> None:
        self.hang_up()
        self._end_recall()
        if self._connection:
            self._connection.close()

    async def _send(self, request: Request, hop: Hop) -> Response:
        assert self.address
        if self.patience == 0 or (self.patience and self._has_timed_out):
            self._has_timed_out = True
            if self.address.refused:
                raise FetchError("http_error", f"The address of {hop.host} keeps answering 429.", Stage.REPLY)
            raise FetchError("timeout", f"The address of {hop.host} has stopped answering.", Stage.CONNECTION)
        if not self.address.pace.go_now():
            await self._slot.wait(self.address.pace.wait())
        self._connection = self._connection or Connection(self._network.curl)
        had_timed_out, self._has_timed_out = self._has_timed_out, True  # As it stays if the site's time runs out.
        try:
            response = await self._connection.send(request, hop)
        except FetchError as failure:
            self._has_timed_out = failure.status == "timeout" or (had_timed_out and failure.stage < Stage.REPLY)
            self._was_reached |= failure.status != "timeout"
            raise
        finally:
            self._was_reached |= self._connection.shook_hands
        self._has_timed_out, self._is_refused = False, response.status == 429
        self._was_reached = not (self._is_refused and "Retry-After" in response.headers)
        self.patience = self.patience if self._is_refused else None
        if not hop.proxy or response.status < 400 or request.url.startswith("https:"):  # Or it may be the proxy's own.
            self._network.watch.connected()
        return response

    async def _by_ipv6(self, hop: Hop) -> list[str]:
        """IPv6 addresses are looked up only once IPv4 has failed, which halves the lookups."""
        if hop.proxy or ":" in hop.addresses[-1] or self.patience is not None:
            return []
        with suppress(FetchError), self._slot.clock.paused():
            self.itinerary.names[hop.host] = await self._network.resolver.resolve(hop.host)
        return [address for address in self.itinerary.names[hop.host] if ":" in address]

    async def _reach(self, host: str) -> list[str]:
        """Check the host's addresses, and wait for a turn there."""
        names, stops = self.itinerary.names, self.itinerary.stops
        if host not in names:
            try:
                with self._slot.clock.paused():
                    names[host] = await self._network.resolver.resolve(host, both_families=False, once=self.is_lame)
            except FetchError as failure:
                self.is_lame = failure.may_pass
                raise
        address = self._network.limits.of_address(names[host][0])
        if address is not self.address:
            self.hang_up()
            is_new = address.ip not in stops
            stops.add(address.ip)
            if is_new and self.may_be_postponed and address.waiting >= self._network.options.per_address:
                raise Postponed(address, self.itinerary)
            address.waiting += 1
            try:
                await self._slot.acquire(address.turns)
            finally:
                address.waiting -= 1
            self.address, self.patience = address, address.patience()
            self._has_timed_out = self._is_refused = self._was_reached = False
            if address is self._recall:
                self._end_recall()
        return names[host]

    def _end_recall(self) -> None:
        if self._recall:
            self._recall.recalls.release()
            self._recall = None
