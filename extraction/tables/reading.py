"""The tables in a file, as streams of rows: text, CSV or a workbook, compressed or not."""

import csv
import io
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING
from unicodedata import normalize
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from w3lib.encoding import html_encoding

from extraction.errors import SitetagsError
from extraction.files.reading import content_of, name_of, open_input, reading
from extraction.identity import host_of, is_address, is_platform, is_real_site, is_site, parse_site, site_key
from extraction.runtime.batching import take_batch
from extraction.tables.cells import Cells, has_email, trim
from extraction.tables.columns import SAMPLE_ROWS, is_datum, names_domains, names_emails
from extraction.tables.server_files import server_names

if TYPE_CHECKING:
    from extraction.tables.xlsx.reading import Workbook

MAX_LINE_LENGTH = 1_000_000
MAX_TABLES = 1000
_SAMPLE_CELLS = 500_000
_MAX_NESTING = 3
DAMAGE = (BadZipFile, zlib.error, RuntimeError, ExpatError, LookupError, ValueError)
_DELIMITERS = "\t;,| "
_DOTTED = re.compile(r"\w\.\w")
_PAGE_NAME = re.compile(r"\.(s?html?|php|aspx?|jsp)\b")
_SAVE_AS = "save it as text, CSV or xlsx"
_OTHER_FORMATS = {
    "JSON": rb"""\s*(\{\s*"|\[\s*["'{[])""",
    "HTML or XML": rb"(?i)\s*<(\?xml|!doctype|html|head|meta|table)[\s>]",
    "an old Excel workbook (xls), or one with a password": rb"\xd0\xcf\x11\xe0",
    "a PDF": b"%PDF-",
    "rich text": rb"\{\\rtf",
    "a vCard file": b"BEGIN:VCARD",
    "Parquet": b"PAR1\x15",
    "an SQLite database": b"SQLite format 3",
}

FindDelimiter = Callable[[list[str]], str]  # Given the first lines. With none, a line is one cell.


class _BetweenSites(str):
    """A delimiter that parts rows, and not columns."""


@dataclass
class Table:
    name: str
    sample: list[Cells]
    rest: Iterator[Cells]
    book: "Workbook | None" = None  # Then it is a sheet, and its rows are SheetRows.
    part: str = ""


def open_tables(source: str | Path, closing: ExitStack, find_delimiter: FindDelimiter) -> list[Table]:
    """Every sheet and archive member of a file, or of standard input for `-`, with its first rows read."""
    name = name_of(source)
    with reading(name, *DAMAGE):
        content = closing.enter_context(open_input(source))
        tables = list(islice(_tables(name, content, closing, find_delimiter), MAX_TABLES + 1))
    if len(tables) > MAX_TABLES:
        raise SitetagsError(f"{name} holds more than {MAX_TABLES:,} files or sheets; join them into one.")
    return tables


def _guarded(name: str, rows: Iterable[Cells]) -> Iterator[Cells]:
    with reading(name, *DAMAGE):
        yield from rows


def read_rows(source: str | Path, find_delimiter: FindDelimiter) -> Iterator[Cells]:
    """The rows of all its tables that are neither blank nor comments."""
    with ExitStack() as closing:
        for table in open_tables(source, closing, find_delimiter):
            is_begun = False
            for row in chain(table.sample, table.rest):
                if any(map(trim, row)) and ((is_begun and any(row[1:])) or not row[0].startswith("# ")):
                    is_begun = True
                    yield [" ".join(normalize("NFC", trim(cell)).split()) for cell in row]


