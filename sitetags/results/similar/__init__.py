"""Lookalikes: the sites nearest to each of some examples, or to a text."""

import logging
import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from extraction.arrays import Floats, Ints
from extraction.errors import SitetagsError
from extraction.identity import is_real_site, is_site
from extraction.record import Record
from extraction.similarity import unit
from extraction.text.tokens import words_of
from sitetags.results.similar.index import Row
from sitetags.results.similar.indexed import IndexedRecords

logger = logging.getLogger("sitetags")

SITES_AN_EXAMPLE = 10


class Neighbour(NamedTuple):
    input: str | None
    domain: str | None
    url: str | None
    score: float
    matched: str | None  # The example that it is most like, or the text.
    name: str | None
    title: str | None
    shared: list[str]
    keyphrases: list[str]


class Similar(IndexedRecords):
    def search(
        self, terms: Sequence[str], count: int | None, listed: Sequence[str] = (), excluded: Sequence[str] = ()
    ) -> list[Neighbour]:
        """Best first. Each term is a site in the records, or words, which steer every example towards them.

        `listed` are further examples, of which those that can't be compared are passed over.
        """
        terms = [part for term in terms for part in _split(term.strip())]
        named = [term for term in terms if is_site(term) or " " not in term]
        found = self.index.find([*named, *listed])
        rows, text = self._examples(found, named, listed), " ".join(term for term in terms if term not in found).strip()
        examples = self.read([int(row["offset"]) for row in rows])
        queries = self._queries(rows, text)
        if not self.index.vectors.ntotal:
            raise SitetagsError(f"{self.path} has no tagged sites to compare.")
        scores, matches = self.index.nearest_of(queries)
        sites = self.index.distinct(scores, without=[*named, *listed, *excluded, *chain(*map(_split, excluded))])
        chosen = _in_turns(sites["slot"], matches, count or SITES_AN_EXAMPLE * len(queries))
        return [
            _neighbour(record, float(scores[slot]), examples[matches[slot]] if examples else None, text)
            for slot, record in zip(sites["slot"][chosen], self.read(sites["offset"][chosen].tolist()), strict=True)
        ]

    def _examples(self, found: dict[str, Row], terms: list[str], listed: Sequence[str]) -> list[Row]:
        for term in terms:
            if term in found and found[term]["slot"] < 0:
                [record] = self.read([int(found[term]["offset"])])
                why = "it has no keyphrases" if record.status == "ok" else f"its status is {record.status}"
                raise SitetagsError(f"There is nothing to compare for {record.input}: {why}.")
            if term not in found and term.lower().endswith((".csv", ".tsv", ".txt", ".xlsx")):
                raise SitetagsError(f"{term} looks like a file; to use its sites, give --examples {term}.")
            if term not in found and is_real_site(term):
                raise SitetagsError(
                    f"{self.path} has no record of {term}; crawl it into that file, or describe it in words."
                )
        usable = {name: row for name, row in found.items() if row["slot"] >= 0}
        if lost := [name for name in listed if name not in usable]:
            shown = ", ".join(lost[:5]) + ", …" * (len(lost) > 5)
            if not usable:
                raise SitetagsError(f"{self.path} has tags for none of the examples ({shown}); crawl them into it.")
            logger.warning("Passed over %s example(s) without tags in %s: %s", f"{len(lost):,}", self.path, shown)
        return list({int(row["url"] or row["input"]): row for row in usable.values()}.values())

    def _queries(self, rows: list[Row], text: str) -> Floats:
        if (text or not rows) and not any(map(str.isalnum, text)):
            raise SitetagsError("Describe the sites in words, or name one that is in the records.")
        if not rows:
            return self.sites.queries([text])
        vectors = self.index.vectors.reconstruct_batch([row["slot"] for row in rows])
        return unit(vectors + self.sites.queries([text]) if text else vectors)


def _split(term: str) -> list[str]:
    """One argument may hold several sites."""
    parts = re.findall(r"[^\s,;]+", term)
    return parts if parts and all(map(is_site, parts)) else [term]


def _in_turns(slots: Ints, matches: Ints, count: int) -> Ints:
    """Places among `slots`, which are best first: each example's best, then each one's second, up to `count`."""
    by_example = matches[slots].argsort(kind="stable")
    owners = matches[slots[by_example]]
    turns = np.empty(len(slots), int)
    turns[by_example] = np.arange(len(slots)) - owners.searchsorted(owners)
    return np.sort(turns.argsort(kind="stable")[:count])


def _neighbour(record: Record, score: float, example: Record | None, text: str) -> Neighbour:
    words, phrases = words_of(record.language), [phrase.text for phrase in record.keyphrases]
    theirs = {words.stems(phrase.text) for phrase in example.keyphrases} if example else set()
    asked = words.stems(" ".join(word for word in text.lower().split() if not words.language.is_stop_word(word)))
    shared = [phrase for phrase in phrases if (own := words.stems(phrase)) in theirs or own & asked]
    matched = example.input if example else text
    return Neighbour(
        record.input, record.domain, record.url, round(min(score, 1), 3), matched, record.name, record.title,
        shared, phrases,
    )  # fmt: skip
