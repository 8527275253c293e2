"""One site's connections and cookies, on libcurl, which reads nearly all the sloppy replies that browsers do."""

import asyncio
import errno
import os
from contextlib import closing, suppress
from typing import NamedTuple

import pycurl
from scrapy import Request
from scrapy.http import Response
from yarl import URL

from crawler.fetch.failure import FetchError, Stage, TunnelError, UntrustedError
from crawler.fetch.handler import Reply, is_markup
from crawler.fetch.tls import Trust, authorities_file
from extraction.errors import SitetagsError

_PINNED = "checked.invalid"  # Every connection goes to this name, which has only the addresses that we give it.
_OUR_OWN_LIMITS = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_HTTP2_STREAM, _TOO_MANY_HEADERS = 92, 100  # pycurl has no names for these.
_LEAST_OF_A_CUT_PAGE = 100
SITES_PER_MULTI = 2000  # pycurl's multi keeps some 300 bytes of each pool that it has met, for as long as it lives.
_OLD_RENEGOTIATION = "legacy renegotiation"  # Browsers accept it, and libcurl has no option to.

# By libcurl's error: the option that may get round it, with its value for that and its usual one.
_WAYS_ROUND = {
    pycurl.E_FTP_WEIRD_SERVER_REPLY: (pycurl.IGNORE_CONTENT_LENGTH, 1, 0),
    pycurl.E_BAD_CONTENT_ENCODING: (pycurl.HTTP_CONTENT_DECODING, 0, 1),
    pycurl.E_HTTP2: (pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1, pycurl.CURL_HTTP_VERSION_NONE),
    _HTTP2_STREAM: (pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1, pycurl.CURL_HTTP_VERSION_NONE),
}
_MALFORMED = (
    pycurl.E_FTP_WEIRD_SERVER_REPLY,
    pycurl.E_UNSUPPORTED_PROTOCOL,
    pycurl.E_BAD_CONTENT_ENCODING,
    _TOO_MANY_HEADERS,
)


class Hop(NamedTuple):
    """How to send a request."""

    host: str
    addresses: list[str]
    port: int
    trust: Trust
    proxy: str | None
    headers: dict[str, str]
    connect_seconds: float
    reply_seconds: float | None
    is_robots: bool


class Curl:
    """Drives the transfers of all sites."""

    def __init__(self) -> None:
        self.transfers, self._sites = pycurl.AsyncCurlMulti(), 0
        self._model = model = pycurl.Curl()
        model.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        model.setopt(pycurl.ACCEPT_ENCODING, "")
        model.setopt(pycurl.HTTP09_ALLOWED, 1)
        model.setopt(pycurl.NOPROXY, "")
        model.setopt(pycurl.NOSIGNAL, 1)
        model.setopt(pycurl.CAINFO, authorities_file())
        model.setopt(pycurl.PROXY_CAINFO, authorities_file())
        model.unsetopt(pycurl.CAPATH)  # With one, the authorities are loaded anew for each connection.
        model.setopt(pycurl.SSL_SESSIONID_CACHE, 0)

    def new_handle(self) -> pycurl.Curl:
        self._sites += 1
        if self._sites % SITES_PER_MULTI == 0:
            self.transfers = pycurl.AsyncCurlMulti()  # The old one goes with the last site that uses it.
        handle = self._model.duphandle()
        handle.setopt(pycurl.COOKIEFILE, "")
        return handle

    async def shakes_hands(self, url: URL, proxy: str, seconds: float) -> bool:
        """Whether the site shows a valid certificate through the proxy. It is sent no request."""
        with closing(self.new_handle()) as handle, suppress(pycurl.error):
            handle.setopt(pycurl.URL, str(url))
            handle.setopt(pycurl.PROXY, proxy.encode())
            handle.setopt(pycurl.CONNECT_ONLY, 1)
            handle.setopt(pycurl.CONNECTTIMEOUT_MS, int(1000 * seconds))
            await self.transfers.add_handle(handle)
            return True
        return False

    async def aclose(self) -> None:
        await self.transfers.aclose()


