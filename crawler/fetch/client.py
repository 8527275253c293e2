"""One site's conversation with the web: its redirects, robots.txt files and retries."""

import asyncio
import re
from functools import partial
from urllib.parse import quote

from scrapy import Request
from scrapy.http import Response
from yarl import URL

from crawler.fetch.downloader import download
from crawler.fetch.failure import FetchError, Stage, UntrustedError
from crawler.fetch.limits import SiteSlot
from crawler.fetch.retries import Retries
from crawler.fetch.robots import MAX_ROBOTS_REDIRECTS, allows
from crawler.fetch.route import Route, SharedNetwork
from crawler.fetch.tls import Trust

MAX_REDIRECTS = 12
_REDIRECTS = (301, 302, 303, 307, 308)
_SAFE_IN_URLS = "/?#%:@!$&'()*+,;=[]~|^"
_REFRESH = re.compile(r"\s*(\d+)[\d.]*\s*[;, ]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.IGNORECASE)
_BYTES_OF_A_NOTICE = 2000


def next_url(base: URL, location: str, response: Response | None = None) -> URL:
    """Where a redirect leads, without any password or fragment. Its escapes stay as the site wrote them."""
    try:
        path, mark, query = location.strip().partition("#")[0].partition("?")
        written = path.replace("\\", "/") + mark + query
        url = base.join(URL(written))
        exact = base.join(URL(quote(written, _SAFE_IN_URLS, errors="surrogateescape"), encoded=True))
        if url.scheme in ("http", "https") and url.raw_host and url.port:
            origin = url.origin().with_host(url.raw_host.rstrip("."))
            return URL(f"{origin}/{exact.raw_path_qs.removeprefix('/')}", encoded=True)
    except ValueError:
        pass
    detail = f"The site redirects to {location[:100]!r}, which is not an HTTP or HTTPS address."
    raise FetchError("redirect_error", detail, Stage.REPLY, response=response)


def header(response: Response, name: str) -> str | None:
    value = response.headers.get(name)
    return None if value is None else value.decode(errors="surrogateescape")


def _location(url: URL, response: Response) -> str | None:
    """A Refresh header counts if it comes at once or the page is only a notice, and it leads elsewhere."""
    if response.status in _REDIRECTS:
        return header(response, "Location")
    if response.status < 400 and (refresh := _REFRESH.match(header(response, "Refresh") or "")):
        is_prompt = float(refresh[1]) <= (30 if len(response.body) < _BYTES_OF_A_NOTICE else 1)
        return refresh[2] if is_prompt and refresh[2].strip() not in (str(url), url.raw_path_qs) else None
    return None


class Client:
    def __init__(self, network: SharedNetwork, slot: SiteSlot, route: Route) -> None:
        self.route = route
        self.replies = 0
        self._network, self._slot = network, slot
        self._retries = Retries(network.options)
        self._robots: dict[URL, bytes] = {}
        self._failures: dict[URL | str, FetchError] = {}  # By URL or host: attempts often lead to the same place.
        self._first, self._demanded = URL(), Trust.ANY  # The origin that a page's redirects began at.
        self._patient = True

    async def page(self, url: URL, trust: Trust = Trust.ANY, *, patient: bool = True) -> Response:
        """The page that `url` leads to. It has the flag "vouched" if the first host had a valid certificate.

        `trust` is demanded of the first host alone. Unless `patient`, time is kept back for other attempts until
        the site has answered once.
        """
        self._first, self._demanded, self._patient = url.origin(), trust, patient
        for _ in range(MAX_REDIRECTS + 1):
            await self.check_robots(url)
            response = await self._get(url, is_robots=False)
            if location := _location(url, response):
                url = next_url(url, location, response)
            elif "malformed" in response.flags:
                detail = "The server is so old or sloppy that only a browser can read it."
                raise FetchError("needs_browser", detail, Stage.REPLY, response=response)
            elif response.status < 300:
                return response
            elif response.status < 400:
                detail = f"The server answered {response.status} and named no place to go."
                raise FetchError("redirect_error", detail, Stage.REPLY, response=response)
            else:
                raise self._http_error(url, response, f"The server answered {response.status}.")
        detail = f"The site redirects more than {MAX_REDIRECTS} times."
        raise FetchError("redirect_error", detail, Stage.REPLY, response=response)

    async def check_robots(self, url: URL) -> None:
        address = url.origin().with_path("/robots.txt")
        if address not in self._robots:
            self._robots[address] = await self._read_robots(address)
        if (rules := self._robots[address]) and not allows(rules, self._network.robots_name, url.raw_path_qs):
            detail = f"The robots.txt of {url.raw_host} forbids {url.raw_path[:100]}."
            raise FetchError("robots_denied", detail, Stage.REPLY)

    def start_afresh(self) -> None:
        """After our own network has failed, nothing that it told us holds."""
        for learned in (self._failures, self._robots, self.route.untrusted, self.route.itinerary.names):
            learned.clear()
        self._retries, self.route.is_lame = Retries(self._network.options), False
        self._slot.clock.reset()

    def _http_error(self, url: URL, response: Response, detail: str) -> FetchError:
        self._failures[url] = FetchError("http_error", detail, Stage.REPLY, response=response)
        return self._failures[url]

    async def _read_robots(self, url: URL) -> bytes:
        for _ in range(MAX_ROBOTS_REDIRECTS + 1):
            response = await self._get(url, is_robots=True)
            if response.status >= 500:
                detail = f"The server answered {response.status} for robots.txt, so no page may be fetched."
                raise self._http_error(url, response, detail)
            if response.status not in _REDIRECTS or not (location := header(response, "Location")):
                self._robots[url] = response.body if response.status < 300 else b""
                return self._robots[url]
            try:
                url = next_url(url, location)
            except FetchError:
                break
            if url in self._robots:
                return self._robots[url]
        return b""

    async def _get(self, url: URL, *, is_robots: bool) -> Response:
        if known := self._failures.get(url) or self._failures.get(url.raw_host or ""):
            raise known
        outcome: Response | FetchError
        while True:
            try:
                outcome = await download(self._network.crawler, str(url), partial(self._send, is_robots=is_robots))
                self.replies += 1
                self._patient = True
            except FetchError as failure:
                outcome = failure
            address, in_haste = self.route.address, self.route.patience is not None
            if address is None or (isinstance(outcome, FetchError) and outcome.stage <= Stage.ADDRESS):
                break
            if (pause := self._retries.pause_after(outcome, address, is_robots=is_robots, in_haste=in_haste)) is None:
                break
            if pause:
                await self._slot.wait(asyncio.sleep(pause))
        response = outcome if isinstance(outcome, Response) else outcome.response
        if response and not is_robots and self._first.scheme == "https" and self._first not in self.route.untrusted:
            response.flags.append("vouched")
        if isinstance(outcome, Response):
            return outcome
        if not (isinstance(outcome, UntrustedError) and (outcome.is_certificate or self._trust(url) is Trust.VALID)):
            self._failures[(url.raw_host or "") if outcome.stage <= Stage.ADDRESS else url] = outcome
        raise outcome

    def _trust(self, url: URL) -> Trust:
        return self._demanded if url.origin() == self._first else Trust.ANY

    async def _send(self, request: Request, *, is_robots: bool) -> Response:
        headers, trust = self._network.headers, self._trust(URL(request.url, encoded=True))
        headers = {"Accept-Language": language, **headers} if (language := self._retries.language) else headers
        return await self.route.send(request, trust, headers, patient=self._patient, is_robots=is_robots)
