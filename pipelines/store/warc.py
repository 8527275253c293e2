"""The documents in a WARC file: one saved by `--save-pages`, or anyone's."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import unquote

import msgspec
from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed

from extraction.errors import SitetagsError
from extraction.files.reading import CutOffError, open_input
from extraction.files.scratch import DiskMap
from extraction.files.text import decode
from extraction.identity import parse_site
from extraction.record import MAX_PAGE_BYTES, Document, Record
from extraction.refresh import without_tags

FORMAT = 1
FORMAT_HEADER = "Sitetags-Format"
FACTS_HEADER = "Sitetags-Fetch"  # The record as it was before tagging: percent-encoded JSON.
TEXT_HEADER = "Sitetags-Decoded"  # The page was saved as text, so its own declaration of an encoding is void.

_HTML_TYPES = ("text/html", "application/xhtml+xml")

Entries = Iterable[tuple[Any, bytes]]
Histories = DiskMap[tuple[int, Record | None]]


class _BrokenError(SitetagsError):
    pass


def read_warc(path: str | Path, stream: Any = None) -> Iterator[Document]:
    """A crawl's saved pages give one document for each input, as its record has it. Other files give their pages.

    `stream` is the file's content, if the caller has opened and unpacked it.
    """
    if stream and not Path(path).is_file() and FORMAT_HEADER.encode() in stream.peek():
        with TemporaryFile() as copy:  # A later page may replace an earlier one, and a pipe can be read only once.
            shutil.copyfileobj(_Source(stream), copy)
            copy.seek(0)
            histories = _histories(_entries(path, copy))
            copy.seek(0)
            yield from _documents(_entries(path, copy), histories)
    else:
        yield from _documents(_entries(path, stream), _histories(_entries(path) if Path(path).is_file() else ()))


def _documents(entries: Entries, histories: Histories) -> Iterator[Document]:
    for number, (entry, body) in enumerate(entries):
        if facts := _facts(entry):
            history = histories.get(facts.input or "") or [(number, None)]
            last, later_attempt = history[-1]
            if number == max((place for place, failure in history if not failure), default=last):
                yield _our_document(facts, entry, body, later_attempt)
        elif document := _foreign_document(entry, body):
            yield document


def _our_document(facts: Record, entry: Any, body: bytes, later_attempt: Record | None) -> Document:
    if entry.http_headers is None:
        return Document(later_attempt or (without_tags(facts) if facts.tagged_at else facts))
    page = body.decode("utf-8", "replace") if entry.rec_headers[TEXT_HEADER] else body
    return Document(facts, page, entry.http_headers["Content-Type"], later_attempt=later_attempt)


def _facts(entry: Any) -> Record | None:
    header = entry.rec_headers[FACTS_HEADER]
    try:
        return msgspec.json.decode(unquote(header), type=Record) if header else None
    except msgspec.DecodeError:
        return None


def _histories(entries: Entries) -> Histories:
    """The numbers of each input's entries, and with them the failures that left its tags as they were."""
    histories = Histories()
    with suppress(_BrokenError):  # It is told once the pages before it have been read.
        for number, (entry, _) in enumerate(entries):
            if number == 0 and not entry.rec_headers[FORMAT_HEADER]:
                break
            if (facts := _facts(entry)) and facts.input:
                histories.add(facts.input, (number, without_tags(facts) if facts.tagged_at else None))
    return histories


class _Source:
    """Notes a compressed file's early end, which warcio would take for a regular one."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.cut_short = False

    def read(self, size: int = -1, /) -> bytes:
        try:
            return b"" if self.cut_short else bytes(self._file.read1(size))
        except SitetagsError as error:
            if not isinstance(error, CutOffError) and repr(b"\x1f") not in str(error):  # Or cut after a first byte.
                raise
            self.cut_short = True
            return b""


def _entries(path: str | Path, stream: Any = None) -> Iterator[tuple[Any, bytes]]:
    """Each whole WARC record, with as much of its body as a page may have and a byte more."""
    started = False
    try:
        with nullcontext(stream) if stream else open_input(path) as file:
            source = _Source(file)
            for entry in WARCIterator(source):
                started = True
                if entry.rec_headers[FORMAT_HEADER] not in (None, str(FORMAT)):
                    raise SitetagsError(f"{path} was saved by a later release of sitetags; upgrade to read it.")
                body = b"" if entry.length is None else entry.raw_stream.read(MAX_PAGE_BYTES + 1)
                if entry.length is None or (entry.raw_stream.limit and len(body) <= MAX_PAGE_BYTES):
                    source.cut_short = True
                    break
                if not (source.cut_short and entry.length == 0):
                    yield entry, body
    except (ArchiveLoadFailed, AttributeError):  # warcio raises the latter for a response with no URL.
        if not (started and source.cut_short):
            raise _BrokenError(f"{path} is damaged, or is not a WARC file.") from None
    if source.cut_short:
        raise _BrokenError(f"{path} ends in the middle of a page; the pages before that were read.")


def _foreign_document(entry: Any, body: bytes) -> Document | None:
    url, http = entry.rec_headers["WARC-Target-URI"], entry.http_headers
    content_type = (http["Content-Type"] if http else entry.content_type) or ""
    code = http.get_statuscode() if http else ""
    date = entry.rec_headers["WARC-Date"]
    record = Record(
        input=url,
        domain=parse_site(url or "").domain,
        url=url,
        http_status=int(code) if code.isdecimal() else None,
        fetched_at=date and date[:19].removesuffix("Z") + "Z",
    )
    if entry.rec_type == "conversion" and content_type.startswith("text/plain"):
        return Document(record, text=decode(body, content_type))
    if entry.rec_type not in ("response", "resource") or code.startswith(("1", "3")):
        return None
    if content_type and not content_type.lower().startswith(_HTML_TYPES):
        return None
    if http and len(body) <= MAX_PAGE_BYTES:
        body = _unpack(body, http)
    if not content_type and not body.lstrip().startswith(b"<"):
        return None
    if len(body) > MAX_PAGE_BYTES:
        record.status, record.detail = "too_large", f"The page is larger than {MAX_PAGE_BYTES // 10**6} MB."
        return Document(record)
    return Document(record, body, content_type or None)


def _unpack(body: bytes, http: Any) -> bytes:
    if "chunked" in http.get_header("Transfer-Encoding", "").lower():
        body = ChunkedDataReader(BytesIO(body)).read()
    if not (coding := http["Content-Encoding"]):
        return body
    import urllib3  # Unlike warcio, it knows Brotli and Zstandard, and stops at a limit.

    try:
        reply = urllib3.HTTPResponse(BytesIO(body), {"Content-Encoding": coding}, preload_content=False)
        return reply.read(MAX_PAGE_BYTES + 1)
    except urllib3.exceptions.DecodeError:
        return body  # Some archivers unpack the body and keep the header.
