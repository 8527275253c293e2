"""Bytes to text, for pages and for the files that users write."""

from pathlib import Path

import chardetng_py
from w3lib.encoding import html_to_unicode, resolve_encoding

from extraction.errors import SitetagsError

_SNIFFED_BYTES = 200_000


def guess_encoding(data: bytes) -> str | None:
    detector = chardetng_py.EncodingDetector()
    detector.feed(data[:_SNIFFED_BYTES], last=len(data) <= _SNIFFED_BYTES)
    return resolve_encoding(detector.guess(tld=None, allow_utf8=True))


def decode(data: bytes, content_type: str | None = None) -> str:
    """Read bytes as a browser would: by BOM, header, declaration, and then a guess."""
    return html_to_unicode(content_type, data, auto_detect_fun=guess_encoding)[1]


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise SitetagsError(f"Can't read {path}: {error.strerror}.") from None
