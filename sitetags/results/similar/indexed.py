"""A records file with its index of site vectors."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from extraction.errors import SitetagsError
from extraction.files.reading import open_input
from extraction.record import Record
from pipelines.store.records import parse_line, scan
from sitetags.results.embedding import SiteEmbedder
from sitetags.results.similar.index import Builder, SiteIndex, stamp_of

logger = logging.getLogger("sitetags")

BATCH_RECORDS = 2048


class IndexedRecords:
    """Opens the index, and first builds it if it is missing or the records have changed."""

    def __init__(self, path: Path, sites: SiteEmbedder) -> None:
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise SitetagsError("The sites' vectors are kept beside the records, so those must be in a file.")
        self.path, self.sites = path, sites
        old = SiteIndex.load(path)
        self.index = old if old and old.stamp == stamp_of(path) else self._build(old)

    def _build(self, old: SiteIndex | None) -> SiteIndex:
        stamp, builder = stamp_of(self.path), Builder(old)
        layout = "Indexing {percentage:3.0f}%|{bar}| [{elapsed}, {remaining} left]"
        try:
            with tqdm(total=stamp[0], bar_format=layout, disable=None, leave=False, delay=1, smoothing=0) as bar:
                lines = self._lines(bar)
                while batch := list(islice(lines, BATCH_RECORDS)):
                    builder.add(batch, self.sites.vectors)
        except KeyboardInterrupt:
            if len(builder.index().rows) > (len(old.rows) if old else 0):
                with suppress(SitetagsError):
                    builder.index().save(self.path)
            raise
        builder.retire_replaced()
        index = builder.index(stamp)
        try:
            index.save(self.path)
        except SitetagsError as error:
            logger.warning("The index can't be kept, so each run will build it. %s", error)
        return index

    def _lines(self, bar: "tqdm[Any]") -> Iterator[tuple[int, Record]]:
        offset = 0
        with open_input(self.path, on_read=bar.update) as file:
            for line, record in scan(file, self.path):
                if record:
                    yield offset, record
                offset += len(line)

    def read(self, offsets: Sequence[int]) -> list[Record]:
        """The records of these lines, without their vectors."""
        found: dict[int, Record] = {}
        with open_input(self.path) as file:
            for offset in sorted(set(offsets)):  # A compressed file is slow to go back in.
                file.seek(offset)
                if not (record := parse_line(file.readline())):
                    raise SitetagsError(f"{self.path} changed while it was read; run the command again.")
                record.vector = []
                found[offset] = record
        return [found[offset] for offset in offsets]
