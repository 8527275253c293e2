"""Rows as CSV, xlsx or JSON Lines, as the output's name says. Text stays text in a spreadsheet."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import msgspec

from extraction.errors import SitetagsError
from extraction.files.reading import open_input
from extraction.files.writing import FileKind, Output, format_of
from extraction.tables.cells import as_text

Rows = Iterable[Sequence[object]]

_MAX_LINE_BYTES = 10_000_000
_LINE_END = b" \n"  # The space tells our JSON Lines from a crawl's, whose records may be the same.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER_OR_PHONE = re.compile(r"[+-][\d.,]*%?|\+\d+ [\d ().-]+")
# Opened with semicolons or tabs, a comma-separated file has cells that begin inside ours.
_INNER_FORMULA = re.compile(r'([;\t\r\n] ?)(?=[ "]*[=+\-@＝＋－＠])')


class TableOutput:
    """Where a command's rows go. A name that it can't write, or someone else's file, is refused at once.

    `kind` names the file, as in "an earlier diff". `header` is a pattern for the start of its column names, joined by
    commas, by which such a file is known again. Its group `theirs` is the user's own columns, which a new CSV must have
    too. `default` is the format of standard output and of a bare name.
    """

    def __init__(
        self, name: str | None, kind: str, header: str, *, inputs: Iterable[object] = (), default: str = "csv"
    ) -> None:
        self.format = format_of(name, "csv", "xlsx", "jsonl") or default
        self._header, self.mark = header, f"sitetags: {kind}".encode()
        self._theirs = ""
        output = Output(name, FileKind(kind, self._is_own), inputs=inputs)
        self.path, self.open = output.path, output.open

    def _is_own(self, path: Path) -> bool:
        with suppress(BadZipFile, ValueError, csv.Error, msgspec.DecodeError), open_input(path) as file:
            if self.format == "xlsx":
                with ZipFile(path) as archive:
                    return archive.comment == self.mark
            if self.format == "jsonl":
                lines = iter(partial(file.readline, _MAX_LINE_BYTES), b"")
                first = next(lines, b"")
                names = list(msgspec.json.decode(first, type=dict))
                is_marked = all(line.endswith(_LINE_END) for line in chain([first], lines))
            else:
                is_marked = file.read(len(BOM_UTF8)) == BOM_UTF8
                names = next(csv.reader(io.TextIOWrapper(file, "utf-8", newline="")), [])
            if found := re.match(self._header, ",".join(names)):
                self._theirs = found.groupdict().get("theirs") or ""
            return is_marked and bool(found)
        return False

    def write(self, columns: Sequence[str], rows: Rows, users_own: int = 0) -> int:
        """A value is text, a number, None or a list, which a spreadsheet shows as "a; b". Returns the rows' count.

        The first `users_own` columns hold no stranger's text, and are changed as little as can be.
        """
        if self.format == "jsonl":
            keys = [f"{name} {n + 1}" if name in columns[:n] else name for n, name in enumerate(columns)]
            return self.write_objects(dict(zip(keys, row, strict=True)) for row in rows)
        header = ",".join(_no_formula(as_text(name)) for name in columns)
        if self._theirs and not header.startswith(f"{self._theirs},"):
            raise SitetagsError(f"{self.path} has columns that would be lost. It is untouched; write to another file.")
        with self.open() as file:
            if self.format == "csv":
                return _write_csv(file, columns, rows, users_own)
            from extraction.tables.xlsx.writing import write_new

            return write_new(file, columns, rows, self.mark)

    def write_objects(self, objects: Iterable[object]) -> int:
        """As JSON Lines."""
        end = _LINE_END if self.path else b"\n"
        with self.open() as file:
            return sum(bool(file.write(msgspec.json.encode(each) + end)) for each in objects)


def _no_formula(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER_OR_PHONE.fullmatch(cell) else cell


def _write_csv(file: IO[bytes], columns: Sequence[str], rows: Rows, users_own: int) -> int:
    text = io.TextIOWrapper(file, "utf-8" if file.isatty() else "utf-8-sig", newline="")  # Excel needs the BOM.
    writer, count = csv.writer(text), 0
    try:
        for count, row in enumerate(chain([columns], rows)):  # noqa: B007
            cells = list(map(as_text, row))
            if _INNER_FORMULA.search("\0".join(cells[users_own:])):
                cells[users_own:] = [_INNER_FORMULA.sub(r"\1'", cell) for cell in cells[users_own:]]
            writer.writerow(map(_no_formula, cells))
    finally:
        text.detach()
    return count
