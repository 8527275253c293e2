"""A Chromium process, driven by Playwright, that renders each site in a context of its own."""

import asyncio
import os
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from playwright.async_api import Error as BrowserError
from playwright.async_api import async_playwright
from scrapy.http import Response
from yarl import URL

from crawler.browser.page_load import NO_LANGUAGE, PageLoad
from crawler.browser.proxy import LocalProxy
from crawler.browser.unprivileged import unprivileged
from crawler.fetch.attempts import out_of_time
from crawler.fetch.client import Client
from crawler.fetch.failure import FetchError, Stage
from crawler.fetch.limits import Clock
from crawler.fetch.route import SharedNetwork

_SECONDS_TO_START = 60
_SECONDS_TO_CLOSE = 10
_FLAGS = (
    # Nothing leaves but through a site's proxy: no lookups, QUIC or WebRTC of the browser's own.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--block-new-web-contents",  # The headless shell has no pop-up blocker.
    "--disable-gpu",
    "--enable-features=RenderDocument:level/crashed-frame",  # The blank first page's frame is used again.
    "--blink-settings=imagesEnabled=false",
    "--js-flags=--max-old-space-size=512",
)
_HOW_TO_GET_ONE = "Install Chromium (`apt install chromium-headless-shell` or `playwright install chromium`)"
_HOW_TO_SHARE_IT = (
    "As root, sitetags starts it as the user nobody. Install it where all users may run it "
    "(`apt install chromium-headless-shell`), or crawl as another user"
)


def _explain_failed_start(error: Exception) -> str:
    is_missing = "Executable doesn't exist" in str(error) or isinstance(error, FileNotFoundError)
    problem = "No browser was found" if is_missing else "The browser won't start"
    remedy = _HOW_TO_SHARE_IT if os.geteuid() == 0 and not is_missing else _HOW_TO_GET_ONE
    return f"{problem}, so no page was rendered. {remedy}, then add --retry needs_browser."


class Chromium:
    def __init__(self, network: SharedNetwork, pages_left: int) -> None:
        self.pages_left = pages_left  # None are left once it has died.
        self.open_pages = 0
        self._network = network
        self._cleanup = AsyncExitStack()

    async def start(self, program: str | None) -> str | None:
        """Returns anything that the user should be told. If it can't start, it has no pages left."""
        try:
            async with asyncio.timeout(_SECONDS_TO_START):
                self._playwright = await self._cleanup.enter_async_context(async_playwright())
                if os.geteuid() == 0:
                    script = unprivileged(program or self._playwrights_own())
                    program = await asyncio.to_thread(self._cleanup.enter_context, script)
                try:
                    await self._launch(program, sandbox=True)
                except BrowserError as error:
                    if "sandbox" not in error.message.lower():
                        raise
                    await self._launch(program, sandbox=False)
                    return "Chromium ran without its sandbox, which this system does not allow."
        except Exception as error:
            self.pages_left = 0
            return _explain_failed_start(error)
        return None

    async def render(self, url: URL, client: Client, clock: Clock) -> Response | None:
        """The page as its scripts build it, or None if the browser died meanwhile."""
        self.open_pages += 1
        self.pages_left -= 1
        try:
            try:
                response = await self._render_in_new_context(load := PageLoad(url, client, clock), clock, NO_LANGUAGE)
                if not load.may_need_a_language:
                    return response
            except FetchError:
                if not load.may_need_a_language:
                    raise
            return await self._render_in_new_context(PageLoad(url, client, clock), clock, "en-US")
        except Exception as error:
            if not await self._answers():
                self.pages_left = 0
                return None
            if isinstance(error, FetchError):
                raise
            if isinstance(error, TimeoutError):
                raise out_of_time(clock) from None
            raise FetchError("failed", "The page crashed in the browser.", Stage.REQUEST) from error
        finally:
            self.open_pages -= 1

    async def close(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for(self._cleanup.aclose(), _SECONDS_TO_CLOSE)

    def _playwrights_own(self) -> str:
        """Playwright tells where its whole browser is. The headless shell of that revision is installed beside it."""
        whole = self._playwright.chromium.executable_path
        installed = Path(whole).parent.parent
        beside = installed.with_name(installed.name.replace("chromium", "chromium_headless_shell"))
        return str(next(beside.glob("*/*headless?shell"), whole))

    async def _launch(self, program: str | None, *, sandbox: bool) -> None:
        self._browser = await self._playwright.chromium.launch(
            executable_path=program,
            args=_FLAGS,
            ignore_default_args=["--disable-popup-blocking"],
            proxy={"server": "http://nowhere.invalid"},  # For the browser's calls home.
            handle_sigint=False,
            chromium_sandbox=sandbox,
        )
        self._cleanup.push_async_callback(self._browser.close)
        self._browser.on("disconnected", lambda _: setattr(self, "pages_left", 0))

    async def _render_in_new_context(self, load: PageLoad, clock: Clock, locale: str) -> Response:
        async with AsyncExitStack() as cleanup, clock.running():
            context = await self._browser.new_context(
                proxy={"server": await cleanup.enter_async_context(LocalProxy(self._network)), "bypass": "<-loopback>"},
                user_agent=self._network.options.user_agent,
                locale=locale,
                ignore_https_errors=True,  # The site's client has judged each page's certificate already.
                accept_downloads=False,
                service_workers="block",
            )
            cleanup.push_async_callback(lambda: asyncio.wait_for(context.close(), _SECONDS_TO_CLOSE))
            return await load.run(context)

    async def _answers(self) -> bool:
        with suppress(Exception):
            async with asyncio.timeout(_SECONDS_TO_CLOSE):
                await (await self._browser.new_browser_cdp_session()).detach()
                return True
        return False
