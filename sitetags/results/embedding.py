"""Site vectors and categories for records that are already written."""

import heapq
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, tee
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from extraction.arrays import Floats, shipped, text_hash
from extraction.categories.choice import load_categories
from extraction.categories.learning import suited
from extraction.categories.vectors import WIDTH, embed, load_embedder, site_vectors, sketch, stored_vector
from extraction.encoder.embedder import Embedder
from extraction.files.reading import open_input
from extraction.record import Record
from extraction.runtime.cores import usable_cores
from extraction.runtime.parallel import ordered_map
from extraction.similarity import unit
from pipelines.store.records import scan

_BATCH_RECORDS = 128
_SAMPLE = 1000
_MAX_THREADS = 8  # The model runs outside Python's lock, but what surrounds it doesn't.


class SiteEmbedder:
    """Loads the model when it is first needed, and runs it on several threads."""

    def __init__(self, device: str = "auto") -> None:
        self._device = device
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()

    def embedder(self) -> Embedder:
        with self._loading:
            self._embedder = self._embedder or load_embedder(self._device)
        return self._embedder

    def queries(self, texts: list[str]) -> Floats:
        """Vectors for free text, to compare with `centred` sites."""
        return unit(embed(self.embedder(), texts) - shipped("sites")["label_mean"])

    def vectors(self, records: Iterable[Record | Floats]) -> Iterator[Floats | None]:
        """In order. A vector that is known already, alone or in its record, is passed on."""
        threads, source = min(usable_cores(), _MAX_THREADS), iter(records)
        batches = iter(lambda: list(islice(source, _BATCH_RECORDS)), [])
        with ThreadPoolExecutor(threads) as pool:
            yield from chain.from_iterable(ordered_map(lambda own: pool.submit(self._embed, own), batches, threads))

    def _embed(self, batch: list[Record | Floats]) -> list[Floats | None]:
        known = [stored_vector(item) if isinstance(item, Record) else item for item in batch]
        pairs = zip(batch, known, strict=True)
        sketches = [sketch(item) if isinstance(item, Record) and vector is None else None for item, vector in pairs]
        if not any(sketches):
            return known
        made = site_vectors(self.embedder(), sketches)
        return [old if new is None else new for old, new in zip(known, made, strict=True)]


def sample_of(records: Iterable[Record | None]) -> list[Record]:
    """Of those with tags. By hash, since a list may be sorted by trade."""
    tagged = (own for own in records if own and sketch(own))
    return heapq.nsmallest(_SAMPLE, tagged, key=lambda own: text_hash(own.input or ""))


class Categoriser:
    """Loads the categories at once, so that a fault is told before any work. Labels are suited to the `whole` list."""

    def __init__(self, choice: Path, whole: Path | None = None) -> None:
        self._sites, self._sampled = SiteEmbedder(), dict[str | None, Floats | None]()
        self._categories, self.digest = load_categories(choice, self._sites.embedder)
        if whole and self._categories.weights.shape[1] == WIDTH:  # Nothing was learned from examples.
            with open_input(whole) as file:
                sample = sample_of(own for _, own in scan(file, whole, may_be_torn=True))
            self._sampled = dict(zip(map(sketch, sample), self._sites.vectors(sample), strict=True))
            self._categories = suited(self._categories, np.array(list(self._sampled.values())))

    def __call__(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records in order, with these categories in the place of any that they had."""
        ours, theirs = tee(records)
        known = (own if (vector := self._sampled.get(sketch(own))) is None else vector for own in theirs)
        for record, vector in zip(ours, self._sites.vectors(known), strict=True):
            found = None if vector is None else self._categories.best(vector, record.language)
            yield replace(record, categories=found)
