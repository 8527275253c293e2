"""JSON Lines of {"url", "html"} or {"text"}."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from w3lib.encoding import read_bom

from extraction.errors import SitetagsError
from extraction.record import MAX_PAGE_BYTES, Document, Record, Status
from pipelines.sites import parse_site
from sitetags.inputs.streams import name_of, unpacked

MAX_LINE_LENGTH = 6 * MAX_PAGE_BYTES + 100_000  # JSON may spell one byte of a page with six characters.

Fields = dict[str, Any]

_PRETTY_OR_ARRAY = re.compile(r"\s*(?:\[\s*(?:\{|$)|\{\s*$)")


def read_json_lines(path: str | Path) -> Iterator[tuple[Document, Fields]]:
    """Each line's document and all its fields. A bad line gives a document whose record's status is not `ok`."""
    with unpacked(path) as (head, stream):
        yield from parse_json_lines(head, stream, str(path))


def parse_json_lines(head: bytes, stream: IO[bytes], path: str) -> Iterator[tuple[Document, Fields]]:
    text = io.TextIOWrapper(stream, read_bom(head)[0] or "utf-8", "surrogateescape")
    number = 0
    while line := text.readline(MAX_LINE_LENGTH):
        number += 1
        place = f"{path}:{number}"
        if len(line) == MAX_LINE_LENGTH:
            while line and not line.endswith("\n"):
                line = text.readline(1 << 20)
            yield refused(place, f"The line is over {MAX_LINE_LENGTH // 1_000_000} MB.", "too_large"), {}
        elif line := line.lstrip("\ufeff").rstrip("\x1a \t\n"):
            if number == 1 and _PRETTY_OR_ARRAY.match(line):
                raise SitetagsError(
                    f"{name_of(path)} is JSON, but not JSON Lines, which has one object on each line; "
                    "`jq -c '.[]'` converts an array, and `jq -c .` indented objects."
                )
            yield _parse(line, place)


def refused(name: str, detail: str, status: Status = "invalid_input") -> Document:
    return Document(Record(input=encodable(name), status=status, detail=encodable(detail)))


def encodable(text: str) -> str:
    """File names and JSON escapes may hold half a surrogate pair, which UTF-8 can't."""
    return text.encode(errors="replace").decode()


def _parse(line: str, place: str) -> tuple[Document, Fields]:
    try:
        line.encode()
        fields = json.loads(line, strict=False)
    except UnicodeEncodeError:
        return refused(place, "The line is not UTF-8, as JSON must be."), {}
    except (ValueError, RecursionError) as error:
        where = f" ({error.msg.removesuffix(' at')} at column {error.colno})" if hasattr(error, "colno") else ""  # type: ignore[union-attr]
        return refused(place, f"The line is not JSON{where}."), {}
    if not isinstance(fields, dict):
        return refused(place, "The line is not a JSON object."), {}
    given = {name.strip().lower(): value for name, value in fields.items()}
    html, text, title, url = (
        value if isinstance(value := given.get(name), str) else None for name in ("html", "text", "title", "url")
    )
    url = encodable((url or "").strip()) or None
    names = (given.get("id"), given.get("input"), url, place)
    name = next(encodable(str(name)).strip() for name in names if type(name) in (str, int) and name != "")
    record = Record(input=name, url=url, domain=url and parse_site(url).domain)
    if html is None and text is None:
        record.status = "invalid_input"
        record.detail = 'The line has no "html" or "text" string.'
        if "tagger" in given:
            record.detail = "The line is a record, not a page; `crawl --save-pages` keeps pages to tag again."
        return Document(record), fields
    if html or text is None:
        return Document(record, html=html), fields
    return Document(record, text=text, title=title), fields
