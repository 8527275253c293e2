"""`--categories auto[:N]`: a list's own segments, by k-means, each named by the keyphrases that set it apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from math import log
from pathlib import Path

import faiss
import numpy as np
from msgspec.structs import replace

from extraction.arrays import Floats, Ints
from extraction.errors import SitetagsError
from extraction.record import Category, Record
from extraction.similarity import unit
from extraction.text.tokens import words_of
from sitetags.results.embedding import Categoriser, SiteEmbedder
from sitetags.results.similar.index import KnownVectors
from sitetags.results.similar.indexed import BATCH_RECORDS, IndexedRecords

MOST_SEGMENTS = 200
_COUNTS_TRIED = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30)
_LEAST_SITES_A_SEGMENT = 5
_SITES_TO_FIT, _SITES_TO_TRY = 20_000, 3000
_CLEAR_LEAD = 0.03
_SHARPNESS = 20
_NAMING_PHRASES = 3


def categoriser_for(choice: str, records: str) -> "AnyCategoriser":
    """What `--categories` names on a finished crawl."""
    path, auto = Path(choice).expanduser(), re.fullmatch(r"auto(?::(.*))?", choice.strip(), re.IGNORECASE)
    whole = Path(records).expanduser()
    if not auto or path.is_file():
        return Categoriser(path, whole if records != "-" and whole.is_file() else None)  # A pipe can be read only once.
    if auto[1] is not None and not (auto[1].isdecimal() and 2 <= int(auto[1]) <= MOST_SEGMENTS):
        raise SitetagsError(f"--categories auto:N takes a number of segments from 2 to {MOST_SEGMENTS}.")
    return Segments(IndexedRecords(whole, SiteEmbedder()), int(auto[1]) if auto[1] else None)


class Segments:
    def __init__(self, records: IndexedRecords, count: int | None) -> None:
        index = records.index
        sites = index.distinct(np.zeros(index.vectors.ntotal, np.float32))
        if len(sites) < (count or 1):
            raise SitetagsError(
                f"{records.path} has {len(sites):,} tagged site(s), too few for {count or 'any'} segments."
            )
        sites = sites[sites["input"].argsort()[:_SITES_TO_FIT]]  # By hash, so the file's order plays no part.
        vectors = index.vectors.reconstruct_batch(sites["slot"])
        self._mean = vectors.mean(axis=0)  # What all of this list has in common parts none of it.
        points = unit(vectors - self._mean)
        centres = _centres(points, count or _best_count(points[:_SITES_TO_TRY]), tries=5)
        used, segments = np.unique((points @ centres.T).argmax(axis=1), return_inverse=True)
        self._centres, self._names = centres[used], _names(records.read(sites["offset"].tolist()), segments)
        self._known, self._embed = KnownVectors(index), records.sites.vectors
        self.digest = repr((self._names, self._centres.tolist()))

    def __call__(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records in order, each with its segment in the place of any categories that it had."""
        source = iter(records)
        while batch := list(islice(source, BATCH_RECORDS)):
            for record, (_, vector) in zip(batch, self._known.of(batch, self._embed), strict=True):
                yield replace(record, categories=None if vector is None else [self._segment(vector)])

    def _segment(self, vector: Floats) -> Category:
        odds = np.exp(_SHARPNESS * (self._centres @ (vector - self._mean)))
        return Category(self._names[odds.argmax()], round(float(odds.max() / odds.sum()), 2))


AnyCategoriser = Categoriser | Segments


def _centres(points: Floats, count: int, tries: int) -> Floats:
    kmeans = faiss.Kmeans(
        points.shape[1], count, niter=20, nredo=tries, spherical=True, seed=0, min_points_per_centroid=1
    )
    kmeans.train(points)
    return np.asarray(kmeans.centroids)


def _best_count(points: Floats) -> int:
    """The number with the best mean silhouette. In a list of all trades none stands out, and its length decides."""

    def silhouette(count: int) -> float:
        own = np.eye(count, dtype=np.float32)[(points @ _centres(points, count, tries=3).T).argmax(axis=1)]
        others = own.sum(axis=0) - own
        distances = 1 - (points @ (points.T @ own) - own) / np.maximum(others, 1)
        inside, outside = (distances * own).sum(axis=1), (distances + 9 * own).min(axis=1)
        return float(np.mean((outside - inside) / np.maximum(inside, outside).clip(1e-6)))

    usual = min(max(round((len(points) / 2) ** 0.5), 2), 20, len(points))
    counts = [count for count in _COUNTS_TRIED if count * _LEAST_SITES_A_SEGMENT <= len(points)]
    return max([usual, *counts], key=lambda count: silhouette(count) + _CLEAR_LEAD * (count == usual))


def _names(records: list[Record], segments: Ints) -> list[str]:
    # How many sites have each phrase, as a set of stems, and each stem.
    counts: list[Counter[frozenset[str] | str]] = [Counter() for _ in range(segments.max() + 1)]
    spellings: defaultdict[frozenset[str], Counter[str]] = defaultdict(Counter)
    for record, segment in zip(records, segments.tolist(), strict=True):
        phrases = {words_of(record.language).stems(own.text): own.text for own in record.keyphrases if not own.brand}
        counts[segment].update([*filter(None, phrases), *frozenset().union(*phrases)])
        for stems, phrase in phrases.items():
            spellings[stems][phrase] += 1
    everywhere = sum(counts, Counter[frozenset[str] | str]())
    names: list[str] = []
    for own, share in zip(counts, np.bincount(segments) / len(segments), strict=True):
        weights = {term: (count - 0.5) * log(count / everywhere[term] / share) for term, count in own.items()}
        name = ", ".join(spellings[stems].most_common(1)[0][0] for stems in _most_telling(weights))
        names.append(name if name and name not in names else f"{name or 'Segment'} {len(names) + 1}")
    return names


def _most_telling(weights: dict[frozenset[str] | str, float]) -> list[frozenset[str]]:
    """Phrases with no word in common. Words count too, since in a short list few phrases come twice."""
    phrases = [term for term in weights if isinstance(term, frozenset)]
    chosen: list[frozenset[str]] = []
    for stems in sorted(phrases, key=lambda own: -round(weights[own] + min(map(weights.__getitem__, own)) / 4, 6)):
        if len(chosen) < _NAMING_PHRASES and not any(_overlap(stems, other) for other in chosen):
            chosen.append(stems)
    return chosen


def _overlap(stems: frozenset[str], others: frozenset[str]) -> bool:
    """True also of "health care" and "healthcare"."""
    return any(stem[:5] == other[:5] for stem in stems for other in others)
