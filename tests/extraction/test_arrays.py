import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from extraction.arrays import HashTable, grouped

# Near the ends of the range, so that many share their high bits.
HASHES = st.integers(0, 40) | st.integers(2**32 - 40, 2**32 - 1) | st.integers(0, 2**32 - 1)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sets(HASHES), st.lists(HASHES))
def test_a_table_finds_each_hash_or_row_zero(held, others):
    held = sorted({0, *held})
    asked = [*others, *held]
    rows = HashTable(np.array(held, np.uint32)).find(np.array(asked, np.uint32))
    assert rows.tolist() == [held.index(own) if own in held else 0 for own in asked]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 15), HASHES)))
def test_grouping_agrees_with_numpy(pairs):
    labels = np.array([page << 32 | own for page, own in pairs], np.int64)
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    assert [own.tolist() for own in grouped(labels)] == [first.tolist(), inverse.tolist()]
