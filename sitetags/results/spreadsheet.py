"""Records as a table: on their own, or beside the rows of the user's list."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import cast

from crawler.domain_list import DomainList
from extraction.errors import SitetagsError
from extraction.files.scratch import DiskMap, Spool
from extraction.identity import site_key
from extraction.record import Record
from extraction.tables.cells import SheetRow
from extraction.tables.reading import DAMAGE
from extraction.tables.writing import TableOutput
from sitetags.results.joining import Columns

# New columns go last, since users' programs count them.
_COLUMNS = (
    "input,status,brand,keyphrases,categories,title,description,language,domain,url,offsite,detail,http_status,tls,"
    "rendered,words,fetched_at,method,tagger,name,category,category_code,category_score,tagged_at"
)
_JOINED = (
    "status,brand,keyphrases,categories,name,description,category,category_code,category_score,language,url,offsite,"
    "detail,tagged_at"
)
_JOINED_HEADER = f",status,brand,keyphrases(,categories)?({_JOINED.partition(',categories')[2]})?$"
EXPORT_HEADER = (  # Of whole records, of their table, and of a joined list. Release 0.1's end before `name`.
    f"(?s)input,domain,url,offsite,status,|{_COLUMNS.replace(',name', '(,name')})?$"
    f"|(?P<theirs>.*){_JOINED_HEADER.replace(',', ',(sitetags_)*')}"
)


def _values(record: Record, columns: list[str]) -> list[object]:
    best = record.categories[0] if record.categories else None
    made = {
        "brand": [phrase.text for phrase in record.keyphrases if phrase.brand],
        "keyphrases": [phrase.text for phrase in record.keyphrases],
        "categories": [category.name for category in record.categories or ()],
        "category": best.name if best else "none" if record.categories == [] else None,
        "category_code": best and best.code,
        "category_score": best and best.score,
        "tagged_at": record.tagged_at or None,
    }
    return [made[name] if name in made else getattr(record, name) for name in columns]


def write_records(records: Iterable[Record], output: TableOutput) -> int:
    if output.format == "jsonl":
        return output.write_objects(records)
    columns = _COLUMNS.split(",")
    return output.write(columns, (_values(record, columns) for record in records))


class _Tags:
    """Our columns for each of a list's inputs."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._by_site = DiskMap[tuple[str | None, str, str | None, list[object]]]()
        self.unmatched = 0
        columns, has_categories = _JOINED.split(","), False
        for record in records:
            fetched, values = record.fetched_at or "", _values(record, columns)
            seen = (record.tagged_at or fetched) if record.keyphrases or record.status == "parked" else None
            self._by_site.add(site_key(record.input or ""), (record.input, fetched, seen, values))
            has_categories |= bool(record.categories)
        self._kept = [n for n, name in enumerate(columns) if has_categories or name != "categories"]

    def names(self, theirs: Iterable[str]) -> list[str]:
        taken = {name.casefold() for name in theirs}
        names = [_JOINED.split(",")[place] for place in self._kept]
        while taken.intersection(names):
            names = [f"sitetags_{name}" if name in taken else name for name in names]
        return names

    def of(self, input: str) -> list[object]:
        """The newest of its own spelling, or else of the one that last had tags or was parked."""
        spellings = self._by_site.get(site_key(input)) if input else []
        if not spellings:
            self.unmatched += bool(input)
            return [None] * len(self._kept)
        ranks = [
            (2, fetched) if spelling == input else (0, fetched) if seen is None else (1, seen)
            for spelling, fetched, seen, _ in spellings
        ]
        values = spellings[ranks.index(max(ranks))][-1]
        return [values[place] for place in self._kept]


def write_joined(records: Iterable[Record], domains: DomainList, output: TableOutput) -> int:
    """The list's own rows, with our columns added. The list's `notes` tell of rows that have no record."""
    tags = _Tags(records)
    book = domains.tables[0][0].book
    if output.format == "xlsx" and book and book.is_xlsx and all(table.book is book for table, _ in domains.tables):
        count = _write_into_workbook(tags, domains, output)
    else:
        columns, rows = Columns(domains), Spool[tuple[str, list[str]]]()
        for row in domains.rows():
            rows.append((row.input, columns.arrange(row)))
        names = columns.names
        joined = ([*cells, *[""] * (len(names) - len(cells)), *tags.of(input)] for input, cells in rows)
        count = output.write(names + tags.names(names), joined, users_own=len(names))
    if tags.unmatched:
        domains.notes.append(f"{tags.unmatched:,} row(s) of the list have no record, so their status is empty.")
    return count


def _write_into_workbook(tags: _Tags, domains: DomainList, output: TableOutput) -> int:
    from extraction.tables.xlsx.writing import NewColumns, write_widened

    inputs = [Spool[tuple[int, str]]() for _ in domains.tables]
    widths = [len(layout.header) for _, layout in domains.tables]
    for row in domains.rows():
        inputs[row.table].append((cast(SheetRow, row.cells).number, row.input))
        widths[row.table] = max(widths[row.table], len(row.cells))
    names = tags.names(name for _, layout in domains.tables for name in layout.header)
    sheets = {}
    for (table, layout), width, numbered in zip(domains.tables, widths, inputs, strict=True):
        rows: Iterator[tuple[int, Sequence[object]]] = ((number, tags.of(input)) for number, input in numbered)
        header = cast(SheetRow, table.sample[layout.first_row - 1]).number if layout.header else None
        if header:
            rows = chain([(header, names)], rows)
        else:
            domains.notes.append(f"With no header in {table.name}, its new columns are {', '.join(names)}.")
        sheets[table.part] = NewColumns(width, names, header, rows)
    assert table.book
    try:
        with output.open() as file:
            write_widened(file, table.book, sheets, output.mark)
    except (*DAMAGE, SyntaxError, TypeError) as error:  # In a part that only the copying reads.
        raise SitetagsError(f"The workbook is damaged ({error}); save it again, or join to CSV.") from None
    return sum(map(len, inputs))
