"""A dump to a concept index. The dump is read once; memory holds the finished tables, and the disk all the rest."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from extraction.arrays import Ints
from extraction.concepts.anchors import Keys, rows_in, span_keys
from extraction.concepts.dump import Dump, Wiki, WikiPage, pages_of
from extraction.concepts.index import KEPT_INLINKS, Header, places_in_runs, write_index
from extraction.concepts.sorter import BUCKETS, Sorter
from extraction.concepts.wikitext import NO_ANCHOR, NO_SOURCE, Links, Pages, Prose, parse
from extraction.errors import SitetagsError
from extraction.files.scratch import Spool
from extraction.runtime.batching import take_batch
from extraction.runtime.parallel import ordered_map, process_pool

Arrays = dict[str, NDArray[Any]]
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]  # Wraps a stage's steps, given its name and their number.

_BATCH_CHARACTERS = 3_000_000
_MAX_REDIRECTS = 4
_KEPT_SENSES = 10
_MIN_COMMONNESS = 0.02  # TagMe's τ.


def build_index(
    parts: Iterator[Dump], output: IO[bytes], scratch: Path, workers: int, progress: Progress
) -> dict[str, int]:
    """Write the index, and return how many articles, redirects, concepts and anchors it has."""
    links, prose = Spool[Links](scratch), Spool[Prose](scratch)
    first = next(parts)
    pages = _read(first.wiki, pages_of(first, parts), links, prose, workers)
    concepts = _Concepts(pages, links)
    senses, inlinks = Sorter(Spool(scratch), 1 << 64), Sorter(Spool(scratch), len(concepts.keys))
    tables = _follow_links(progress(links, "Following links", len(links)), concepts, senses, inlinks)
    links.close()
    tables |= _anchor_tables(progress(senses.counted(), "Sorting anchors", BUCKETS))
    tables |= _inlink_tables(progress(inlinks.counted(), "Sorting in-links", BUCKETS), len(concepts.keys))
    if not len(tables["inlinks"]) or not len(tables["anchors"]):
        raise SitetagsError("The dump's articles have no links; use a Wikipedia content export or pages-articles dump.")
    counts = _count_in_text(progress(prose, "Counting anchors", len(prose)), tables["anchors"], workers)
    tables["text_counts"] = np.maximum(counts, tables["link_counts"])
    write_index(output, Header(first.wiki.language, first.wiki.article_url, len(pages.articles)), tables)
    sizes = map(len, (pages.articles, pages.redirects, concepts.keys, tables["anchors"]))
    return dict(zip(("articles", "redirects", "concepts", "anchors"), sizes, strict=True))


def _read(wiki: Wiki, source: Iterator[WikiPage], links: Spool[Links], prose: Spool[Prose], workers: int) -> Pages:
    pages = []
    batches = iter(lambda: take_batch(source, lambda page: len(page.text) + 100, _BATCH_CHARACTERS), [])
    try:
        with process_pool(workers) as pool:
            for parsed in ordered_map(lambda batch: pool.submit(parse, batch, wiki), batches, workers + 1):
                pages.append(parsed[0])
                links.append(parsed[1])
                prose.append(parsed[2])
    except BrokenExecutor:
        raise SitetagsError("A worker process was killed, perhaps for memory; try fewer --workers.") from None
    if not any(len(batch.articles) for batch in pages):
        raise SitetagsError("The dump has no articles; use a Wikipedia content export or pages-articles dump.")
    return Pages(*map(np.concatenate, zip(*pages, strict=True)))


class _Concepts:
    """The titles that are concepts, numbered in the order of their keys."""

    def __init__(self, pages: Pages, links: Spool[Links]) -> None:
        self._redirected, self._targets = np.ascontiguousarray(pages.redirects[pages.redirects[:, 0].argsort()].T)
        self.keys = np.unique(pages.articles)
        sample = [links[number].rows for number in range(0, len(links), len(links) // 20 + 1)]
        targets = np.concatenate([rows[rows[:, 0] != NO_SOURCE, 2] for rows in sample])
        # In a whole dump, a target without a page is an article that nobody has written. In a part of one, where
        # most targets have none, it is an article that lies in another part.
        if (self.numbers(targets) < 0).sum() > 0.6 * len(targets):
            self.keys = np.setdiff1d(
                self._all_targets(links), np.concatenate([pages.disambiguations, self._redirected])
            )

    def _all_targets(self, links: Spool[Links]) -> Keys:
        found = [self.keys]
        for batch in links:
            found.append(batch.title_keys)
            if sum(map(len, found)) > 2 * len(found[0]):
                found = [np.unique(np.concatenate(found), return_counts=True)[0]]
        return np.concatenate(found)

    def numbers(self, titles: Keys) -> Ints:
        """The concept that each title leads to, or -1."""
        titles, inverse = np.unique(titles, return_inverse=True)
        for _ in range(_MAX_REDIRECTS):
            rows = rows_in(self._redirected, titles)
            titles[rows >= 0] = self._targets[rows[rows >= 0]]
        return rows_in(self.keys, titles)[inverse]


def _follow_links(batches: Iterable[Links], concepts: _Concepts, senses: Sorter, inlinks: Sorter) -> Arrays:
    """Hand each link to the sorters, and gather the concepts' titles."""
    titles, title_starts = bytearray(b"\n"), np.zeros(len(concepts.keys), np.uint32)
    for batch in batches:
        sources, anchors, targets = batch.rows.T
        source, target = rows_in(concepts.keys, sources), concepts.numbers(targets)
        senses.add(np.column_stack([anchors, target.astype(np.uint64)])[(target >= 0) & (anchors != NO_ANCHOR)])
        inlinks.add(np.column_stack([target, source])[(target >= 0) & (source >= 0)].astype(np.uint64))
        numbers = rows_in(concepts.keys, batch.title_keys)
        for row in np.flatnonzero((numbers >= 0) & (title_starts[numbers] == 0)).tolist():
            title_starts[numbers[row]] = len(titles)
            titles += batch.titles[row].encode() + b"\n"
    return {"titles": np.frombuffer(titles, np.uint8), "title_starts": title_starts}


