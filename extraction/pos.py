"""The built-in part-of-speech tagger: a small network over a window of words, run on a whole page at once."""

from typing import Any
from zlib import crc32

import numpy as np
import regex

from extraction.arrays import MODELS, Floats, Hashes, Tensors, find, shipped

# Universal Dependencies tags, with proper nouns counted as nouns.
TAGS = ("NOUN", "ADJ", "VERB", "ADV", "NUM", "ADP", "AUX", "CCONJ",
        "DET", "INTJ", "PART", "PRON", "PUNCT", "SCONJ", "SYM", "X")  # fmt: skip
_SHAPES = regex.compile(r"(\p{Lu}+)|(\p{L}[\p{Ll}\p{Lo}\p{M}]*)|(\d+)")


def _shape(word: str) -> str:
    if word.isalpha():
        return "a" if word.islower() else "Aa" if word[1:].islower() else "A"
    return _SHAPES.sub(lambda run: " Aa0"[run.lastindex or 0], word[:12])


def clues(word: str, lowered: str) -> list[int]:
    """Hashes of what tells a word's part of speech, even if the word is new."""
    last_part = lowered.rpartition("-")[2].removesuffix("'s")
    spellings = (
        f"w{lowered} l{last_part} 1{lowered[-1:]} 2{lowered[-2:]} 3{lowered[-3:]} 4{lowered[-4:]} p{lowered[:3]}"
    )
    return [*map(crc32, f"{spellings} s{last_part[:5]} S{_shape(word)}".encode().split(b" "))]


def tag_scores(weights: dict[str, Any], vectors: Any) -> Any:
    """Tag scores from word vectors, as NumPy arrays or, in training, torch tensors. Two rows are lost at each end."""
    for layer in ("near", "far"):
        left, own, right = weights[layer]
        mixed = vectors[:-2] @ left + vectors[1:-1] @ own + vectors[2:] @ right + weights[f"{layer}_bias"]
        vectors = mixed.clip(min=0)
    return vectors @ weights["tags"] + weights["tags_bias"]


def has_tagger(code: str) -> bool:
    return (MODELS / f"pos-{code}.safetensors").exists()


class PosTagger:
    def __init__(self, weights: Tensors) -> None:
        self._weights = weights
        self._vectors = weights["vectors"].astype(np.float32)  # Whole numbers still, so that sums are exact.
        self.width: int = weights["vectors"].shape[1]

    @classmethod
    def of(cls, code: str) -> "PosTagger":
        return cls(shipped(f"pos-{code}"))

    def word_vectors(self, word_clues: Hashes) -> Floats:
        rows = find(self._weights["clues"], word_clues)
        vectors: Floats = self._vectors.take(rows.T, axis=0).sum(axis=0) * self._weights["scale"]
        return vectors

    def chances(self, vectors: Floats) -> Floats:
        """Each token's chance of each of TAGS."""
        padded = np.zeros((len(vectors) + 4, self.width), np.float32)
        padded[2:-2] = vectors
        odds: Floats = np.exp(tag_scores(self._weights, padded).clip(-40, 40))
        return odds / (odds @ np.ones((len(TAGS), 1), np.float32))
