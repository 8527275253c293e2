"""How anchors are spelled and hashed. Stored indexes depend on all of it, so it is apart from the tagger's tokens."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from extraction.arrays import Ints

Keys = NDArray[np.uint64]

MAX_ANCHOR_WORDS = 7
_MIXER = 0x9E3779B97F4A7C15
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Each character counts as a word.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # Accents and vowel signs.
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]++|[{_MARKS}])++|[^\s\-‐‑–]")


def anchor_words(text: str) -> list[str]:
    """Lower-case words and punctuation marks. Hyphens are spaces."""
    return _WORD.findall(text.lower().replace("’", "'"))


def key(text: str) -> int:
    """Wide enough that no two of Wikipedia's words or titles are likely to share one."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")


def keys(texts: Iterable[str]) -> Keys:
    return np.fromiter(map(key, texts), np.uint64)


def phrase_key(word_keys: Iterable[int]) -> int:
    mixed = 0
    for word in word_keys:
        mixed = (mixed * _MIXER + word) & 0xFFFFFFFFFFFFFFFF
    return mixed


def span_keys(words: Keys) -> Iterator[Keys]:
    """The `phrase_key` of the span at each start: for spans of one word, then of two, and so on."""
    spans = words
    for length in range(1, MAX_ANCHOR_WORDS + 1):
        yield spans
        spans = spans[:-1] * np.uint64(_MIXER) + words[length:]


def rows_in(table: Keys, wanted: Keys) -> Ints:
    """Each key's row in a sorted table, or -1."""
    if not len(table):
        return np.full(len(wanted), -1)
    rows = table.searchsorted(wanted).clip(max=len(table) - 1)
    return np.where(table[rows] == wanted, rows, -1)
