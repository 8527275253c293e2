"""Adding cells to a workbook. Whatever else it holds is copied as it is."""

import io
import re
import shutil
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import IO, NamedTuple
from xml.parsers.expat import ParserCreate
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from openpyxl import Workbook as BlankWorkbook
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter, range_boundaries

from extraction.errors import SitetagsError
from extraction.tables.cells import as_text
from extraction.tables.xlsx.reading import MAX_COLUMNS, MAX_ROWS, Attributes, Workbook, column_of, local

_MAX_TEXT = 32_767  # Excel's.
_MAX_SHEET_BYTES = 2_000_000_000  # Excel often refuses the larger kind of zip.
_RANGE = re.compile(rb'(<(?:\w+:)?(dimension|autoFilter) [^>]*?ref=")([A-Z]+\d+)(?::([A-Z]+\d+))?')
_HIDDEN_COLUMNS = re.compile(rb'<((?:\w+:)?col) (?=[^>]*\b(?:hidden="(?:1|true)"|width="0(?:\.0*)?"))([^>]*)/>')
_ESCAPE_LIKE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


class NewColumns(NamedTuple):
    """For the right of a sheet's table."""

    after: int  # The table's last column, counted from 1.
    names: list[str]
    header_row: int | None
    rows: Iterator[tuple[int, Sequence[object]]]  # By number, in order, with the header.


def _cells(number: int, after: int, values: Sequence[object], prefix: str = "", style: str = "0") -> str:
    if after + len(values) > MAX_COLUMNS:
        raise SitetagsError(f"A workbook holds at most {MAX_COLUMNS:,} columns; write CSV instead.")
    cells = []
    for column, value in enumerate(values, after + 1):
        if isinstance(value, int | float):
            kind, content = "b" if isinstance(value, bool) else "n", f"<v>{value + 0}</v>"
        elif text := as_text(value)[:_MAX_TEXT]:
            text = escape(_ESCAPE_LIKE.sub("_x005F_", text) if "_x" in text else text)
            kind, content = "inlineStr", f'<is><t xml:space="preserve">{text}</t></is>'  # Never a formula.
        else:
            continue
        cells.append(f'<c r="{get_column_letter(column)}{number}" s="{style}" t="{kind}">{content}</c>')
    return re.sub("</?", rf"\g<0>{prefix}", "".join(cells)) if prefix else "".join(cells)


def _parts(source: ZipFile, file: IO[bytes], mark: bytes) -> Generator[tuple[str, IO[bytes], IO[bytes]]]:
    """Each part, open in the source and in its copy. Excel drops the mark, so an edited copy is no longer ours."""
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as copy:
        copy.comment = mark
        for part in dict.fromkeys(source.namelist()):
            with source.open(part) as old, copy.open(part, "w") as new:
                yield part, old, new


def write_new(file: IO[bytes], columns: Sequence[str], rows: Iterable[Sequence[object]], mark: bytes) -> int:
    """Returns the rows' count. openpyxl makes the empty workbook; it would take ten times as long over the rows."""
    sheet = (book := BlankWorkbook()).active
    sheet.title, sheet.freeze_panes = "sitetags", "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}1"
    for column, name in enumerate(columns, 1):
        cell = sheet.cell(1, column, as_text(name))
        cell.data_type, cell.font, sheet.column_dimensions[cell.column_letter].width = "s", Font(bold=True), 20
    book.save(blank := io.BytesIO())
    number, size = 1, 0
    with closing(_parts(ZipFile(blank), file, mark)) as parts:
        for _, old, new in parts:
            head, end, tail = old.read().partition(b"</sheetData>")
            new.write(re.sub(b"<dimension [^>]*>", b"", head))
            for number, row in enumerate(rows if end else (), 2):
                size += new.write(f'<row r="{number}">{_cells(number, 0, row)}</row>'.encode())
                if number > MAX_ROWS or size > _MAX_SHEET_BYTES:
                    raise SitetagsError(f"A workbook holds at most {MAX_ROWS:,} rows and 2 GB; write CSV instead.")
            new.write(end + re.sub(rb'(ref="A1:[A-Z]+)1', rb"\g<1>%d" % number, tail))
    return number - 1


