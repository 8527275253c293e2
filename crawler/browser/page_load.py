"""One page in the browser: what it may load, and when its text has come."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Page, Route
from playwright.async_api import Error as BrowserError
from playwright.async_api import Request as BrowserRequest
from playwright.async_api import Response as BrowserResponse
from scrapy.http import Response
from yarl import URL

from crawler.browser.needless import is_needless
from crawler.fetch.client import MAX_REDIRECTS, Client, next_url
from crawler.fetch.failure import FetchError, Stage
from crawler.fetch.handler import HTML_TYPES, media_type, not_html, too_large
from crawler.fetch.limits import Clock
from extraction.identity import is_same_site
from extraction.record import MAX_PAGE_BYTES, may_pass

_SNAPSHOT = Path(__file__).with_name("snapshot.js").read_text("utf-8")
_AWAITED = ("document", "script", "stylesheet", "xhr", "fetch")
_ENOUGH_WORDS, _LEAST_OWN_WORDS = 20, 4
_SECONDS_OF_QUIET = 0.4
NO_LANGUAGE = "und"  # Asking for English would turn a German site English.
_NAMES_NO_LANGUAGE = re.compile(r"[/=._-]und?(?:[/.&?]|$)")


class PageLoad:
    def __init__(self, url: URL, client: Client, clock: Clock) -> None:
        self._url = url  # Where the main frame is, or is going.
        self._client = client
        self._clock = clock
        self._navigations = 0
        self._pending: set[BrowserRequest] = set()
        self._none_pending = asyncio.Event()
        self._last_activity = monotonic()
        self._reply: BrowserResponse | None = None
        self._busy: BrowserResponse | None = None  # If the page stays empty, this is the likely cause.
        self._failure: Exception | None = None
        self._load_failed = False
        self._has_stumbled = self._has_text = False
        self._checking = asyncio.Lock()
        self._checks: set[asyncio.Task[None]] = set()

    @property
    def may_need_a_language(self) -> bool:
        """Whether it gave no text, after an error in a script or a request for the language that we don't name."""
        has_time = self._clock.left > self._clock.seconds / 2
        return self._has_stumbled and has_time and not (self._has_text or self._busy)

    async def run(self, context: BrowserContext) -> Response:
        try:
            await context.route("**", self._route)
            return await self._load(await context.new_page())
        finally:
            for check in self._checks:
                check.cancel()
            await asyncio.gather(*self._checks, return_exceptions=True)

    async def _load(self, page: Page) -> Response:
        page.on("request", self._requested)
        page.on("response", self._answered)
        page.on("requestfinished", self._finished)
        page.on("requestfailed", self._failed)
        page.on("pageerror", lambda _: setattr(self, "_has_stumbled", True))
        page.on("crash", lambda _: page.close())  # Or a snapshot would wait for ever.
        try:
            await page.goto(str(self._url), wait_until="commit", timeout=0)
        except BrowserError as error:
            if "net::" not in error.message and "interrupted by another navigation" not in error.message:
                await self._raise_any_failure()
                raise
        html, seen = await self._wait_for_text(await page.context.new_cdp_session(page))
        url = next_url(self._url, page.url)
        await self._check(url)  # Routing does not see the hops of an HTTP redirect.
        reply = self._busy if self._busy and not _is_filled(seen) else self._reply
        if reply and reply.status >= 400:
            raise _http_error(_response(url, reply, html))
        self._has_text = seen["own"] >= _LEAST_OWN_WORDS
        return _response(url, reply, html)

    async def _route(self, route: Route) -> None:
        with suppress(Exception, asyncio.CancelledError):  # The page has gone.
            await (route.continue_() if await self._permits(route.request) else route.abort())

    async def _permits(self, request: BrowserRequest) -> bool:
        if not _is_main(request):
            return not is_needless(request, str(self._url))
        try:
            await self._check(next_url(self._url, request.url))
        except Exception as failure:
            self._failure = failure
        return self._failure is None

    async def _check(self, url: URL) -> None:
        """Hold a page that a script goes to to the same rules as any other: its address, and its robots.txt."""

        async def check() -> None:
            async with self._checking:
                await self._client.check_robots(url)

        task = asyncio.create_task(check())
        self._checks.add(task)
        await task

    def _requested(self, request: BrowserRequest) -> None:
        if request.resource_type in _AWAITED:
            self._has_stumbled |= bool(_NAMES_NO_LANGUAGE.search(request.url))
            self._pending.add(request)
            self._none_pending.clear()
        if _is_main(request):
            self._navigations += 1
            self._load_failed = False
            with suppress(FetchError):
                self._url = next_url(self._url, request.url)
            if self._navigations > MAX_REDIRECTS:
                detail = f"The site's scripts redirect more than {MAX_REDIRECTS} times."
                self._failure = FetchError("redirect_error", detail, Stage.REPLY)

    def _answered(self, reply: BrowserResponse) -> None:
        if may_pass(reply.status) and is_same_site(reply.url, str(self._url)):
            self._busy = reply
        if not _is_main(reply.request) or 300 <= reply.status < 400 or reply.status == 204:
            return
        self._reply, self._pending = reply, {reply.request}
        head, kind = _response(self._url, reply), media_type(reply.headers.get("content-type"))
        if reply.status >= 400 and kind not in HTML_TYPES:
            self._failure = _http_error(head)
        elif "/" in kind and kind not in HTML_TYPES:
            self._failure = not_html(kind, head)

    def _finished(self, request: BrowserRequest) -> None:
        if request in self._pending:
            self._pending.remove(request)
            self._last_activity = monotonic()
        if not self._pending:
            self._none_pending.set()

    def _failed(self, request: BrowserRequest) -> None:
        self._finished(request)
        self._load_failed |= _is_main(request) and request.failure != "net::ERR_ABORTED"

    async def _raise_any_failure(self) -> None:
        if self._failure:
            raise self._failure
        if self._load_failed:
            await self._check(self._url)  # It knows the reason, if that is the name or the address.
            raise FetchError("connection_error", f"The browser could not load {self._url.raw_host}.", Stage.CONNECTION)

    async def _wait_for_text(self, session: CDPSession) -> tuple[str, dict[str, int]]:
        """The page's HTML and counts of words, once its text has stopped growing, or it has long done nothing."""
        patience = self._clock.seconds / 6
        words, had_enough = -1, None
        while True:
            with suppress(TimeoutError):  # A look costs CPU, and is of little use while the page is loading.
                await asyncio.wait_for(self._none_pending.wait(), _SECONDS_OF_QUIET)
            await self._raise_any_failure()
            try:
                if (seen := await _snapshot(session))["words"] != words:
                    words, self._last_activity = seen["words"], monotonic()
                now = monotonic()
                had_enough = (had_enough or now) if words >= _ENOUGH_WORDS else None
                quiet = 0 if self._pending else now - self._last_activity
                has_settled = quiet >= (_SECONDS_OF_QUIET if _is_filled(seen) else patience)
                is_overdue = now - (had_enough or now) > patience or self._clock.left < max(patience / 2, 1)
                if has_settled or (is_overdue and words > 0 and not any(map(_is_main, self._pending))):
                    html = (await _snapshot(session, limit=MAX_PAGE_BYTES))["html"]
                    await self._raise_any_failure()
                    if html is None:
                        raise too_large(None)
                    return html, seen
            except BrowserError as error:
                if "Protocol error" not in error.message:  # That is only a navigation.
                    raise
            await asyncio.sleep(_SECONDS_OF_QUIET)


