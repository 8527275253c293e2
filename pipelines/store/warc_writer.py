"""Saved pages: a WARC file with one gzip member for each input, which a killed run can continue."""

import mmap
import re
import zlib
from http.client import responses
from io import BytesIO
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec.structs import replace
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import BufferWARCWriter
from zlib_ng import zlib_ng

from extraction.errors import SitetagsError
from extraction.files.writing import AppendFile, FileKind
from extraction.record import MAX_PAGE_BYTES, Document, Record
from extraction.refresh import without_tags
from pipelines.store.warc import FACTS_HEADER, FORMAT, FORMAT_HEADER, TEXT_HEADER

_GZIP = 31
_LEVEL = 3  # It runs between downloads, and higher levels save little.
_GZIP_MAGIC = b"\x1f\x8b\x08"
_LARGEST_MEMBER = 5 * MAX_PAGE_BYTES


class PageArchive:
    def __init__(self, path: Path) -> None:
        if path.suffix != ".gz":
            raise SitetagsError(f"Saved pages are compressed, so give --save-pages a name like {path.stem}.warc.gz.")
        FileKind("a file from --save-pages", _begins_as_ours).refuse_others(path)
        self.file = AppendFile(path)
        self._writer = BufferWARCWriter(gzip=False, warc_version="1.1")
        self.is_new = not self.file.size
        try:
            if self.is_new:
                info = self._writer.create_warcinfo_record(None, {"software": "sitetags"})
                info.rec_headers.add_header(FORMAT_HEADER, str(FORMAT))
                self._append(info)
            else:
                self.file.cut(_size_to_keep(path))
        except BaseException:
            self.close()
            raise

    def write(self, record: Record, document: Document | None) -> None:
        """Save a page as a response, or a failure as metadata. The facts of the fetch go in a header."""
        if record.tagged_at:  # Its tags are from the page that was saved before.
            document = Document(replace(without_tags(record), tagged_at=record.tagged_at))
        document = document or Document(record)
        facts, page = document.record, document.html
        headers = {FACTS_HEADER: quote(msgspec.json.encode(facts), safe='{}[]":,/ ')}
        if facts.fetched_at:
            headers["WARC-Date"] = facts.fetched_at
        url = quote(facts.tags_from or facts.url or "", safe=":/?#[]@!$&'()*+,;=%~")
        if page is None or not url:
            return self._append(self._writer.create_warc_record(url, "metadata", warc_headers_dict=headers))
        content_type = re.sub(r"[^ -~]", "", document.content_type or "text/html")
        if isinstance(page, str):
            page, content_type = page.encode("utf-8", "replace"), "text/html; charset=utf-8"
            headers[TEXT_HEADER] = "true"
        code = facts.http_status or 200
        fields = [("Content-Type", content_type), ("Content-Length", str(len(page)))]
        http = StatusAndHeaders(f"{code} {responses.get(code, '')}", fields, "HTTP/1.1")
        return self._append(
            self._writer.create_warc_record(
                url, "response", BytesIO(page), len(page), warc_headers_dict=headers, http_headers=http
            )
        )

    def _append(self, record: object) -> None:
        packer = BufferWARCWriter(gzip=False)
        packer.write_record(record)
        self.file.append(zlib_ng.compress(packer.get_contents(), _LEVEL, _GZIP))

    def close(self) -> None:
        self.file.close()


def _unpack_member(packed: bytes) -> tuple[bytes, int]:
    """What can be read of the gzip member that the bytes begin with, and its size, which is 0 unless it is whole."""
    inflater = zlib.decompressobj(_GZIP)
    try:
        content = inflater.decompress(packed, _LARGEST_MEMBER)
    except zlib.error:
        return b"not gzip", 0
    return content, len(packed) - len(inflater.unused_data) if inflater.eof else 0


def _begins_as_ours(path: Path) -> bool:
    with path.open("rb") as file:
        content, size = _unpack_member(file.read(1024))
    return size > 0 and f"\r\n{FORMAT_HEADER}: {FORMAT}\r\n".encode() in content


def _size_to_keep(path: Path) -> int:
    """All but a last page of ours that was cut short. It is found from the back, so a large file opens at once."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start, content, size = len(data), b"", 0
        while not (size and content.startswith(b"WARC/")):
            start = data.rfind(_GZIP_MAGIC, 0, start)
            content, size = _unpack_member(data[start : start + _LARGEST_MEMBER])
        rest = data[start + size : start + size + _LARGEST_MEMBER].rstrip(b"\0")  # A power cut can leave zeros.
    head, is_whole_head, _ = _unpack_member(rest)[0].partition(b"\r\n\r\n")
    is_ours = FACTS_HEADER.encode() in head if is_whole_head else b"WARC/1.1".startswith(head[:8])
    if not (is_ours and _GZIP_MAGIC.startswith(rest[:3])):
        raise SitetagsError(f"{path} ends in something that another program wrote. It is untouched; use another name.")
    return start + size
