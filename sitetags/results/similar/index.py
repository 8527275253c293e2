"""The index of a records file's site vectors, kept beside it.

The file is a FAISS index, then one row for each record, then a footer. Search is exhaustive, on half-precision
vectors, so it finds what exact search finds and needs no training.
"""

import os
import re
import struct
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

import faiss
import msgspec
import numpy as np
from numpy.typing import NDArray

from extraction.arrays import Floats, Ints, Mask, shipped
from extraction.categories.vectors import RECIPE, WIDTH, centred, sketch, stored_vector
from extraction.files.writing import FileKind, Output, beside
from extraction.identity import is_platform, parse_site, site_key
from extraction.record import Record
from extraction.refresh import is_conclusive

VERSION = 3

# The keys of the input, the final URL and its site; a hash of what was embedded; the line's place; the vector's, or -1.
# A record that a later one of the same input has replaced keeps only its vector: it has no keys, and its place is -1.
_ROW = np.dtype([(name, "<i8") for name in ("input", "url", "site", "content", "offset", "slot")])
_FOOTER = struct.Struct("<8s5q")
_MAGIC = b"sitetags"
_KIND = FileKind("an index of sites", b"IxSQ")
_UNFINISHED = (-1, -1, -1)

_BLOCK_SITES = 1024
_NOT_DIGITS = re.compile("[^0-9]")
_ANY_PATH = re.compile(".*")
_HOME_PATH = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?){,2}(?:/(?:home|homepage|index|default)(?:\.\w+)?)?/?(?:\?.*)?", re.IGNORECASE
)

Row = np.void
Stamp = tuple[int, int, int]
Embed = Callable[[Iterator[Record]], Iterator[Floats | None]]


def stamp_of(records: Path) -> Stamp:
    status = records.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _hash(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "little", signed=True)


def _edition() -> int:
    """Vectors of another recipe, or measured from another average site, can't be mixed with these."""
    return _hash(bytes([VERSION]) + RECIPE.encode() + shipped("sites")["mean"].tobytes())


def _key(name: str | None) -> int:
    return _hash(site_key(name).encode(errors="replace")) if name else 0


def _home_key(url: str | None, path: re.Pattern[str] = _HOME_PATH) -> int:
    """Without a path that only leads to the homepage, as /en/ does."""
    site = parse_site(url or "")
    if site.path != "/" and path.fullmatch(site.path) and not is_platform(site.host):
        site = msgspec.structs.replace(site, path="/")
    return _key(url) if site.problem else _hash(site.key.encode())


def _keys_of(name: str) -> tuple[int, int]:
    """A user's list may name a site by any of its pages."""
    return _key(name), _home_key(name, _ANY_PATH)


def _content(record: Record) -> int:
    """A hash of what is embedded, or 0 if the record brings its own vector."""
    return _hash(msgspec.json.encode(sketch(record))) if stored_vector(record) is None else 0


@dataclass
class SiteIndex:
    vectors: Any
    rows: NDArray[np.void]
    stamp: Stamp  # Of the records when they were read.

    @classmethod
    def load(cls, records: Path) -> Self | None:
        """None if there is none that this release can read. It is only a cache, so it is then built again."""
        path = beside(records, ".similar")
        with suppress(OSError, RuntimeError, ValueError, struct.error), path.open("rb") as file:
            end = file.seek(-_FOOTER.size, os.SEEK_END)
            magic, version, count, *stamp = _FOOTER.unpack(file.read())
            if (magic, version) == (_MAGIC, _edition()):
                rows = np.memmap(file, _ROW, "r", end - count * _ROW.itemsize, (count,))
                return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC), rows, tuple(stamp))
        return None

    def save(self, records: Path) -> None:
        with Output(beside(records, ".similar"), _KIND, like=records).open() as file:
            faiss.write_index(self.vectors, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
            file.write(self.rows.data)
            file.write(_FOOTER.pack(_MAGIC, _edition(), len(self.rows), *self.stamp))

    def find(self, names: Sequence[str]) -> dict[str, Row]:
        """For each name, the row of that input or, failing that, of one that led to it. A row with a vector wins."""
        keys = {name: _keys_of(name) for name in names if name}
        rows = self.rows[self._naming(np.array([*keys.values()], np.int64))]
        rows = rows[(rows["slot"] >= 0).argsort(kind="stable")]
        by_key = {(row["slot"] >= 0, key): row for field in ("url", "input") for row in rows for key in [row[field]]}
        tried = [(name, (tagged, key)) for name, own in keys.items() for tagged in (False, True) for key in own[::-1]]
        return {name: by_key[key] for name, key in tried if key in by_key}

    def _naming(self, keys: Ints) -> Mask:
        return np.isin(self.rows["input"], keys[keys != 0]) | np.isin(self.rows["url"], keys[keys != 0])

    def nearest_of(self, queries: Floats) -> tuple[Floats, Ints]:
        """For each slot, its cosine with the nearest of the queries, and which that is."""
        total = self.vectors.ntotal
        blocks = (self.vectors.reconstruct_n(at, min(_BLOCK_SITES, total - at)) for at in range(0, total, _BLOCK_SITES))
        found = [faiss.knn(block, queries, 1, faiss.METRIC_INNER_PRODUCT) for block in blocks]
        return np.concatenate([own[0] for own in found]).ravel(), np.concatenate([own[1] for own in found]).ravel()

    def distinct(self, scores: Floats, without: Sequence[str] = ()) -> NDArray[Row]:
        """A row for each site that has a vector, by falling score. The named sites and their aliases are left out."""
        unwanted = np.array([_keys_of(name) for name in without if name], np.int64).reshape(-1, 2)
        named = self.rows[self._naming(unwanted)]
        kept = (self.rows["slot"] >= 0) & (self.rows["offset"] >= 0)
        kept &= ~self._naming(np.append(named["input"], named["url"]))
        kept &= ~np.isin(self.rows["site"], unwanted[:, 0])  # A domain may forward to any page of theirs.
        led_to = np.setdiff1d(named["site"], np.append(unwanted[:, 1], 0))  # And theirs to any page of another's.
        kept &= ~np.isin(self.rows["url"], led_to)
        forwards = self.rows["input"] != self.rows["url"]
        for keys in (self.rows["url"], self.rows["input"]):
            ordered = np.sort(keys[kept & (keys != 0)])
            twins = np.flatnonzero(kept & np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]]))
            twins = twins[forwards[twins].argsort(kind="stable")]  # A site stands for those that forward to it.
            kept[twins] = False
            kept[twins[np.unique(keys[twins], return_index=True)[1]]] = True
        places = np.flatnonzero(kept)
        return np.asarray(self.rows.take(places[np.argsort(-scores[self.rows["slot"][places]])]))


