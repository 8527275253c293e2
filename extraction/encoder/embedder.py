"""Texts to vectors."""

from collections import OrderedDict
from itertools import accumulate, pairwise

import numpy as np

from extraction.arrays import Floats
from extraction.encoder.model import Encoder, Model, Sequence

_CACHED_PHRASES = 50_000


class Embedder:
    def __init__(self, model: Model, encoder: Encoder) -> None:
        self._tokenizer = model.tokenizer()
        self._encoder = encoder
        self._first_only = model.pools_first_token
        marked = self._tokenizer.encode("a")
        opening = marked.special_tokens_mask.index(0)
        self._opening, self._closing = marked.ids[:opening], marked.ids[opening + marked.special_tokens_mask.count(0) :]
        self._window = model.max_tokens - len(self._opening) - len(self._closing)
        self._phrases: OrderedDict[str, Floats] = OrderedDict()

    def embed(self, texts: list[str]) -> Floats:
        """One vector a text, not normalised. A long text is the mean of its windows, weighted by their lengths."""
        windows = [self._windows(self._tokenizer.encode(text, add_special_tokens=False).ids) for text in texts]
        pooled = self._encoder.pool([window for own in windows for window in own])
        vectors = []
        for own, (start, end) in zip(windows, pairwise(accumulate(map(len, windows), initial=0)), strict=True):
            weights = [window.length for window in own]
            vectors.append(pooled[start][0] if len(own) == 1 else np.average(pooled[start:end], 0, weights)[0])
        return np.array(vectors, np.float32)

    def embed_phrases(self, phrases: list[str]) -> Floats:
        """As `embed`, but remembering the phrases last used, since sites share so many."""
        normalise = self._tokenizer.normalizer.normalize_str if self._tokenizer.normalizer else str
        keys = [normalise(phrase) for phrase in phrases]
        new = {key: phrase for key, phrase in zip(keys, phrases, strict=True) if key not in self._phrases}
        self._phrases.update(zip(new, map(np.copy, self.embed(list(new.values()))), strict=True))
        for key in keys:
            self._phrases.move_to_end(key)
        vectors = np.array([self._phrases[key] for key in keys], np.float32)
        while len(self._phrases) > _CACHED_PHRASES:
            self._phrases.popitem(last=False)
        return vectors

    def _windows(self, ids: list[int]) -> list[Sequence]:
        windows = []
        for start in range(0, max(len(ids), 1), self._window):
            window = [*self._opening, *ids[start : start + self._window], *self._closing]
            tokens = np.array([window, [0] * len(window), range(len(window))])
            windows.append(Sequence(tokens, np.array([[0, 1 if self._first_only else len(window)]])))
        return windows