def write_widened(file: IO[bytes], book: Workbook, sheets: dict[str, NewColumns], mark: bytes) -> None:
    """A copy of the workbook, with new columns in the sheets of these parts."""
    sheets = {part: _past_merged_cells(book, part, added) for part, added in sheets.items()}
    tables = {table: added for part, added in sheets.items() for table in book.related(part, "table").values()}
    with closing(_parts(book.archive, file, mark)) as parts:
        for part, old, new in parts:
            if added := sheets.get(part):
                widened = partial(_RANGE.sub, partial(_widened_range, added))
                for count, (start, end, cells) in enumerate(_row_ends(book, part, added)):
                    before = old.read(start - old.tell())
                    head = before if count else _HIDDEN_COLUMNS.sub(partial(_with_new_shown, added), widened(before))
                    new.write(head + cells.encode())
                    old.read(end - start)
                new.write(widened(old.read()))
            elif part in tables:
                new.write(_widened_table(old.read(), tables[part]))
            else:
                shutil.copyfileobj(old, new)


def _past_merged_cells(book: Workbook, part: str, added: NewColumns) -> NewColumns:
    """A merged cell that reaches past the table would hide ours."""
    if book.related(part, "table"):  # A formatted table holds none, and can only grow into the very next columns.
        return added
    merged = (range_boundaries(each["ref"]) for _, each in book.elements(part, "mergeCell"))
    edges = (right for _, _, right, bottom in merged if bottom >= (added.header_row or 1) and right < MAX_COLUMNS)
    return added._replace(after=max(added.after, max(edges, default=0)))


def _row_ends(book: Workbook, part: str, added: NewColumns) -> Iterator[tuple[int, int, str]]:
    """For each row that grows: the bytes of any empty cells past the table, and the cells to stand in their place."""
    number = column = spare = 0
    style, wanted = "0", next(added.rows, None)

    def start(tag: str, attributes: Attributes) -> None:
        nonlocal number, column, spare, style
        if local(tag) == "c":
            if (column := column_of(attributes, column)) <= added.after:
                style = attributes.get("s", "0")
            elif not spare:
                spare = parser.CurrentByteIndex
        elif local(tag) == "row":
            number, column, spare = int(attributes.get("r", number + 1)), 0, 0

    def end(tag: str) -> None:
        nonlocal wanted
        if tag.endswith("row") and wanted and wanted[0] == number:
            own_style = str(int(style)) if number == added.header_row else "0"
            cells = _cells(number, added.after, wanted[1], tag.removesuffix("row"), own_style)
            found.append((spare or parser.CurrentByteIndex, parser.CurrentByteIndex, cells))
            wanted = next(added.rows, None)

    found: list[tuple[int, int, str]] = []
    parser = ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    return book.parse(part, parser, found)


def _widened(cells: str, added: NewColumns) -> str:
    left, top, right, bottom = range_boundaries(cells)
    return f"{get_column_letter(left)}{top}:{get_column_letter(max(right, added.after + len(added.names)))}{bottom}"


def _widened_range(added: NewColumns, found: re.Match[bytes]) -> bytes:
    """A filter must take in the new columns, or sorting by it would part them from their rows."""
    return found[1] + _widened(f"{found[3].decode()}:{(found[4] or found[3]).decode()}", added).encode()


def _with_new_shown(added: NewColumns, hidden: re.Match[bytes]) -> bytes:
    """People hide a sheet's unused columns, which is where ours go."""
    attributes = dict(re.findall(rb'([\w:]+)="([^"]*)"', hidden[2]))
    first, last = int(attributes.pop(b"min")), int(attributes.pop(b"max"))
    kept, end = b" ".join(b'%s="%s"' % pair for pair in attributes.items()), added.after + len(added.names)
    runs = [
        (first, min(last, added.after), kept),
        (max(first, added.after + 1), min(last, end), b'width="20" customWidth="1"'),
        (max(first, end + 1), last, kept),
    ]
    return b"".join(b'<%s min="%d" max="%d" %s/>' % (hidden[1], *run) for run in runs if run[0] <= run[1])


def _widened_table(xml: bytes, added: NewColumns) -> bytes:
    """Likewise a range that was formatted as a table."""
    table = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    _, top, right, _ = range_boundaries(table.get("ref", "A1"))
    columns = table.find("{*}tableColumns")
    if (top, right) != (added.header_row, added.after) or columns is None or table.get("tableType") == "queryTable":
        return xml
    for element in (table, *table.findall("{*}autoFilter")):
        element.set("ref", _widened(element.get("ref", "A1"), added))
    for number, name in enumerate(added.names, max(int(column.get("id", 0)) for column in columns) + 1):
        etree.SubElement(columns, columns[0].tag, id=str(number), name=name)
    columns.set("count", str(len(columns)))
    return etree.tostring(table)
