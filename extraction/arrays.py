"""Array types, and the shipped tables and weights."""

import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Floats = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Hashes = NDArray[np.uint32]
Mask = NDArray[np.bool_]
Tensors = dict[str, NDArray[Any]]

MODELS = Path(__file__).parent / "models"


@cache
def shipped(name: str) -> Tensors:
    return load_file(MODELS / f"{name}.safetensors")


def text_hash(text: str) -> int:
    return zlib.crc32(text.encode())


def find(table: Hashes, hashes: Hashes) -> Ints:
    """Each hash's row in a sorted table whose row 0, with hash 0, stands for all that it lacks."""
    order = hashes.argsort(axis=None)  # Searching in order is twice as fast, even with the sort.
    rows = np.empty(hashes.shape, np.intp)
    rows.flat[order] = table.searchsorted(hashes.flat[order], side="right") - 1
    return np.where(table[rows] == hashes, rows, 0)
