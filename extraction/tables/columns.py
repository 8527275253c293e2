"""Which row of a table is its header, and which columns hold the sites and the emails."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from statistics import mode

from extraction.errors import SitetagsError
from extraction.identity import has_known_ending, host_of, is_platform, is_real_site, is_site, site_key
from extraction.tables.cells import (
    Cells,
    Link,
    SheetRow,
    has_email,
    input_of,
    is_placeholder,
    text_of,
    trim,
    work_domain,
)

SAMPLE_ROWS = 1000

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+s?(?![a-z])")
_DOMAIN_WORD = re.compile(
    r"(web|internet)?(domain|domaine|dominio|url|uri|site|sitio|sito|seite|host|hostname|homepage|link|fqdn|origin|web"
    r"|www|input|internet)s?"
)
_IN_OTHER_SCRIPTS = re.compile(
    r"(?i)(веб-?)?сайт|домен|网[站址]|網[站址]|官网|域名|ウェブサイト|ホームページ|홈페이지|웹사이트"
)
_OTHER_WORDS = {"name", "names", "address", "company", "root", "home", "page", "list", "of", "target", "customer"}
_OTHER_WORDS |= {"account", "organization", "organisation", "business", "primary"}
_EMAIL_HEADING = re.compile(r"(?i)[^@]{,30}(\be?[-_ ]?mail|email|correo|courriel)[^@]{,30}")
_STAFF_HEADING = re.compile(r"(?i)owner|\brep\b|assign|created|modified|manager|agent|sales|betreu|zuständig|responsa")
_FIELD_PATH = re.compile(r"(?i)(account|company|organi[sz]ation|customer)\.(website|domain|url)")  # Looks like a site.
_OURS = re.compile("input,(?:domain,url|name,outcome|change,old)")  # Lookalikes, a report's download, or a diff.
_PICTURE = re.compile(r"(?i)/.*\.(png|jpe?g|svg|gif|webp|ico)$")
_REMARK = re.compile(r"\s#.*")
_BARE_ADDRESS = re.compile(r"[\d.]+|[\da-fA-F:\[\]]+")


@dataclass(frozen=True)
class Layout:
    header: Cells  # Empty if the table has none.
    column: int
    first_row: int
    spares: tuple[int, ...] = ()  # The columns of sites, then of emails, that stand in for a missing site.
    is_plain: bool = True  # A list of one column, which may hold comments.
    width: int = 0  # Of the header, or of most rows.

    def is_data(self, row: Cells) -> bool:
        return any(map(trim, row)) and not (self.is_plain and _is_comment(row))

    def input(self, row: Cells) -> str:
        """Empty if the row names nothing, as when joined files repeat the header."""
        text = cell_at(row, self.column)
        if self.header and text == self.header[self.column] and _filled(row) == _filled(self.header):
            return ""
        if shift := self.shift(row):
            return cell_at(row, self.column + shift)
        return input_of(text, *(cell_at(row, column) for column in self.spares))

    def shift(self, row: Cells) -> int:
        """How far right bare commas, as in "Acme, Inc.", have pushed the site."""
        if not 0 < self.width < len(row) or isinstance(row, SheetRow):
            return 0
        cells = [cell_at(row, self.column + shift) for shift in range(len(row) - self.width + 1)]
        for shift, text in enumerate(cells):
            # Within the table's width, a profile or the neighbour of an empty cell may well be another column's.
            is_past_the_table = self.column + shift >= self.width
            if is_real_site(text) and (is_past_the_table or (cells[0] and not is_platform(host_of(text)))):
                return shift
        return 0


def cell_at(row: Cells, column: int) -> str:
    text = text_of(row[column]) if column < len(row) else ""
    return trim(_REMARK.sub("", text)) if len(row) == 1 and "#" in text else text


def names_site(cell: str) -> bool:
    return is_site(cell_at([cell], 0))


def names_domains(cell: str) -> bool:
    """Whether the cell reads like the heading of a domain column."""
    if _IN_OTHER_SCRIPTS.fullmatch(cell):
        return True
    words = {word.lower() for word in _WORDS.findall(cell[:200])} - _OTHER_WORDS
    return bool(words) and all(map(_DOMAIN_WORD.fullmatch, words)) and not re.search(r"[.@\d]|://", cell)


def names_emails(cell: str) -> bool:
    return bool(_EMAIL_HEADING.fullmatch(cell)) and "." not in cell


def is_datum(cell: str) -> bool:
    """Whether the cell is a site or an email, which no header holds."""
    return bool(cell) and (names_site(cell) or has_email(text_of(cell)))


def _filled(row: Cells) -> Cells:
    return [text for cell in row if (text := trim(cell))]


def _is_comment(row: Cells) -> bool:
    return bool(row) and trim(row[0]).startswith("#")


def is_title(row: Cells) -> bool:
    """Of a row above the header."""
    return bool(_filled(row)) and not _is_comment(row)


def find_layout(name: str, rows: list[Cells], wanted: str | None) -> Layout | None:
    """The layout, judged by the first rows; None if no column holds sites or emails, or none is the `wanted` one."""
    written = rows
    if rows and len(rows[0]) > 1 and any(map(_FIELD_PATH.fullmatch, rows[0])):
        rows, wanted = [[cell.replace(".", " ") for cell in rows[0]], *rows[1:]], wanted and wanted.replace(".", " ")
    if not (columns := _find_columns(name, rows) if wanted is None else _named_column(rows, wanted)):
        return None
    column, *copies = columns
    header = _find_header(rows, column, wanted)
    if header is None:
        names = []
        comments = (
            _is_comment(row) and (row[0].startswith("# ") or not is_datum(cell_at(row, column))) for row in rows
        )
        first = next((number for number, is_comment in enumerate(comments) if not is_comment), len(rows))
    else:
        names, first = [trim(cell) for cell in written[header]], header + 1
    is_plain = not column and len(_filled(names)) < 2 and all(len(_filled(r)) < 2 or _is_comment(r) for r in rows)
    width = len(names) or _usual_width(rows[first:])
    return Layout(names, column, first, (*copies, *_email_columns(names, rows[first:], column)), is_plain, width)


def _usual_width(rows: list[Cells]) -> int:
    return mode([len(row) for row in rows if row] or [0])


def _find_header(rows: list[Cells], column: int, wanted: str | None) -> int | None:
    data = (n for n, row in enumerate(rows) if is_datum(cell_at(row, column)) and not row[0].startswith("# "))
    above = dict(enumerate(rows[: next(data, len(rows))]))
    above = {n: row for n, row in above.items() if len(_filled(row)) < 2 or not any(map(is_datum, row))}
    filled = {number: len(_filled(row)) for number, row in above.items()}
    cells = {number: cell_at(row, column) for number, row in above.items()}
    likely = [number for number, cell in cells.items() if wanted and cell.casefold() == trim(wanted).casefold()]
    likely = likely or [number for number, cell in cells.items() if names_domains(cell) or names_emails(cell)]
    if likely:
        return max(likely, key=lambda number: (filled[number], not _is_comment(rows[number])))
    # With an unknown name, a row is a header only if it can't be a first row of data with a bad cell.
    possible = [
        number
        for number, row in above.items()
        if filled[number] > 1
        and re.fullmatch(r"[^\W\d][^.@]*", cell_at(row, column))
        and not is_placeholder(cell_at(row, column))
        and not cell_at(row, 0).startswith("# ")
        and not cell_at(row, 0).isdecimal()
    ]
    return max(possible, key=filled.__getitem__, default=None)


def _named_column(rows: list[Cells], wanted: str) -> list[int]:
    wanted = trim(wanted).casefold()
    if wanted.isdecimal():
        return [int(wanted) - 1] if 0 < int(wanted) <= max(map(len, rows), default=0) else []
    by_width = sorted(rows, key=lambda row: -sum(map(bool, row)))  # A title may have the same word.
    return [n for row in by_width for n, cell in enumerate(row) if trim(cell).casefold() == wanted][:1]


def _by_column(rows: list[Cells], is_wanted: Callable[[str], object]) -> dict[int, dict[int, str]]:
    """The wanted cells, by column and row."""
    found: dict[int, dict[int, str]] = {}
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            if cell and is_wanted(cell):
                found.setdefault(column, {})[number] = cell
    return found


def _find_columns(name: str, rows: list[Cells]) -> list[int]:
    """The column of sites, and then any that only repeat it."""
    with_data = [number for number, row in enumerate(rows) if any(map(is_datum, row))]
    wide = next((number for number, row in enumerate(rows[:20]) if len(_filled(row)) > 1), 0)
    # A title above the header may hold an address too.
    start = min([n for n in with_data if n > wide or wide in with_data] or with_data or [len(rows)])
    top = [row for row in rows[: min(start, 20)] if not any(map(is_datum, row))]
    headed = set(_by_column(top, names_domains))
    body = [row for row in rows[start:] if not row or not row[0].startswith("# ")] or rows[start:]
    sites, filled = _by_column(body, names_site), _by_column(body, trim)
    emails = _email_columns(max(top, key=len, default=[]), body, None)
    if len(sites) + len(emails) > 1:  # A user name such as "j.mueller" has the form of a domain, but not the ending.
        real = {n: cells for n, cells in sites.items() if n in headed or _have_known_endings(list(cells.values()))}
        sites = real if real or emails else sites
    choices = [n for n in sites if 2 * len(sites[n]) > len(filled[n]) or n in headed]
    # A column of websites may be blank for long, while one of profiles is full.
    choices += [n for n in headed if n not in filled and not headed.intersection(choices)]
    is_whole, is_one_blank = len(rows) < SAMPLE_ROWS // 2, any(n not in sites for n in choices)
    width = max(map(len, top)) if headed else _usual_width(body)
    lesser: list[Callable[[int, list[str]], bool]] = [
        lambda n, cells: n not in headed and _are_profiles(cells, on_any_host=is_one_blank),
        lambda n, cells: bool(cells) and all(map(_PICTURE.search, cells)),
        lambda n, cells: not cells and is_whole,
        lambda n, cells: n not in headed and n >= width,  # Stray commas have pushed them there.
        lambda n, cells: any(cell_at(row, n + 1).endswith("offsite") for row in top),  # Our own `url`, of an export.
        lambda n, cells: n > 0 and any(_OURS.match(",".join(row[:3])) for row in top),
        lambda n, cells: bool(cells) and all(_BARE_ADDRESS.fullmatch(trim(cell)) for cell in cells),
        lambda n, cells: n not in headed and all(isinstance(cell, Link) and not is_site(cell) for cell in cells),
    ]
    for is_lesser in lesser:
        choices = [n for n in choices if not is_lesser(n, list(sites.get(n, {}).values()))] or choices
    if not choices:
        choices = list(headed.intersection(filled) if emails else ()) or list(emails[:1] or sites or headed)
    return _agreeing(name, rows, {n: sites.get(n, {}) for n in sorted(choices)})


def _have_known_endings(cells: list[str]) -> bool:
    return 2 * sum("/" in text or has_known_ending(host_of(text)) for text in map(text_of, cells)) > len(cells)


def _are_profiles(cells: list[str], on_any_host: bool) -> bool:
    hosts = Counter(host_of(text_of(cell)) for cell in cells)
    shared = sum(count for host, count in hosts.items() if is_platform(host) or (on_any_host and count > 10))
    return 2 * shared > len(cells)


def _agreeing(name: str, rows: list[Cells], sites: dict[int, dict[int, str]]) -> list[int]:
    """The columns, fullest first, if they name the same site wherever two are filled."""
    columns = sorted(sites, key=lambda n: -len(sites[n]))
    for other in columns[1:]:
        pairs = [(sites[columns[0]][row], cell) for row, cell in sites[other].items() if row in sites[columns[0]]]
        if (sites[columns[0]] and not pairs) or any(site_key(text_of(a)) != site_key(text_of(b)) for a, b in pairs):
            labels = " and ".join(_label(rows, column) for column in list(sites)[:8])
            raise SitetagsError(f"In {name}, the domains could be in columns {labels}; choose one with --column.")
    return columns


def _email_columns(header: Cells, rows: list[Cells], site_column: int | None) -> tuple[int, ...]:
    """Those of the rows' own contacts. A column of the user's colleagues would give every row the user's site."""
    addresses, filled = _by_column(rows, lambda cell: has_email(text_of(cell))), _by_column(rows, trim)
    headed = {n for n, cell in enumerate(header) if names_emails(cell) and (n in addresses or n not in filled)}
    found = []
    bare = {n: sum(" " not in trim(c) or "<" in c for c in cells.values()) for n, cells in addresses.items()}
    for column in sorted((headed | {n for n in bare if 2 * bare[n] > len(filled[n])}) - {site_column}):
        domains = {n: own for n, cell in addresses.get(column, {}).items() if (own := work_domain(text_of(cell)))}
        counts = Counter(domains.values())
        is_staffs = len(counts) < 3 and _STAFF_HEADING.search(cell_at(header, column))
        is_one_firm = max(counts.values(), default=0) >= max(5, 0.8 * len(domains))
        has_rival = len(addresses) > 1 or site_column is not None
        if not (is_staffs or (is_one_firm and has_rival) or _serve_many_sites(domains, rows, site_column)):
            found.append(column)
    return tuple(found)


def _serve_many_sites(domains: dict[int, str], rows: list[Cells], site_column: int | None) -> bool:
    """Whether most of these rows' email domains stand beside three sites or more, as colleagues' do."""
    sites = {} if site_column is None else {n: host_of(cell_at(rows[n], site_column)) for n in domains}
    beside = Counter(domain for domain, _ in {(domains[n], site) for n, site in sites.items() if site})
    return 2 * sum(beside[domain] >= 3 for domain in domains.values()) > len(domains)


def _label(rows: list[Cells], column: int) -> str:
    header = _find_header(rows, column, None)
    return str(column + 1) if header is None else repr(cell_at(rows[header], column))