def _tables(
    name: str, content: io.BufferedReader, closing: ExitStack, find_delimiter: FindDelimiter, depth: int = 0
) -> Iterator[Table]:
    head = content.peek()
    if not head.startswith(b"PK\x03\x04"):
        encoding = html_encoding(None, head)
        if not (other := _other_format(head, head.decode(encoding, "replace"))):
            yield _text(name, io.TextIOWrapper(content, encoding, "replace"), head.count(b"\n"), find_delimiter)
        elif depth:
            yield Table(name, [], iter(()))  # A picture beside the list, perhaps.
        else:
            raise SitetagsError(f"{name} is {other}, which can't be read as a list; {_SAVE_AS}.")
        return
    if depth == _MAX_NESTING:
        raise SitetagsError(f"{name} is packed more than {_MAX_NESTING} times over; unpack it first.")
    copy = closing.enter_context(TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(content, copy)  # A zip is read from its end.
    members = (archive := ZipFile(copy)).namelist()
    if "xl/workbook.xml" in members:
        from extraction.tables.xlsx.reading import Workbook  # openpyxl is slow to import.

        for part, title in (book := Workbook(archive)).sheets.items():
            rows = _guarded(title := f"sheet {title!r} of {name}", book.rows(part))
            yield Table(title, _sample(rows, SAMPLE_ROWS), rows, book, part)
    elif "mimetype" in members or "[Content_Types].xml" in members:
        raise SitetagsError(f"{name} is an ODS, xlsb or other office document that can't be read; {_SAVE_AS}.")
    else:
        for member in members:
            if not (member.endswith("/") or Path(member).name.startswith(".")):
                inner = content_of(archive.open(member), f"{member} in {name}")
                yield from _tables(inner.name, inner, closing, find_delimiter, depth + 1)


def _sample(rows: Iterator[Cells], count: int) -> list[Cells]:
    return take_batch(islice(rows, count), len, _SAMPLE_CELLS)


def _other_format(head: bytes, text: str) -> str | None:
    starts = head, text.removeprefix("\ufeff").encode()
    named = (name for name, magic in _OTHER_FORMATS.items() for start in starts if re.match(magic, start))
    return next(named, "binary" if text.count("\0") > 1 + len(head) // 1000 else None)  # Text has a stray few.


def _lines(name: str, text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise SitetagsError(f"{name} has a line of over {MAX_LINE_LENGTH:,} characters; put one domain on a line.")
        if not line.startswith("```"):  # Pasted from Markdown.
            yield line.strip("\ufeff\x1a")


def _text(name: str, text: IO[str], lines_at_hand: int, find_delimiter: FindDelimiter) -> Table:
    lines = _lines(name, text)
    first: list[str] = []
    for line in islice(lines, SAMPLE_ROWS):
        first.append(line)
        if len(first) >= lines_at_hand and not text.seekable() and _DOTTED.search(line):
            break  # A slow pipe is not waited for.
    if first and (declared := re.fullmatch(r"sep=(.)\s*", first[0])):  # Excel's hint.
        delimiter, first = declared[1], first[1:]
    else:
        delimiter = find_delimiter(first)
    lines = chain(first, lines)
    rows = _guarded(name, server_names(first, lines) or _rows(first, lines, delimiter))
    return Table(name, _sample(rows, len(first)), rows)


def _rows(first: list[str], lines: Iterator[str], delimiter: str) -> Iterator[Cells]:
    if isinstance(delimiter, _BetweenSites):
        rows = _split(lines, delimiter)
        return ([cell] for row in rows for cell in (row if any(map(is_datum, row)) else [delimiter.join(row)]))
    sample = [row for row in _split(first, " ") if row] if delimiter == " " else []
    if len({_place_of_site(row) for row in sample} - {None}) > 1:
        plain = [row for row in sample if sum(map(is_datum, row)) == 1]
        is_last = 2 * sum(is_datum(row[-1]) and len(row) > 1 for row in plain) > len(plain)
        return (_around_the_site(row, is_last) for row in _split(lines, " "))
    return _split(lines, delimiter)


def find_run_on_delimiter(lines: list[str]) -> str | None:
    """Of nothing but sites, three or more to a line: in one line under any heading, or wrapped after a delimiter."""
    lines = [line.rstrip() for line in lines if line.strip()]
    lines = lines[1:] if len(lines) == 2 and not re.search(r"[,;\t]|\w\.\w", lines[0]) else lines
    for delimiter in (own for own in _DELIMITERS if lines and all(line.endswith(own) for line in lines[:-1])):
        rows = enumerate(_split(lines, delimiter), 1)
        if all(_are_peers(list(filter(None, row)), 1 if 1 < number == len(lines) else 3) for number, row in rows):
            return _BetweenSites(delimiter)
    return None


def _are_peers(cells: Cells, least: int) -> bool:
    """Unlike one firm's site, profile, email and IP address."""
    hosts = (host_of(cell) if is_site(cell) else "" for cell in cells)
    are_alike = all(map(has_email, cells)) or all(own and not is_address(own) for own in hosts)
    are_alike &= not any("/" in site_key(cell) and is_platform(host_of(cell)) for cell in cells)
    return are_alike and len(set(map(site_key, cells))) >= least


def _place_of_site(words: Cells, is_last: bool = False) -> int | None:
    """A name may look like a site too, as "Booking.com" does. Then the list's habit decides."""
    places = [place for place, word in enumerate(words) if is_datum(word)][:: -1 if is_last else 1]

    def merits(place: int) -> tuple[bool, bool]:
        host = host_of(words[place])
        return is_real_site(words[place]), not (is_platform(host) or is_address(host))

    return max(places, key=merits, default=None)


def _around_the_site(words: Cells, is_last: bool) -> Cells:
    """Names have any number of words, so what stands before the site is one cell, and so is what follows it."""
    if (place := _place_of_site(words, is_last)) is None:
        return [" ".join(words)]
    return [" ".join(words[:place]), words[place], " ".join(words[place + 1 :])][: 2 + (place + 1 < len(words))]


def find_site_delimiter(lines: list[str]) -> str:
    """The delimiter that sets the most domains apart, if most rows have it; otherwise a line is one cell."""
    scores: dict[str, tuple[int, bool, int]] = {}
    for delimiter in ("", *(each for each in _DELIMITERS if any(each in line for line in lines))):
        rows = [row for row in _split(lines, delimiter) if any(map(trim, row))]
        widths = {len(row) for row in rows if not row[0].startswith("#")} - {1}
        rows = [row for row in rows if not row[0].startswith("#") or len(row) in widths] or rows
        with_sites = [number for number, row in enumerate(rows) if any(map(is_datum, row))]
        headed = bool(rows) and len(rows[0]) > 1 and any(names_domains(c) or names_emails(c) for c in rows[0])
        # Spaces also stand inside cells, so they are a last resort.
        if delimiter == " " and (len(with_sites) < max(2, 2 * max(scores.values())[0]) or max(scores.values())[1]):
            continue
        body = rows[with_sites[0] :] if with_sites else rows if len(rows) > 1 else []
        split = [row for row in body if len(row) > 1]
        if not delimiter or headed or (2 * len(split) > len(body) and not _is_one_column(rows, split, delimiter)):
            scores[delimiter] = len(with_sites), headed, len(split)
    return max(scores, key=scores.__getitem__)


def _is_one_column(rows: list[Cells], split: list[Cells], delimiter: str) -> bool:
    """Whether the delimiters are the cells' own: under a lone heading, between a lone pair, or inside URLs."""
    if len(rows) > 1 and len(rows[0]) == 1 and names_domains(rows[0][0]):
        return not parse_site(rows[1][0]).problem
    if len(rows) == 1 and len(rows[0]) == 2 and all(map(is_site, rows[0])):
        return True
    in_urls = all("/" in row[0] and is_site(delimiter.join(row)) for row in split)
    return in_urls and (len(split) < len(rows) or any(_PAGE_NAME.search(row[-1]) for row in split))


def _split(lines: Iterable[str], delimiter: str) -> Iterator[Cells]:
    if not delimiter:
        for line in lines:
            cell = line.strip()
            yield [cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell]
        return
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(take(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        try:
            row = next(reader)
            is_comment = delimiter == " " and row and row[0].startswith("#")
            yield [] if is_comment else row
        except StopIteration:
            return
        except csv.Error:
            yield from (_split_alone(line, delimiter) for line in taken)  # A stray quote must not swallow rows.
        taken.clear()


def _split_alone(line: str, delimiter: str) -> Cells:
    try:
        if line.count('"') % 2 == 0:
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        pass
    return [cell.strip('"') for cell in line.rstrip("\n").split(delimiter)]