def _is_filled(seen: dict[str, int]) -> bool:
    """A menu, a footer and a cookie banner often come before all else."""
    return seen["words"] >= _ENOUGH_WORDS and seen["own"] >= _LEAST_OWN_WORDS


async def _snapshot(session: CDPSession, limit: int = 0) -> Any:
    """Taken in a world of its own, since a page's scripts may have replaced any of JavaScript's built-ins."""
    frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
    world = await session.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": "sitetags"})
    call = {"functionDeclaration": _SNAPSHOT, "arguments": [{"value": limit}, {"value": _ENOUGH_WORDS}]}
    return (await session.send("Runtime.callFunctionOn", {**world, **call, "returnByValue": True}))["result"]["value"]


def _response(url: URL, reply: BrowserResponse | None, html: str = "") -> Response:
    status, headers = (reply.status, reply.headers) if reply else (200, {})
    headers = {"Content-Type": "text/html; charset=utf-8", "Retry-After": headers.get("retry-after", "0")}
    return Response(str(url), status, headers, html.encode(errors="replace"), flags=["playwright"])


def _http_error(response: Response) -> FetchError:
    return FetchError("http_error", f"The server answered {response.status}.", Stage.REPLY, response=response)


def _is_main(request: BrowserRequest) -> bool:
    return request.is_navigation_request() and request.frame.parent_frame is None
