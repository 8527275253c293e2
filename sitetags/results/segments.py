"""`--categories auto[:N]`: a list's own segments, by k-means, each named by the keyphrases that set it apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import faiss
import numpy as np
from msgspec.structs import replace

from extraction.arrays import Floats, Ints, shipped
from extraction.categories.categories import nearness
from extraction.categories.vectors import WIDTH
from extraction.errors import SitetagsError
from extraction.record import Category, Record
from extraction.similarity import unit
from sitetags.results.embedding import Categoriser, SiteEmbedder
from sitetags.results.similar.index import KnownVectors
from sitetags.results.similar.indexed import BATCH_RECORDS, IndexedRecords

MOST_SEGMENTS = 200
_COUNTS_TRIED = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30)
_LEAST_SITES_A_SEGMENT = 5
_SITES_TO_FIT, _SITES_TO_TRY = 20_000, 3000
_CLEAR_LEAD = 0.03
_PHRASES_TRIED, _NAMING_PHRASES = 100, 3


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
            raise SitetagsError(f"{records.path} has {len(sites)} tagged sites: too few for {count or 'any'} segments.")
        sites = sites[sites["input"].argsort()[:_SITES_TO_FIT]]  # By hash, so the file's order plays no part.
        space = shipped("sites")
        self._whitening, self._landmarks = space["whitening"], space["landmarks"].astype(np.float32)
        vectors = index.vectors.reconstruct_batch(sites["slot"])
        topics = self._topics(vectors)
        self._mean = topics.mean(axis=0)  # What all of this list has in common parts none of it.
        points = unit(topics - self._mean)
        axes = np.linalg.eigh(points.T @ points).eigenvectors[:, ::-1]
        count = min(count or _best_count(points[:_SITES_TO_TRY], axes), len(set(map(bytes, vectors))))
        centres = _centres(points, axes, count, tries=20)
        used, segments = np.unique((points @ centres.T).argmax(axis=1), return_inverse=True)
        self._centres, self._names = centres[used], list[str]()
        self._typical = unit(np.eye(len(used), dtype=np.float32)[segments].T @ topics)
        for own, phrases in enumerate(_phrases(records.read(sites["offset"].tolist()), segments)):
            meanings = self._topics(records.sites.queries(list(phrases)))
            name = _name(phrases, unit(meanings - self._mean) @ points[segments == own].T)
            self._names.append(name if name and name not in self._names else f"{name or 'Segment'} {own + 1}")
        self._known, self._embed = KnownVectors(index), records.sites.vectors
        self.digest = repr((self._names, self._centres.tolist()))

    def __call__(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records in order, each with its segment in the place of any categories that it had."""
        source = iter(records)
        while batch := list(islice(source, BATCH_RECORDS)):
            vectors = [vector for _, vector in self._known.of(batch, self._embed)]
            topics = iter(self._topics(np.reshape([own for own in vectors if own is not None], (-1, WIDTH))))
            for record, vector in zip(batch, vectors, strict=True):
                yield replace(record, categories=None if vector is None else [self._segment(next(topics))])

    def _topics(self, vectors: Floats) -> Floats:
        return nearness(unit(vectors @ self._whitening), self._landmarks)

    def _segment(self, topic: Floats) -> Category:
        best = (self._centres @ (topic - self._mean)).argmax()
        return Category(self._names[best], round(max(float(self._typical[best] @ topic), 0.0), 2))


AnyCategoriser = Categoriser | Segments


def _centres(points: Floats, axes: Floats, count: int, tries: int) -> Floats:
    """By k-means along the main axes. In all of them, a site of a short list stays wherever it starts."""
    main = axes[:, :count]
    kmeans = faiss.Kmeans(count, count, niter=20, nredo=tries, spherical=True, seed=0, min_points_per_centroid=1)
    kmeans.train(unit(points @ main))
    return unit(np.asarray(kmeans.centroids) @ main.T)


def _best_count(points: Floats, axes: Floats) -> int:
    """The number with the best mean silhouette. In a list of all trades none stands out, and its length decides."""

    def silhouette(count: int) -> float:
        own = np.eye(count, dtype=np.float32)[(points @ _centres(points, axes, count, tries=5).T).argmax(axis=1)]
        others = own.sum(axis=0) - own
        distances = 1 - (points @ (points.T @ own) - own) / np.maximum(others, 1)
        inside, outside = (distances * own).sum(axis=1), (distances + 9 * own).min(axis=1)
        return float(np.mean((outside - inside) / np.maximum(inside, outside).clip(1e-6)))

    usual = min(max(round(len(points) ** 0.5), 2), 20, len(points))
    counts = [count for count in _COUNTS_TRIED if count * _LEAST_SITES_A_SEGMENT <= len(points)]
    return max([usual, *counts], key=lambda count: silhouette(count) + _CLEAR_LEAD * (count == usual))


def _phrases(records: list[Record], segments: Ints) -> Iterator[dict[str, float]]:
    """Each segment's telling keyphrases: how many of its sites have one, times their share of all that do."""
    counts: list[Counter[str]] = [Counter() for _ in range(segments.max() + 1)]
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record, segment in zip(records, segments.tolist(), strict=True):
        for phrase in (own.text for own in record.keyphrases if not own.brand):
            counts[segment][phrase.lower()] += 1
            spellings[phrase.lower()][phrase] += 1
    for own in counts:
        telling = Counter({phrase: count**2 / spellings[phrase].total() for phrase, count in own.items()})
        yield {spellings[phrase].most_common(1)[0][0]: sites for phrase, sites in telling.most_common(_PHRASES_TRIED)}


def _name(phrases: dict[str, float], likeness: Floats) -> str:
    """From each phrase's likeness to each of the segment's sites. A later one leans to the sites left out so far."""
    # Phrases may share no word. Its start is enough, or "health care" would stand beside "healthcare".
    words = [{word[:5].rstrip("s") for word in re.split(r"[ -]", phrase.lower())} for phrase in phrases]
    chosen, covered, weights = list[str](), np.zeros(likeness.shape[1]), np.array([*phrases.values()]) ** 0.25
    while weights.any() and len(chosen) < _NAMING_PHRASES:
        best = (weights * (likeness - covered / 2).clip(1e-3).sum(axis=1)).argmax()
        chosen.append(list(phrases)[best])
        covered = np.maximum(covered, likeness[best])
        weights *= [own.isdisjoint(words[best]) for own in words]
    return ", ".join(chosen)
