"""An excerpt's words to the model's tokens."""

from functools import lru_cache
from itertools import chain

import numpy as np

from extraction.encoder.model import Model, Sequence
from extraction.item import Excerpt

_CACHED_WORDS = 50_000
_MOST_PIECES = 5  # Of one word, so that junk can't make a sequence long.
_LAST_POSITION = 511


class Pieces:
    def __init__(self, model: Model) -> None:
        self._ids, (self._opening, self._closing) = model.ids, model.special_tokens
        self._space = model.tokenizer.token_to_id("▁")
        self._of = lru_cache(_CACHED_WORDS)(self._split)

    def _split(self, word: str) -> list[int]:
        """The bare space that SentencePiece puts before a comma or a Chinese word is not worth a token."""
        return [piece for piece in self._ids(word[:50]) if piece != self._space][:_MOST_PIECES]

    def sequence(self, excerpt: Excerpt) -> Sequence:
        pieces = list(map(self._of, excerpt.words))
        ids = [*self._opening, *chain.from_iterable(pieces), *self._closing]
        sizes = np.array([len(self._opening), *map(len, pieces), len(self._closing)])
        edges, owners = sizes.cumsum(), np.arange(-1, len(pieces) + 1).repeat(sizes).clip(0, len(pieces) - 1)
        # A jump in position tells the model where text was left out, and costs no token.
        positions = (np.arange(len(ids)) + 2 * excerpt.gaps[owners]).clip(max=_LAST_POSITION)
        spans = np.concatenate([[[0, len(ids)]], edges[excerpt.spans]])
        return Sequence(np.array([ids, excerpt.types[owners], positions]), spans)
