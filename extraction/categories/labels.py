"""The file of `--categories`: one label a line, or a table of name and description."""

import csv
import re
from collections import Counter
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from extraction.categories.categories import Entry, Lineage
from extraction.errors import SitetagsError
from extraction.identity import is_real_site
from extraction.tables.cells import input_of
from extraction.tables.reading import read_rows

MAX_LABELS = 20_000
MAX_NAME_LENGTH = 300

_DESCRIPTION_LENGTH = 600
_HEADER_ROWS, _EXAMPLE_ROWS = 10, 200
_LINE_START = 2000
_TERMS = 16
_TERM_END = re.compile(r"[,;，、；。]|\.\s")
_CODE = re.compile(
    r"^[A-Z]{0,3}\d[\d.-]*(?:(?<=\d\d\.\d\d)[A-Z])?(?:[\s:)–-]+|$)"
)  # As in "5411 Legal services", or "IAB19-3".
_DELIMITER = re.compile(r"([\t;|,])( ?)")
_QUOTED = re.compile(r'"[^"]*(?:"|$)')
_KIND = r"(?:category|industry|label|topic|segment|sector|vertical|naics|sic|nace)"
_SCHEME = rf"(?:(?:\d{{4}} )?{_KIND}(?: us)?[ _])?"
_HEADINGS = {  # Each part's likelier headings come first.
    "name": [
        rf"{_SCHEME}(?:name|title)|labels?|[ck]at[eé]gor(?:y|ies?|[ií]a)|industr(?:y|ies)|topics?",
        r"nom|nome|nombre|naam|nazwa|bezeichnung|название|名称|категория|类别|分类|カテゴリー?",
        r"(?:segment|sector|vertical)s?|branche|secteur|settore|отрасль|行业|業種",
        r"[\w ]+ category|tier ?1|secteur d.activité|libellé|wirtschaftszweig|actividad|наименование|업종",
    ],
    "description": [
        rf"{_SCHEME}(?:desc(?:ri\w+)?|beschreibung|definition|keywords)|omschrijving|opis|описание|描述|説明",
        rf"examples|sub[ _-]?{_KIND}|mots-clés|exemples|beispiele|설명|tier ?2",
    ],
    "code": [rf"{_SCHEME}code|naics|sic|nace|\w+[ -]code|code \w+|c[oó]digo|codice|kod|код"],
}


class Label(NamedTuple):
    name: str
    description: str
    code: str = ""  # From a column of its own. The name begins with it.

    def texts(self) -> tuple[Lineage, list[str]]:
        """The name without any code, and then the description's terms."""
        name = (
            _CODE.sub("", self.name.removeprefix(self.code).lstrip()).replace("_", " ") or self.description or self.name
        )
        return (Entry(self.name),), [name, *filter(str.strip, _TERM_END.split(self.description))][: _TERMS + 1]


def read_labels(path: Path) -> list[Label]:
    rows = list(islice(read_rows(path, partial(_find_delimiter, path)), MAX_LABELS + _HEADER_ROWS + 1))
    if _holds_examples(rows[:_EXAMPLE_ROWS]):
        raise SitetagsError(
            f"{path} has a column of sites. To learn from them, run `sitetags learn RECORDS {path} -o my.categories` "
            "and give --categories my.categories; otherwise remove that column."
        )
    labels = _labels(rows)
    if not labels:
        raise SitetagsError(f"{path} holds no categories.")
    if len(labels) > MAX_LABELS or len(rows) > MAX_LABELS + _HEADER_ROWS:
        raise SitetagsError(f"{path} holds too many categories; the most is {MAX_LABELS:,}.")
    for label in labels:
        if len(label.name) > MAX_NAME_LENGTH:
            raise SitetagsError(f'The category "{label.name[:40]}…" in {path} is over {MAX_NAME_LENGTH} characters.')
        if not any(map(str.isalpha, label.name + label.description)):
            raise SitetagsError(f'The category "{label.name}" in {path} needs a name or a description in words.')
    return labels


