"""Domain lists as people have them, streamed."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self

from extraction.errors import SitetagsError
from extraction.files.keyset import KeySet
from extraction.options import Options, number, option
from extraction.tables.cells import Cells
from extraction.tables.columns import Layout, find_layout, is_title
from extraction.tables.reading import Table, find_run_on_delimiter, find_site_delimiter, open_tables


@dataclass(frozen=True, kw_only=True)
class ListOptions(Options):
    """the list"""

    column: str | None = option(None, str, "NAME", "the column of domains, by name or number, if two could be it")
    limit: int | None = option(None, number(int, 1), "N", "take only the first N distinct inputs")


class Row(NamedTuple):
    input: str  # Empty if the row has no domain.
    cells: Cells
    table: int  # Its place in the list's `tables`.


class DomainList:
    """A list, opened and checked. It can be read once, as distinct `inputs` or as `rows`.

    `notes` holds a sentence for the user about each thing passed over, and is complete once the list is read.
    """

    def __init__(self, source: str | Path, options: ListOptions | None = None) -> None:
        self._options = options or ListOptions()
        self.notes: list[str] = []
        with ExitStack() as closing:
            self.tables = self._lay_out(open_tables(source, closing, self._find_delimiter))
            self._closing = closing.pop_all()

    def _find_delimiter(self, lines: list[str]) -> str:
        return (None if self._options.column else find_run_on_delimiter(lines)) or find_site_delimiter(lines)

    def _lay_out(self, tables: list[Table]) -> list[tuple[Table, Layout]]:
        wanted = self._options.column
        lack = "no column of domains" if wanted is None else f"no column {wanted!r}"
        found = []
        for table in tables:
            layout = find_layout(table.name, table.sample, wanted)
            if not layout and not wanted and len(tables) == 1 and all(len(row) < 2 for row in table.sample):
                layout = Layout([], 0, 0)  # Each bad line gets its reason.
            if not layout:
                self.notes.append(f"Passed over {table.name}: it has {lack}.")
                continue
            found.append((table, layout))
            above = table.sample[: max(layout.first_row - 1, 0)]
            if titles := sum(map(is_title, above)):
                self.notes.append(f"Passed over {titles:,} row(s) above the header of {table.name}.")
        if not found:
            first = next((row for table in tables for row in table.sample if any(row)), [])
            where = tables[0].name if len(tables) == 1 else "The list"
            raise SitetagsError(
                f"{where} has {lack} (it begins {', '.join(first)[:200]!r}); name one with --column NAME or NUMBER."
            )
        return found

    def rows(self) -> Iterator[Row]:
        """Every row of data, in order."""
        for index, (table, layout) in enumerate(self.tables):
            for cells in chain(table.sample[layout.first_row :], table.rest):
                if layout.is_data(cells):
                    yield Row(layout.input(cells), cells, index)

    def inputs(self) -> Iterator[str]:
        """The distinct inputs, up to the limit."""
        return islice(self._distinct(), self._options.limit)

    def _distinct(self) -> Iterator[str]:
        seen = KeySet()
        empty = 0
        row = None
        for row in self.rows():
            if not row.input:
                empty += 1
            elif seen.add(row.input):
                yield row.input
        if row is None:
            self.notes.append("The list is empty.")
        if empty:
            self.notes.append(f"Passed over {empty:,} row(s) with an empty domain cell and no work email.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()
