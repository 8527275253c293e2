"""Cosine similarity, by FAISS."""

import faiss
import numpy as np

from extraction.arrays import Floats


def unit(vectors: Floats) -> Floats:
    scaled = np.array(vectors, np.float32, order="C")
    faiss.normalize_L2(scaled)
    return scaled


def similarities(vectors: Floats, target: Floats) -> Floats:
    """The cosine of each row with one vector."""
    cosines: Floats = faiss.pairwise_distances(unit(target[None]), unit(vectors), faiss.METRIC_INNER_PRODUCT)[0]
    return cosines