def _starts(sizes: Ints) -> Ints:
    return np.concatenate([[0], sizes.cumsum()]).astype(np.uint32)


def _anchor_tables(parts: Iterable[tuple[Keys, Keys, Keys]]) -> Arrays:
    found = []
    for anchor, concept, count in parts:
        order = np.lexsort([~count, anchor])
        concept, count = concept[order].astype(np.uint32), count[order].astype(np.uint32)
        anchors, row, sizes = np.unique(anchor, return_inverse=True, return_counts=True)
        totals = np.bincount(row, count).astype(np.uint32)
        places = places_in_runs(sizes)
        kept = (places == 0) | ((places < _KEPT_SENSES) & (count >= _MIN_COMMONNESS * totals[row]))
        found.append((anchors, totals, np.bincount(row[kept]).astype(np.uint8), concept[kept], count[kept]))
    names = ("anchors", "link_counts", "sense_starts", "senses", "sense_counts")
    tables = dict(zip(names, map(np.concatenate, zip(*found, strict=True)), strict=True))
    return tables | {"sense_starts": _starts(tables["sense_starts"])}


def _inlink_tables(parts: Iterable[tuple[Keys, Keys, Keys]], concepts: int) -> Arrays:
    counts, inlinks = np.zeros(concepts, np.uint32), []
    for target, source, _ in parts:
        targets, sizes = np.unique(target, return_counts=True)
        counts[targets] = sizes
        inlinks.append(source[places_in_runs(sizes) < KEPT_INLINKS].astype(np.uint32))
    starts = _starts(np.minimum(counts, KEPT_INLINKS))
    return {"inlink_counts": counts, "inlink_starts": starts, "inlinks": np.concatenate(inlinks)}


def _count_in_text(batches: Iterable[Prose], anchors: Keys, workers: int) -> Ints:
    def count(prose: Prose) -> list[tuple[Ints, Ints]]:
        found: list[tuple[Ints, Ints]] = []
        for spans in span_keys(prose.vocabulary[prose.words]):
            distinct, counts = np.unique(spans, return_counts=True)
            rows = rows_in(anchors, distinct)
            found.append((rows[rows >= 0], counts[rows >= 0].astype(np.uint32)))
        return found

    totals = np.zeros(len(anchors), np.uint32)
    with ThreadPoolExecutor(workers) as pool:  # NumPy sorts and searches outside the interpreter's lock.
        for found in ordered_map(lambda prose: pool.submit(count, prose), batches, workers):
            for rows, counts in found:
                totals[rows] += counts
    return totals
