"""Texts, and phrases in their context, to vectors."""

import threading
from collections import OrderedDict
from itertools import accumulate, chain, pairwise
from typing import Self

import numpy as np

from extraction.arrays import Floats
from extraction.encoder import load_encoder
from extraction.encoder.model import Model, Sequence
from extraction.encoder.pieces import Pieces
from extraction.errors import SitetagsError
from extraction.item import Excerpt

_CACHED_PHRASES = 50_000


class Embedder:
    """Threads may share one."""

    def __init__(self, model: Model, device: str = "cpu") -> None:
        self.model, self.encoder = model, load_encoder(model, device)
        self._opening, self._closing = model.special_tokens
        self._pieces = Pieces(model)
        self._phrases: OrderedDict[str, Floats] = OrderedDict()
        self._phrases_lock = threading.Lock()

    @classmethod
    def load(cls, name: str, device: str, adapter: str | None = None) -> Self:
        """From a folder or a hub name. A model that doesn't work is told at once."""
        try:
            embedder = cls(Model.fetch(name, adapter), device)
            embedder.embed(["A trial"])
        except SitetagsError:
            raise
        except Exception as error:
            raise SitetagsError(f"Can't use the model {name}: {error!r:.200}.") from error
        return embedder

    def embed(self, texts: list[str]) -> Floats:
        """One vector a text, not normalised. A long text is the mean of its windows, weighted by their lengths."""
        windows = [self._windows(self.model.ids(text)) for text in texts]
        pooled = self.encoder.pool(list(chain.from_iterable(windows)))
        vectors = []
        for own, (start, end) in zip(windows, pairwise(accumulate(map(len, windows), initial=0)), strict=True):
            weights = [window.length for window in own]
            vectors.append(pooled[start][0] if len(own) == 1 else np.average(pooled[start:end], 0, weights)[0])
        return np.array(vectors, np.float32)

    def embed_phrases(self, phrases: list[str]) -> Floats:
        """As `embed`, but remembering the phrases last used, since sites share so many."""
        normaliser = self.model.tokenizer.normalizer
        keys = list(map(normaliser.normalize_str, phrases)) if normaliser else phrases
        with self._phrases_lock:
            known = {key: self._phrases[key] for key in keys if key in self._phrases}
        new = {key: phrase for key, phrase in zip(keys, phrases, strict=True) if key not in known}
        known.update(zip(new, map(np.copy, self.embed(list(new.values()))), strict=True))
        with self._phrases_lock:
            for key, vector in known.items():
                self._phrases[key] = vector
                self._phrases.move_to_end(key)
            while len(self._phrases) > _CACHED_PHRASES:
                self._phrases.popitem(last=False)
        return np.array([known[key] for key in keys], np.float32)

    def embed_excerpts(self, excerpts: list[Excerpt]) -> list[Floats]:
        """For each, the vector of the whole, and then those of its spans."""
        return self.encoder.pool(list(map(self._pieces.sequence, excerpts)))

    def _windows(self, ids: list[int]) -> list[Sequence]:
        windows, size = [], self.model.max_tokens - len(self._opening) - len(self._closing)
        for start in range(0, max(len(ids), 1), size):
            window = [*self._opening, *ids[start : start + size], *self._closing]
            tokens = np.array([window, [0] * len(window), range(len(window))])
            windows.append(Sequence(tokens, np.array([[0, 1 if self.model.pools_first_token else len(window)]])))
        return windows
