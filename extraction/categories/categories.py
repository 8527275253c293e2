"""A set of categories: a softmax over features of the site's vector, times the chance that any of them fits."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from extraction.arrays import Floats, Ints
from extraction.categories.vectors import RECIPE
from extraction.errors import SitetagsError
from extraction.files.writing import FileKind
from extraction.record import Category
from extraction.similarity import unit

FORMAT = 1
CATEGORIES = FileKind("a file of learned categories", rb'(?s).{8}\{"__metadata__":\{"sitetags categories":')

_KEY, _ARRAYS = "sitetags categories", ("mean", "whitening", "landmarks", "weights", "biases", "bar")
_MOST = 3
_WEAK = 0.25  # A second or third guess must be this likely.
_LEAST_FIT = 0.1  # With less chance that any category fits, not even the best is given.


class Entry(NamedTuple):
    name: str
    code: str | None = None


Lineage = tuple[Entry, ...]  # A category alone, or a parent and its child.


class _Header(msgspec.Struct):
    format: int
    vector_model: str
    lineages: list[Lineage] = []
    trust: float = 1


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def nearness(directions: Floats, landmarks: Floats) -> Floats:
    """How near each site is to each landmark. It keeps what a site is about, and loses most of its own wording."""
    near = np.exp(4 * directions @ landmarks.T)
    return unit(near - near.mean(axis=1, keepdims=True))


@dataclass(frozen=True)
class Categories:
    """It holds all that it needs, so a saved one gives the same answers whatever weights we ship later."""

    lineages: list[Lineage]
    mean: Floats
    whitening: Floats
    landmarks: Floats  # The centres of groups of like sites.
    weights: Floats  # A row for each lineage. Without examples, it has no columns for the landmarks.
    biases: Floats
    bar: Floats  # How large all the logits together must be for a site to fit any category, and how steep that bar is.
    level: int | None = None  # Give only parents (1) or only children (2).
    trust: float = 1  # A factor on the scores of sites that are not in English, if the set is less often right there.

    def features(self, vectors: Floats) -> Floats:
        """Each site's direction, and then its nearness to each landmark, which lets a category have several homes."""
        directions = unit((vectors - self.mean) @ self.whitening)
        return np.hstack([directions, nearness(directions, self.landmarks)])

    def logits(self, vectors: Floats) -> Floats:
        return self.features(vectors)[:, : self.weights.shape[1]] @ self.weights.T + self.biases

    def fit(self, logits: Floats) -> Floats:
        """For each site, the chance that any category fits."""
        height, steepness = self.bar.tolist()
        return np.asarray((1 + np.tanh(steepness * (np.logaddexp.reduce(logits, axis=-1) - height) / 2)) / 2)

    def best(self, vector: Floats, language: str | None) -> list[Category]:
        """The likeliest categories, best first. Without a `level`, each parent brings its likeliest child."""
        logits = self.logits(vector[None])[0]
        if (fit := self.fit(logits)) < _LEAST_FIT:
            return []
        chances, lineages = (1 if language in (None, "en") else self.trust) * fit * softmax(logits), self.lineages
        if self.level == 2:
            return _scored([(child, chances[row]) for row in _likely(chances) for child in lineages[row][1:]])
        found, totals = [], np.bincount(self.parents, chances).astype(np.float32)
        for rank, parent in enumerate(_likely(totals)):
            row = int(np.argmax(chances * (self.parents == parent)))
            found.append((lineages[row][0], totals[parent]))
            if not self.level and (rank == 0 or chances[row] >= _WEAK):
                found += [(child, chances[row]) for child in lineages[row][1:]]
        return _scored(found)

    @cached_property
    def parents(self) -> Ints:
        """For each lineage, a number that it shares with those of the same parent."""
        numbers: dict[Entry, int] = {}
        return np.array([numbers.setdefault(lineage[0], len(numbers)) for lineage in self.lineages])

    def to_bytes(self) -> bytes:
        header = msgspec.json.encode(_Header(FORMAT, RECIPE, self.lineages, self.trust)).decode()
        return save({name: getattr(self, name).astype(np.float16, "C") for name in _ARRAYS}, {_KEY: header})

    @classmethod
    def load(cls, path: Path, level: int | None = None) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                header = msgspec.json.decode(file.metadata()[_KEY], type=_Header)
                if (header.format, header.vector_model) != (FORMAT, RECIPE):
                    raise SitetagsError(f"{path} is from another version of sitetags; run `sitetags learn` again.")
                arrays = {name: file.get_tensor(name).astype(np.float32) for name in _ARRAYS}
                return cls(header.lineages, level=level, trust=header.trust, **arrays)
        except (SafetensorError, msgspec.MsgspecError):
            raise SitetagsError(f"{path} is damaged or packed; unpack it, or run `sitetags learn` again.") from None


def _likely(chances: Floats) -> list[int]:
    first, *others = np.argsort(-chances)[:_MOST].tolist()
    return [first, *(row for row in others if chances[row] >= _WEAK)]


def _scored(found: list[tuple[Entry, float]]) -> list[Category]:
    return [
        Category(name, round(float(chance), 3), code) for (name, code), chance in sorted(found, key=lambda p: -p[1])
    ]
