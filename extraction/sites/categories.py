"""The user's labels that lie nearest to a site vector."""

import re

import faiss
import numpy as np

from extraction.arrays import Floats
from extraction.encoder.embedder import Embedder
from extraction.record import Category
from extraction.similarity import unit
from extraction.sites.labels import Label
from extraction.sites.vectors import WIDTH, centred, direction

MOST = 3
LEAST_SCORE = 0.17

_NAME_WEIGHT = 0.7
_TERMS = 16
_CODE = re.compile(r"^[A-Z]{0,3}\d[\d.-]*(?:[\s:)–-]+|$)")  # As in "5411 Legal services", or "IAB19-3".
_TERM_END = re.compile(r"[,;]|\.\s")


def _texts(label: Label) -> tuple[list[str], list[str]]:
    """Ways to say the name, and the description's terms. Each is embedded apart, as a site's phrases are."""
    name = _CODE.sub("", label.name).replace("_", " ")
    terms = [term.strip() for term in _TERM_END.split(label.description) if term.strip()][:_TERMS]
    name = name or (label.description[:200] if terms else label.name)
    return [name, f"{name} industry"], terms


class Categories:
    def __init__(self, labels: list[Label], embedder: Embedder) -> None:
        self._names = [label.name for label in labels]
        texts = [_texts(label) for label in labels]
        distinct = list({text: None for names, terms in texts for text in names + terms})
        known = dict(zip(distinct, unit(embedder.embed(distinct)), strict=True))
        vectors = np.array([direction([known[name] for name in names]) for names, _ in texts])
        for vector, (_, terms) in zip(vectors, texts, strict=True):
            if terms:
                vector[:] = _NAME_WEIGHT * vector + direction([known[term] for term in terms])
        self._index = faiss.IndexFlatIP(WIDTH)
        self._index.add(centred(unit(vectors)))

    def best(self, vector: Floats | None) -> list[Category]:
        if vector is None:
            return []
        scores, rows = self._index.search(centred(vector[None]), MOST)
        return [
            Category(self._names[row], round(float(score), 3))
            for score, row in zip(scores[0], rows[0], strict=True)
            if score >= LEAST_SCORE
        ]
