"""The concept index file: a line that names the format, a JSON header, and then arrays that are memory-mapped."""

import hashlib
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import quote

import msgspec
import numpy as np
from numpy.typing import NDArray

from extraction.arrays import Ints
from extraction.concepts.anchors import Keys
from extraction.errors import SitetagsError
from extraction.record import Concept

FORMAT = 1
MAGIC = b"sitetags concept index "
KEPT_INLINKS = 512
BUILD_COMMAND = (
    "sitetags concepts build https://dumps.wikimedia.org/simplewiki/latest/simplewiki-latest-pages-articles.xml.bz2"
    " -o simple.concepts"
)
_ALIGNMENT = 8


class Tables(NamedTuple):
    """An array of `starts` has one entry more than its table has rows, and cuts the arrays after it into runs."""

    anchors: Keys  # Sorted.
    link_counts: Ints  # How often each anchor is a link or a title.
    text_counts: Ints  # How often it stands anywhere.
    sense_starts: Ints
    senses: Ints  # The concepts that an anchor leads to, commonest first, with redirects followed.
    sense_counts: Ints
    inlink_counts: Ints
    inlink_starts: Ints
    # The KEPT_INLINKS lowest-numbered concepts that link to each one. Numbers follow hashes, so it's a fair sample.
    inlinks: Ints
    title_starts: Ints  # Where each concept's line begins, in no order.
    titles: NDArray[np.uint8]


def places_in_runs(sizes: Ints) -> Ints:
    """0, 1, 2 and so on, starting again for each run."""
    places: Ints = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
    return places


def runs(starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Every place in these rows' runs, and each run's size."""
    begins = starts[rows].astype(np.int64)
    sizes = starts[rows + 1] - begins
    return np.repeat(begins, sizes) + places_in_runs(sizes), sizes


class Header(msgspec.Struct):
    language: str
    article_url: str
    articles: int
    digest: str = ""
    arrays: dict[str, tuple[str, int]] = {}  # Type and length, in the file's order.


def write_index(file: IO[bytes], header: Header, tables: Mapping[str, NDArray[Any]]) -> None:
    digest = hashlib.sha256(msgspec.json.encode(header))
    for name in Tables._fields:
        header.arrays[name] = (tables[name].dtype.str, len(tables[name]))
        digest.update(tables[name].data)
    header.digest = digest.hexdigest()
    written = file.write(b"%s%d\n%s\n" % (MAGIC, FORMAT, msgspec.json.encode(header)))
    for name in Tables._fields:
        written += file.write(bytes(-written % _ALIGNMENT)) + file.write(tables[name].data)


class ConceptIndex:
    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                _check_format(file.readline(100), path)
                self.header = msgspec.json.decode(file.readline(10_000), type=Header)
                offset, mapped = file.tell(), mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            arrays: dict[str, Any] = {}
            for name, (kind, length) in self.header.arrays.items():
                offset += -offset % _ALIGNMENT
                arrays[name] = np.frombuffer(mapped, kind, length, offset)
                offset += arrays[name].nbytes
            self.tables = Tables(**arrays)
        except OSError as error:
            raise SitetagsError(f"Can't read the concept index {path}: {error.strerror}.") from None
        except (ValueError, TypeError, msgspec.DecodeError):
            raise SitetagsError(f"The concept index {path} is cut off or damaged; copy or build it again.") from None

    def __len__(self) -> int:
        return len(self.tables.title_starts)

    def concept(self, number: int) -> Concept:
        start = int(self.tables.title_starts[number])
        title = self.tables.titles[start : start + 1024].tobytes().partition(b"\n")[0].decode(errors="replace")
        return Concept(title, self.header.article_url + quote(title.replace(" ", "_"), safe="/:(),!*@$;"))


def _check_format(line: bytes, path: Path) -> None:
    if not line.startswith(MAGIC):
        raise SitetagsError(f"{path} is not a concept index; `sitetags concepts build DUMP -o INDEX` makes one.")
    if int(line.removeprefix(MAGIC)) > FORMAT:
        raise SitetagsError(f"The concept index {path} is from a newer sitetags; upgrade, or build it again.")
