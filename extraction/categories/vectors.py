"""The site vector. Records, indexes and learned categories hold these, so a change of recipe needs a new RECIPE."""

import numpy as np
import regex

from extraction.arrays import Floats, shipped
from extraction.encoder.embedder import Embedder
from extraction.encoder.model import GRANITE, Sequence
from extraction.record import Record
from extraction.similarity import unit

RECIPE = "granite-107m-2"  # A record's `vector_model`. Release 0.1 wrote none, and its vectors lie in another space.
WIDTH = 384
DECIMALS = 4

_TOKENS = 48
_PHRASES = 10
_LETTERS = regex.compile(r"\p{L}+")


def load_embedder(device: str) -> Embedder:
    """Without the tagger's adapter, so that retraining that moves no site."""
    return Embedder.load(GRANITE, device)


def sketch(record: Record) -> str | None:
    """The text that stands for a site, or None if its record tells too little."""
    if record.status not in ("ok", "needs_browser") and not record.tagged_at:
        return None
    phrases = [phrase.text[:100] for phrase in record.keyphrases if not phrase.brand][:_PHRASES]
    title, description = (record.title or "")[:80], (record.description or "")[:300]
    if not (phrases or _LETTERS.search(description) or len(_LETTERS.findall(title)) > 2):
        return None
    # Run together without commas, the phrases sort sites worse.
    return ". ".join(filter(None, [", ".join(phrases), title, description]))


def embed(embedder: Embedder, texts: list[str]) -> Floats:
    """Unit vectors of the texts' first tokens, rounded as in a record so that a stored one gives the same results."""
    opening, closing = embedder.model.special_tokens
    sequences = []
    for text in texts:
        words = text.lower()  # Capitals cost tokens, and sort sites no better.
        ids = [*opening, *embedder.model.ids(words)[:_TOKENS], *closing]
        sequences.append(Sequence(np.array([ids, [0] * len(ids), range(len(ids))]), np.array([[0, 1]])))
    vectors = unit(np.reshape(embedder.encoder.pool(sequences), (-1, WIDTH)))
    return vectors.astype(float).round(DECIMALS).astype(np.float32)


def site_vectors(embedder: Embedder, sketches: list[str | None]) -> list[Floats | None]:
    made = iter(embed(embedder, [text for text in sketches if text]))
    return [next(made) if text else None for text in sketches]


def stored_vector(record: Record) -> Floats | None:
    is_ours = record.vector and record.vector_model == RECIPE and len(record.vector) == WIDTH
    return np.array(record.vector, np.float32) if is_ours else None


def centred(vectors: Floats) -> Floats:
    """Unit vectors less the average site's, so that what all homepages say makes no two of them alike."""
    return unit(vectors - shipped("sites")["mean"])
