"""What follows from a record alone: the site's vector, and its categories."""

from functools import cache

from extraction.categories.choice import load_categories
from extraction.categories.vectors import DECIMALS, RECIPE, load_embedder, site_vectors, sketch
from extraction.options import TagOptions
from extraction.record import Record


class Categoriser:
    """Gives tagged records what `--categories` and `--vectors` ask for, whatever `--method` and `--model` are."""

    def __init__(self, options: TagOptions) -> None:
        embedder = cache(lambda: load_embedder(options.device))
        self._categories, self.digest = None, "[]"
        if options.categories:
            self._categories, self.digest = load_categories(options.categories, embedder)
        self._embedder, self._keeps_vectors = embedder(), options.vectors

    def place(self, records: list[Record]) -> None:
        for record, vector in zip(records, site_vectors(self._embedder, list(map(sketch, records))), strict=True):
            if self._categories:
                record.categories = None if vector is None else self._categories.best(vector, record.language)
            if self._keeps_vectors and vector is not None:
                record.vector, record.vector_model = vector.astype(float).round(DECIMALS).tolist(), RECIPE
