"""Fetches the pages of one input. Whatever the site does, the result is a Document."""

import logging
from collections.abc import Awaitable, Callable
from time import gmtime, monotonic, strftime
from typing import Any, Literal

from msgspec.structs import replace
from scrapy.http import Response
from yarl import URL

from crawler.browser.pool import NoBrowserError
from crawler.fetch.attempts import Attempt, attempts_for, find_page
from crawler.fetch.client import Client, next_url
from crawler.fetch.failure import FetchError, Stage, TunnelError
from crawler.fetch.limits import Address, SiteSlot
from crawler.fetch.outage import Witness
from crawler.fetch.route import Itinerary, Postponed, Route, SharedNetwork
from extraction.errors import SitetagsError
from extraction.identity import Site, registrable_domain
from extraction.record import Document, Record

logger = logging.getLogger("homepages")  # The spider's: `scrapy crawl` shows it, and `sitetags crawl` only with -v.


def start_record(site: Site, **known: Any) -> Record:
    now = strftime("%Y-%m-%dT%H:%M:%SZ", gmtime())
    return Record(input=site.input, domain=site.domain, fetched_at=now, **known)


class SiteFetcher:
    def __init__(
        self, site: Site, network: SharedNetwork, slot: SiteSlot, itinerary: Itinerary, recall: Address | None
    ) -> None:
        self.site = site
        self.options = network.options
        self.error_detail: str | None = None  # Of an HTTP error whose page was passed on to be read.
        self._watch = network.watch
        self._slot = slot
        self._route = Route(network, slot, itinerary, recall)
        self._client = Client(network, slot, self._route)

    async def homepage(self) -> Document:
        if self.site.problem:
            return Document(start_record(self.site, status="invalid_input", detail=self.site.problem))
        return await self._fetch(lambda: find_page(self._client, self._slot.clock, attempts_for(self.site)))

    async def follow(self, base: str, location: str) -> Document:
        """The page that the page at `base` leads to."""
        url = URL(base, encoded=True)
        return await self._fetch(lambda: find_page(self._client, self._slot.clock, [Attempt(next_url(url, location))]))

    async def render(self, url: str, browser: Callable[[URL, Client, SiteSlot], Awaitable[Response]]) -> Document:
        self._route.may_be_postponed = False
        return await self._fetch(lambda: browser(URL(url, encoded=True), self._client, self._slot))

    def aim_at_homepage(self) -> None:
        self.site, self.error_detail = replace(self.site, path="/"), None
        self._route.may_be_postponed = False
        self._slot.clock.reset()

    def close(self) -> None:
        self._route.close()
        self._slot.leave()

    async def _fetch(self, step: Callable[[], Awaitable[Response]]) -> Document:
        """A step during which our own network was down is done again."""
        await self._slot.resume()
        while True:
            started = monotonic()
            outcome: Response | FetchError
            try:
                outcome = await step()
            except FetchError as failure:
                outcome = failure
            except (SitetagsError, NoBrowserError, Postponed):
                raise
            except Exception as error:  # A fault of ours or of a middleware costs one site, not the run.
                logger.exception("Fetching %r failed", self.site.input)
                outcome = FetchError("failed", f"The crawler failed with {type(error).__name__}.", Stage.REQUEST)
            finally:
                self._route.hang_up()
            if await self._holds_true(outcome, started):
                document = self._document(outcome) if isinstance(outcome, Response) else self._failure(outcome)
                self._slot.rest(document.size)
                return document
            self._client.start_afresh()

    async def _holds_true(self, outcome: Response | FetchError, started: float) -> bool:
        names = self._route.itinerary.names
        response = outcome if isinstance(outcome, Response) else outcome.response
        if response and not {"vouched", "playwright"} & {*response.flags} and await self._watch.explains_reply(started):
            return False
        if isinstance(outcome, FetchError):
            is_proxied = self.options.proxy_for("https", self.site.host)
            where = next((ips[0] for ips in names.values()), self.site.host if is_proxied else None)
            where = self.site.host if isinstance(outcome, TunnelError) and outcome.code == 403 else where
            return not await self._watch.explains(outcome, started, self._slot, self.site.input, where)
        url = URL(outcome.url, encoded=True)
        if ips := names.get(host := url.raw_host or ""):  # Or a middleware has answered.
            is_certified = "vouched" in outcome.flags and self._tls(url) == "valid"
            self._watch.worked(Witness(host, ips[0], url.port or 0), started, is_certified=is_certified)
        return True

    def _tls(self, url: URL) -> Literal["valid", "invalid", "none"]:
        return "none" if url.scheme == "http" else "invalid" if url.origin() in self._route.untrusted else "valid"

    def _document(self, response: Response) -> Document:
        url = URL(response.url, encoded=True)
        host = url.raw_host or ""
        record = start_record(
            self.site,
            url=response.url,
            offsite=host != self.site.host and registrable_domain(host) != registrable_domain(self.site.host),
            http_status=response.status,
            tls=self._tls(url),
            rendered="playwright" in response.flags,
        )
        return Document(record, response.body, (response.headers.get("Content-Type") or b"").decode("latin-1") or None)

    def _failure(self, failure: FetchError) -> Document:
        if failure.response is None:
            return Document(start_record(self.site, status=failure.status, detail=failure.detail))
        document = self._document(failure.response)
        if failure.status == "http_error" and document.html:  # Reading tells whether it is a bot challenge.
            self.error_detail = failure.detail
            return document
        return Document(replace(document.record, status=failure.status, detail=failure.detail))