class KnownVectors:
    """Gives records their centred vectors, embedding only those that an index lacks."""

    def __init__(self, index: SiteIndex | None) -> None:
        self._index = index
        known = index.rows[index.rows["slot"] >= 0] if index else np.zeros(0, _ROW)
        order = known["content"].argsort()
        self._contents, self._slots = known["content"][order], known["slot"][order]

    def _vector(self, content: int) -> Floats | None:
        place = self._contents.searchsorted(content)
        if not (self._index and content) or place == len(self._contents) or self._contents[place] != content:
            return None
        return np.asarray(self._index.vectors.reconstruct(int(self._slots[place])))

    def of(self, records: list[Record], embed: Embed) -> Iterator[tuple[int, Floats | None]]:
        """Each with the hash of what is embedded."""
        contents = list(map(_content, records))
        known = list(map(self._vector, contents))
        made = embed(record for record, vector in zip(records, known, strict=True) if vector is None)
        new = iter([None if vector is None else centred(vector[None])[0] for vector in made])
        return zip(contents, [next(new) if vector is None else vector for vector in known], strict=True)


class Builder:
    """Builds an index anew, embedding only the records that the old one lacks."""

    def __init__(self, old: SiteIndex | None) -> None:
        self._vectors = faiss.IndexScalarQuantizer(WIDTH, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)
        self._rows, self._claims = array("q"), array("q")
        self._known = KnownVectors(old)

    def add(self, lines: list[tuple[int, Record]], embed: Embed) -> None:
        """Add records, each with its line's offset."""
        rows, claims = list[int](), list[int]()
        vectors: list[Floats] = []
        found = self._known.of([record for _, record in lines], embed)
        for (offset, record), (content, vector) in zip(lines, found, strict=True):
            slot = -1 if vector is None else self._vectors.ntotal + len(vectors)
            rows += [_key(record.input), _home_key(record.url), _home_key(record.url, _ANY_PATH), content, offset, slot]
            vectors += [] if vector is None else [vector]
            if record.input and (vector is not None or is_conclusive(record)):
                time = _NOT_DIGITS.sub("", record.tagged_at or record.fetched_at or "")[:14]
                claims += [_hash(record.input.encode(errors="replace")), int(time or 0), offset]
        self._vectors.add(np.array(vectors).reshape(-1, WIDTH))
        self._rows.extend(rows)
        self._claims.extend(claims)

    def index(self, stamp: Stamp = _UNFINISHED) -> SiteIndex:
        """Without a stamp, it serves only to spare the next build the work done so far."""
        return SiteIndex(self._vectors, np.frombuffer(self._rows, _ROW), stamp)

    def retire_replaced(self) -> None:
        """A file may hold several crawls. As in a refresh, an input's tags stand until newer ones, or its parking."""
        rows, (inputs, times, offsets) = np.frombuffer(self._rows, _ROW), np.array(self._claims).reshape(-1, 3).T
        order = np.lexsort([times, inputs])
        replaced = np.isin(rows["offset"], offsets[order[:-1]][np.diff(inputs[order]) == 0])
        for name, nothing in {"input": 0, "url": 0, "site": 0, "offset": -1}.items():
            rows[name][replaced] = nothing
