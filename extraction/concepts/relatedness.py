"""How related two concepts are, by the articles that link to both (Milne and Witten 2008)."""

import numpy as np
from scipy.sparse import csr_array

from extraction.arrays import Floats, Ints
from extraction.concepts.index import ConceptIndex, runs


def relatedness(index: ConceptIndex, concepts: Ints) -> Floats:
    """A matrix of values from 0 to 1."""
    tables = index.tables
    places, sizes = runs(tables.inlink_starts, concepts)
    sources, columns = np.unique(tables.inlinks[places], return_inverse=True)
    links = csr_array(
        (np.ones(len(columns), np.float32), columns, np.append(0, sizes.cumsum())), (len(concepts), len(sources))
    )
    shared = (links @ links.T).tocoo()
    a, b = shared.coords
    counts = tables.inlink_counts[concepts].astype(np.float32)
    larger, smaller = np.maximum(counts[a], counts[b]), np.minimum(counts[a], counts[b])
    # Both samples are whole as far as the more linked concept's reaches, so its share scales the count.
    both = np.minimum(shared.data * larger / np.maximum(sizes[a], sizes[b]), smaller)
    distance = np.log(larger / both) / np.log((index.header.articles + 1) / smaller)
    related = np.zeros((len(concepts), len(concepts)), np.float32)
    related[a, b] = (1 - distance).clip(0, 1)
    return related
