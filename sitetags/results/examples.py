"""A table of sites and their categories, and the categories learned from it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from crawler.domain_list import DomainList
from extraction.categories.categories import Categories
from extraction.categories.labels import MAX_NAME_LENGTH, Label
from extraction.categories.learning import allowing_for_outsiders, from_texts, learn
from extraction.categories.vectors import sketch, stored_vector
from extraction.errors import SitetagsError
from extraction.identity import host_of, is_platform, site_key
from extraction.record import Record
from extraction.tables.cells import Cells, is_placeholder
from extraction.tables.columns import Layout, cell_at
from extraction.tables.reading import Table
from sitetags.results.embedding import SiteEmbedder, sample_of

MAX_CATEGORIES = 1000
_HEADING = re.compile(r"(?i)[ck]at[eé]gor|industr|label|topic|segment|se[ct]t(or|eur)|vertical|class|branche|категор")
_VAGUE_HEADING = re.compile(r"(?i)\b(type|group|tag)\b")


class Example(NamedTuple):
    input: str
    category: str


class Lesson(NamedTuple):
    categories: Categories
    lost: list[str]  # The examples that the records lack, or have no tags for.
    answers: list[str]  # The category of each of the others,
    by_names: list[str]  # what the names alone make of it,
    held_out: list[str]  # and what the other examples do.
    outside: float  # The share of the records' other sites that seem to be of no category.


def read_examples(sites: DomainList, column: str | None, labels: list[Label]) -> tuple[dict[str, Example], list[Label]]:
    """The examples by site, and the labels with any that only the examples name. Spelling makes no new category."""
    columns = [_category_column(table, layout, column, sites.notes) for table, layout in sites.tables]
    known = {_spelling(label.name): label for label in labels}
    examples: dict[str, Example] = {}
    blank, disputed = 0, set()
    for row in sites.rows():
        name = " ".join(_category_cell(row.cells, columns[row.table], sites.tables[row.table][1]).split())
        is_blank = is_placeholder(name) and _spelling(name) not in known
        name = "" if is_blank else known.setdefault(_spelling(name), Label(name, "")).name
        if not (name and row.input):
            blank += 1
        elif examples.setdefault(site_key(row.input), Example(row.input, name)).category != name:
            disputed.add(site_key(row.input))
    if blank:
        sites.notes.append(f"Passed over {blank:,} row(s) without a site or without a category.")
    if disputed:
        sites.notes.append(f"{len(disputed):,} site(s) have several categories; each keeps its first.")
    if not 2 <= len(known) <= MAX_CATEGORIES:
        raise SitetagsError(
            f"The examples have {len(known):,} categories, and `learn` takes 2 to {MAX_CATEGORIES:,}. "
            + f"{blank:,} row(s) have no site, or only a placeholder such as N/A or -. " * bool(blank)
            + ('Add some sites as "Other".' if len(known) < 2 else "Is --category-column the right one?")
        )
    return examples, list(known.values())


def _category_cell(cells: Cells, column: int, layout: Layout) -> str:
    """Where bare commas have shifted the site, the cells between it and the first can't be told apart."""
    shift = layout.shift(cells) if column else 0
    return "" if shift and column < layout.column else cell_at(cells, column + shift)[:MAX_NAME_LENGTH]


def _spelling(name: str) -> str:
    return normalize("NFKC", name).casefold().rstrip(".")


def _category_column(table: Table, layout: Layout, wanted: str | None, notes: list[str]) -> int:
    rows = table.sample[layout.first_row :]
    width = max(map(len, [layout.header, *rows]))
    others = [own for own in range(width) if own != layout.column and any(cell_at(row, own) for row in rows)]
    if wanted:
        found = [own for own in others if wanted.casefold() in (cell_at(layout.header, own).casefold(), str(own + 1))]
    else:
        found = others
        for heading in (_VAGUE_HEADING, _HEADING):
            found = [own for own in others if heading.search(cell_at(layout.header, own))] or found
    if not others:
        raise SitetagsError(f"{table.name} needs a column of categories beside its sites.")
    if len(found) != 1:
        choices = ", ".join(cell_at(layout.header, own) or str(own + 1) for own in found or others)
        raise SitetagsError(f"Say which column of {table.name} has the categories, with --category-column: {choices}.")
    if not wanted and len(others) > 1:
        notes.append(f"The categories are from {layout.header[found[0]]!r}; --category-column names another column.")
    return found[0]


def _records_of(examples: dict[str, Example], records: Iterable[Record]) -> tuple[dict[str, Record], list[Record]]:
    """Each example's tagged record, and a sample of the others.

    It is the example's own or, failing that, one that led to it. A page may stand for its site.
    """
    homes = {key: site_key(host) for key in examples if not is_platform(host := host_of(key))}
    own, led, wanted = dict[str, Record](), dict[str, Record](), {*examples, *homes.values()}

    def others() -> Iterator[Record]:
        for record in records:
            keys = [site_key(name) if name else "" for name in (record.input, record.url)]
            for found, key in zip((own, led), keys, strict=True):
                if key in wanted and (sketch(record) or stored_vector(record) is not None):
                    found[key] = record
            if wanted.isdisjoint(keys):
                yield record

    sample = sample_of(others())
    found = led | own
    return {key: found[home] for key, home in homes.items() if home in found} | found, sample


def teach(examples: dict[str, Example], labels: list[Label], records: Iterable[Record], sites: SiteEmbedder) -> Lesson:
    found, sample = _records_of(examples, records)
    used = [key for key in examples if key in found]
    answers = [examples[key].category for key in used]
    if len(set(answers)) < 2:
        raise SitetagsError(
            f"The records have tags for {len(used):,} of the {len(examples):,} example sites, and not for two "
            "categories; crawl the examples first."
        )
    vectors = np.array(list(sites.vectors(found[key] for key in used)))
    start, names = from_texts(dict(own.texts() for own in labels), sites.embedder()), [own.name for own in labels]
    rows = {name: row for row, name in enumerate(names)}
    categories, held_out = learn(start, vectors, np.array([rows[name] for name in answers]))
    others = np.array(list(sites.vectors(sample)))
    categories = allowing_for_outsiders(categories, held_out, others)
    outside = 1 - float(categories.fit(categories.logits(others)).mean()) if sample else 0
    named, learned = ([names[row] for row in logits.argmax(axis=1)] for logits in (start.logits(vectors), held_out))
    lost = [own.input for key, own in examples.items() if key not in found]
    return Lesson(categories, lost, answers, named, learned, outside)
