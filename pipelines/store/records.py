"""Reading a file of records."""

import logging
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

import msgspec

from extraction.errors import SitetagsError
from extraction.files.reading import name_of, open_input
from extraction.files.writing import FileKind
from extraction.record import Record, may_pass
from extraction.refresh import lacks_a_page

logger = logging.getLogger("sitetags")

MAX_RECORD_BYTES = 10_000_000
TEMPORARY = frozenset({"dns_error", "connection_error", "timeout", "blocked", "error_page", "needs_browser", "failed"})

_OPENING = b'{"input":'
_decode = msgspec.json.Decoder(Record).decode


def is_temporary(record: Record) -> bool:
    """Whether another try may end otherwise."""
    if record.status == "ok":
        return lacks_a_page(record)
    return record.status in TEMPORARY or may_pass(record.http_status or 0)


def parse_line(line: bytes) -> Record | None:
    """The record on a line, if it holds one."""
    try:
        record = _decode(line.removeprefix(BOM_UTF8))
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    return record if b'"tagger"' in line and b'"status"' in line else None  # Every field has a default.


def _is_torn(line: bytes) -> bool:
    """Whether a last line is the start of a record whose writing was cut short."""
    start = line.rstrip(b"\0")  # A power cut can leave zeros.
    if line.endswith(b"\n") or len(line) >= MAX_RECORD_BYTES or not _OPENING.startswith(start[: len(_OPENING)]):
        return False
    try:
        msgspec.json.decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return True
    return False


class NotRecordsError(SitetagsError):
    pass


def scan(
    file: IO[bytes], name: object, lines_before: int = 0, *, may_be_torn: bool = False
) -> Iterator[tuple[bytes, Record | None]]:
    """Each line and its record, which is None for a blank line. A torn last line is left out, with a warning
    unless the file `may_be_torn`, as one that a crawl is writing.
    """
    for number, line in enumerate(iter(partial(file.readline, MAX_RECORD_BYTES), b""), lines_before + 1):
        record = parse_line(line)
        if record or line.isspace():
            yield line, record
        elif _is_torn(line):
            if not may_be_torn:
                logger.warning("The last line of %s is cut off, and was left out.", name)
            return
        else:
            raise NotRecordsError(f"Line {number:,} of {name} is not a sitetags record{_wrong_field(line)}.")


def _wrong_field(line: bytes) -> str:
    """As when pandas has made a number of `fetched_at`."""
    try:
        _decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        return f": {error!s:.200}" if isinstance(error, msgspec.ValidationError) and b'"tagger"' in line else ""
    return ""


def read_records(path: str | Path) -> Iterator[Record]:
    """The records of a crawl, plain or compressed, or of standard input for `-`."""
    with open_input(path) as file:
        yield from (record for _, record in scan(file, name_of(path)) if record)


def _begins_with_a_record(path: Path) -> bool:
    with open_input(path) as file:
        line = next((line for line in iter(partial(file.readline, MAX_RECORD_BYTES), b"") if line.strip()), b"")
    return bool(parse_line(line)) or _is_torn(line)


RECORDS = FileKind("a file of sitetags records", _begins_with_a_record)
