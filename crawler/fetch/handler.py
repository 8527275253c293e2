"""One reply as it arrives: how much of it to read, and what it is worth."""

import asyncio

from scrapy import Request
from scrapy.http import HtmlResponse, Response, TextResponse

from crawler.fetch.failure import FetchError, Stage
from crawler.fetch.robots import MAX_ROBOTS_BYTES
from extraction.record import MAX_PAGE_BYTES

HTML_TYPES = ("text/html", "application/xhtml+xml")

_MAX_ERROR_PAGE_BYTES = 1_000_000
_MAX_SKIPPED_BYTES = 50_000
_SNIFFED_BYTES = 512
_SECONDS_AFTER_THE_END = 3


def media_type(content_type: str | None) -> str:
    return (content_type or "").split(";")[0].split(",")[0].strip().lower()


def not_html(kind: str, response: Response) -> FetchError:
    return FetchError(
        "not_html", f"The page is {kind[:60] or 'untyped data'}, not HTML.", Stage.REPLY, response=response
    )


def too_large(response: Response | None) -> FetchError:
    detail = f"The page is larger than {MAX_PAGE_BYTES // 1_000_000} MB."
    return FetchError("too_large", detail, Stage.REPLY, response=response)


def is_markup(body: bytes) -> bool:
    return body[:_SNIFFED_BYTES].lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")[:1] in (b"<", b"")


class Reply:
    """libcurl fills `lines` with the headers and calls `write` with the decoded body. That lifts `deadline`."""

    def __init__(self, request: Request, deadline: asyncio.Timeout, *, is_robots: bool) -> None:
        self.lines: list[bytes] = []
        self.is_enough = False  # Whether we hung up.
        self.has_ended = False
        self._request, self._deadline, self._is_robots = request, deadline, is_robots
        self._chunks: list[bytes] = []
        self._size = 0
        self._limit: int | None = None

    def write(self, chunk: bytes) -> int | None:
        if self._limit is None:
            self._limit = self._read_head()
        self.has_ended = b"</html>" in chunk[-200:].lower()  # The server may wrongly promise more.
        if not self._deadline.expired():
            self._deadline.reschedule(
                asyncio.get_running_loop().time() + _SECONDS_AFTER_THE_END if self.has_ended else None
            )
        self._chunks.append(chunk)
        self._size += len(chunk)
        self.is_enough = self._size > self._limit or (len(self._chunks) == 1 and self._is_other_type(chunk))
        return 0 if self.is_enough else None

    def response(self) -> Response:
        if self._limit is None:
            self._read_head()
        body = b"".join(self._chunks) if self._is_wanted else b""
        self._chunks.clear()  # libcurl's handle keeps us for as long as the site waits to be tagged.
        kind = TextResponse if self._is_robots else HtmlResponse  # Users' middlewares expect `text` and `css`.
        response = kind(self._request.url, self._status, self._headers, body, request=self._request)
        if self._is_other_type(body):
            raise not_html(self._kind, response)
        if self._status < 300 and self._size > MAX_PAGE_BYTES:
            raise too_large(Response(response.url, self._status, self._headers))
        return response

    def _is_other_type(self, start: bytes) -> bool:
        return self._is_page and self._kind not in HTML_TYPES and ("/" in self._kind or not is_markup(start))

    def _read_head(self) -> int:
        """Gives the most bytes that are worth reading. A proxy's reply or a 103 may come before the site's own."""
        starts = [number for number, line in enumerate(self.lines) if line[:5].upper() == b"HTTP/"]
        first, *lines = self.lines[starts[-1] :] if starts else [b"HTTP/0.9 200"]
        self._status = status = int(code) if (code := first.partition(b" ")[2][:3]).isdigit() else 200
        self._headers = [(name, value.strip()) for line in lines for name, _, value in [line.partition(b":")] if value]
        named = {name.lower(): value for name, value in self._headers}
        self._kind = media_type(named.get(b"content-type", b"").decode("latin-1"))
        self._is_page = status < 300 and not self._is_robots and bool(starts)
        may_be_challenge = status >= (500 if self._is_robots else 400) and self._kind in HTML_TYPES
        self._is_wanted = status < 300 or may_be_challenge
        if not self._is_wanted:  # Reading a short one keeps the connection.
            return _MAX_SKIPPED_BYTES if b"content-length" in named else 0
        return _MAX_ERROR_PAGE_BYTES if status >= 400 else MAX_ROBOTS_BYTES if self._is_robots else MAX_PAGE_BYTES