def _holds_examples(rows: list[list[str]]) -> bool:
    """Whether a column's filled cells are mostly sites or emails."""
    rows = [re.split("[,;]", row[0]) if len(row) == 1 else row for row in rows]
    cells = [(place, input_of(cell.strip())) for row in rows for place, cell in enumerate(row) if cell]
    sites = Counter(place for place, cell in cells if is_real_site(cell))
    return any(2 * sites[place] >= max(count, 3) for place, count in Counter(place for place, _ in cells).items())


def _columns(row: list[str]) -> dict[str, int]:
    """Where a header row puts each part of a label; empty for any other row."""
    cells = [cell.strip().lower() for cell in row]
    places = {
        part: [place for heading in headings for place, cell in enumerate(cells) if re.fullmatch(heading, cell)]
        for part, headings in _HEADINGS.items()
    }
    found = {part: own[0] for part, own in places.items() if own}
    return found if len(found) > 1 or all(len(cell.split()) <= 2 for cell in cells) else {}


def _find_delimiter(path: Path, lines: list[str]) -> str:
    """A comma divides columns only in what is plainly a table, since names such as "Arts, crafts" hold commas too."""
    lines = [line[:_LINE_START] for line in lines if line.strip() and not line.startswith("# ")]
    firsts = [found for line in lines if (found := _DELIMITER.search(_QUOTED.sub("", line)))]
    if not firsts:
        return ""
    tabbed = 2 * sum("\t" in line for line in lines) > len(lines)
    delimiter = "\t" if tabbed else Counter(found[1] for found in firsts).most_common(1)[0][0]
    tight = sum(found[1] == delimiter and not found[2] for found in firsts)
    headed = any(len(row) > 1 and _columns(row) for row in csv.reader(lines[:_HEADER_ROWS], delimiter=delimiter))
    named = {".csv", ".tsv"} & set(map(str.lower, path.suffixes)) and (tight or len(firsts) == len(lines))
    return delimiter if headed or named or delimiter == "\t" or 2 * tight > len(lines) else ""


def _find_header(rows: list[list[str]]) -> int | None:
    """Only titles, which are narrower, stand above it. So a label such as "Industry" is not taken for one."""
    widths = [sum(map(bool, row)) for row in rows[:_HEADER_ROWS]]
    headings = [len(_columns(row)) for row in rows[:_HEADER_ROWS]]
    found = (n for n, count in enumerate(headings) if count > 1 or (count and widths[n] > max(widths[:n], default=0)))
    return max(found, key=headings.__getitem__, default=None)


def _labels(rows: list[list[str]]) -> list[Label]:
    header = _find_header(rows)
    columns = {} if header is None else _columns(rows[header])
    if header is not None and "name" not in columns:
        unknown = [place for place, cell in enumerate(rows[header]) if cell and place not in columns.values()]
        columns["name"] = [*unknown, columns.get("code", 0)][0]
    descriptions: dict[tuple[str, str], dict[str, None]] = {}  # A label may have a row for each subcategory.
    for row in rows if header is None else rows[header + 1 :]:
        if header is None:
            row = row[next(place for place, cell in enumerate(row) if cell) :]
            cells = {"name": row[0], "description": ", ".join(filter(None, row[1:]))}
        else:
            cells = {part: "".join(row[place : place + 1]) for part, place in columns.items()}
            if columns.get("description") == len(rows[header]) - 1:  # Typed by hand, its commas have no quotes.
                cells["description"] = ", ".join(filter(None, row[columns["description"] :]))
        if cells["name"] and not (header is not None and row == rows[header]):
            name = " ".join(dict.fromkeys([code := cells.get("code", ""), cells["name"]])).strip()
            descriptions.setdefault((name, code), {}).setdefault(cells.get("description", ""))
    return [
        Label(name, ", ".join(filter(None, own))[:_DESCRIPTION_LENGTH], code)
        for (name, code), own in descriptions.items()
    ]
