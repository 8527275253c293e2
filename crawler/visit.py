"""One input's way to its item: fetch and read, follow or render, and go one step on from a page that says nothing."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from crawler.browser.pool import Browser, NoBrowserError
from crawler.fetch.site import SiteFetcher, start_record
from crawler.onward import onward_link
from extraction.identity import is_same_site
from extraction.item import Item
from extraction.page.kinds import ONLY_A_FRAME, ONLY_A_NAME
from extraction.page.kinds.substance import ENOUGH_WORDS
from extraction.record import Document, Record, may_pass
from extraction.refresh import SECOND_PAGE_FAILED

MAX_PAGE_REDIRECTS = 5
_UNREACHED = ("connection_error", "timeout")


class Visit:
    def __init__(self, fetcher: SiteFetcher, browser: Browser, read: Callable[[Document], Awaitable[Item]]) -> None:
        self._fetcher, self._browser, self._read = fetcher, browser, read
        self._page_redirects = 0
        self._frameset: Record | None = None

    async def item(self) -> Item:
        home = await self._settle(await self._fetcher.homepage())
        if (lacking := words_lacking(home)) and home.document and (link := onward_link(home.document)):
            second = await self._settle(await self._fetcher.follow(home.record.url or "", link))
            is_better = second.record.status == "ok" and second.candidates and second.words_lacking < lacking
            if is_better and is_same_site(second.record.url, home.record.url):
                return _in_place_of(home.record, second)
            may_return = second.record.status in _UNREACHED or may_pass(second.record.http_status or 0)
            if home.record.status == "ok" and may_return:
                home.record.detail = SECOND_PAGE_FAILED
        return home

    async def _settle(self, document: Document) -> Item:
        step: Document | Record = document
        while isinstance(step, Document):
            if self._frameset and step.html:  # As facts of the fetch, these are saved with the page.
                step.record.title, step.record.description = self._frameset.title, self._frameset.description
            item = await self._read(step)
            step = await self._next_step(item.record)
        item.record = step
        return item

    async def _next_step(self, record: Record) -> Document | Record:
        """The next page, if this record's page only leads to one; or else the site's last record."""
        if record.status == "http_error":
            return replace(record, detail=self._fetcher.error_detail or record.detail)
        if record.status == "redirect" and isinstance(record.redirect_to, str):
            return await self._redirect(record, record.redirect_to)
        mode = self._fetcher.options.browser
        is_shell = record.status in ("redirect", "needs_browser")
        if record.rendered and is_shell:
            return replace(record, status="no_text", detail="The page shows no text, even in a browser.")
        is_worth_rendering = is_shell or (mode == "always" and record.status in ("ok", "no_text", "placeholder"))
        if is_worth_rendering and mode != "never" and not record.rendered:
            try:
                document = await self._fetcher.render(record.url or "", self._browser.render)
            except NoBrowserError:
                pass
            else:
                if is_shell or document.record.status == "ok":  # A page that read well as it came is kept.
                    return document
        return replace(record, status="needs_browser") if is_shell else record

    async def _redirect(self, record: Record, location: str) -> Document:
        """Follow a meta refresh or a frameset's main frame."""
        self._page_redirects += 1
        if (record.detail or "").startswith(ONLY_A_FRAME):
            self._frameset = self._frameset or record
        if self._page_redirects > MAX_PAGE_REDIRECTS:
            detail = f"The site's pages lead on to one another more than {MAX_PAGE_REDIRECTS} times."
            return Document(start_record(self._fetcher.site, status="redirect_error", detail=detail, url=record.url))
        return await self._fetcher.follow(record.url or "", location)


def words_lacking(item: Item) -> int:
    """A splash may also be all pictures, or only a name."""
    is_blank = item.record.status == "no_text" or item.record.detail == ONLY_A_NAME
    return ENOUGH_WORDS if is_blank else item.words_lacking


def _in_place_of(home: Record, second: Item) -> Item:
    """The saved page gets the homepage's facts too, so that `tag` gives the same record."""
    assert second.document
    for record in (second.record, second.document.record):
        record.tags_from = record.url or ""
        record.url, record.offsite, record.http_status, record.tls = home.url, home.offsite, home.http_status, home.tls
    return second