class Connection:
    def __init__(self, curl: Curl) -> None:
        self._transfers, self._handle = curl.transfers, curl.new_handle()
        self._pool: pycurl.CurlShare | None = None

    @property
    def shook_hands(self) -> bool:
        return bool(self._handle.getinfo(pycurl.APPCONNECT_TIME_T))

    async def send(self, request: Request, hop: Hop) -> Response:
        """A body that broke off has the flag "partial", and a reply that only a browser can read, "malformed"."""
        self._prepare(request, hop)
        reply, code = await self._transfer(request, hop)
        response = reply.response()
        if not response.body and (way := _WAYS_ROUND.get(code)):
            option, lenient, usual = way
            self._handle.setopt(option, lenient)
            try:
                reply, second = await self._transfer(request, hop)
            finally:
                self._handle.setopt(option, usual)
            response = reply.response()
            code = second if hop.is_robots or is_markup(response.body) else code
        return self._judge(response, hop, code, has_head=bool(reply.lines))

    def hang_up(self) -> None:
        if self._pool:
            self._handle.unsetopt(pycurl.SHARE)
            self._pool.close()
            self._pool = None

    def close(self) -> None:
        self._handle.close()
        self._pool = None

    def _prepare(self, request: Request, hop: Hop) -> None:
        setopt = self._handle.setopt
        if not self._pool:
            self._pool = pycurl.CurlShare()
            self._pool.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_CONNECT)
            self._pool.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_DNS)
            setopt(pycurl.SHARE, self._pool)
        setopt(pycurl.URL, request.url.encode())
        setopt(pycurl.PROXY, (hop.proxy or "").encode())
        addresses = ",".join(f"[{address}]" if ":" in address else address for address in hop.addresses)
        setopt(pycurl.RESOLVE, [f"{_PINNED}:{hop.port}:{addresses}"])
        setopt(pycurl.CONNECT_TO, None if hop.proxy else [f"::{_PINNED}:{hop.port}"])
        setopt(pycurl.CONNECTTIMEOUT_MS, max(1, int(1000 * hop.connect_seconds)))
        is_strict = hop.trust is Trust.VALID
        setopt(pycurl.SSL_VERIFYPEER, is_strict)
        setopt(pycurl.SSL_VERIFYHOST, 0 if hop.trust is Trust.ANY else 2)
        setopt(pycurl.SSLVERSION, pycurl.SSLVERSION_TLSv1_2 if is_strict else pycurl.SSLVERSION_TLSv1_0)
        setopt(pycurl.SSL_CIPHER_LIST, None if is_strict else "DEFAULT:@SECLEVEL=0")
        headers = hop.headers | dict(request.headers.to_tuple_list()) if request.headers else hop.headers
        if hop.proxy and (secret := headers.get("Proxy-Authorization")):
            setopt(pycurl.PROXYHEADER, [f"Proxy-Authorization: {secret}"])
        if not (hop.proxy and request.url.startswith("http:")):
            headers = {name: value for name, value in headers.items() if name != "Proxy-Authorization"}
        setopt(pycurl.HTTPHEADER, [f"{name}: {value}".encode() for name, value in headers.items()])
        setopt(*((pycurl.COPYPOSTFIELDS, request.body) if request.body else (pycurl.HTTPGET, 1)))
        setopt(pycurl.CUSTOMREQUEST, None if request.method == "GET" else request.method)

    async def _transfer(self, request: Request, hop: Hop) -> tuple[Reply, int]:
        try:
            async with asyncio.timeout(hop.reply_seconds) as deadline:
                reply = Reply(request, deadline, is_robots=hop.is_robots)
                self._handle.setopt(pycurl.HEADERFUNCTION, reply.lines.append)
                self._handle.setopt(pycurl.WRITEFUNCTION, reply.write)
                await self._transfers.add_handle(self._handle)
        except TimeoutError:
            if not reply.has_ended:
                raise FetchError("timeout", f"{hop.host} did not answer in time.", Stage.REQUEST) from None
        except pycurl.error as error:
            if _OLD_RENEGOTIATION in str(error) and hop.trust is Trust.ANY:
                return reply, pycurl.E_UNSUPPORTED_PROTOCOL
            if failure := self._connection_failure(code := int(error.args[0]), str(error), hop):
                raise failure from None
            return reply, 0 if reply.is_enough else code
        return reply, 0

    def _connection_failure(self, code: int, text: str, hop: Hop) -> Exception | None:
        """Our own account of it, since libcurl's may hold the proxy's password."""
        number, tunnel = self._handle.getinfo(pycurl.OS_ERRNO), self._handle.getinfo(pycurl.HTTP_CONNECTCODE)
        if tunnel == 407:
            return _wrong_password()
        if tunnel >= 300:
            return TunnelError(hop.host, tunnel)
        if code == pycurl.E_OPERATION_TIMEDOUT:
            return FetchError("timeout", f"{hop.host} did not accept a connection in time.", Stage.CONNECTION)
        if code in (pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CONNECT_ERROR):
            return UntrustedError(
                hop.host, is_certificate=code != pycurl.E_SSL_CONNECT_ERROR or _OLD_RENEGOTIATION in text
            )
        for limit in _OUR_OWN_LIMITS:
            if number == limit or (code != pycurl.E_WRITE_ERROR and os.strerror(limit) in text):
                return SitetagsError(f"{os.strerror(limit)}. Run the command again with a lower --concurrency.")
        if code in (pycurl.E_COULDNT_CONNECT, pycurl.E_COULDNT_RESOLVE_PROXY, pycurl.E_URL_MALFORMAT):
            reason = os.strerror(number) if number else "the connection failed"
            return FetchError("connection_error", f"Can't connect to {hop.host}: {reason}.", Stage.CONNECTION)
        return None

    def _judge(self, response: Response, hop: Hop, code: int, *, has_head: bool) -> Response:
        if response.status == 407 and hop.proxy:
            raise _wrong_password()
        if response.status >= 400 or (response.status >= 300 and b"Location" in response.headers):
            return response
        if (code in _MALFORMED and len(response.body) < _LEAST_OF_A_CUT_PAGE) or (
            not has_head and b"HTTP/" in response.body[:10]
        ):
            response.flags.append("malformed")
        elif code and len(response.body) < (1 if hop.is_robots else _LEAST_OF_A_CUT_PAGE):
            detail = f"The reply of {hop.host} broke off."
            raise FetchError("connection_error", detail, Stage.REQUEST, may_pass=True)
        elif not has_head and not is_markup(response.body):
            raise FetchError("connection_error", f"The reply of {hop.host} is not valid HTTP.", Stage.REQUEST)
        elif code and not hop.is_robots and b"</html" not in response.body[-2000:].lower():
            response.flags.append("partial")
        return response


def _wrong_password() -> SitetagsError:
    return SitetagsError("The proxy wants another user name or password; give them in its URL.")
