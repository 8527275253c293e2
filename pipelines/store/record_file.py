"""The JSON Lines file of a crawl: one record for each input, whatever stops the run.

New inputs are appended. Records that are done again gather in a `.redo` file beside it, and take the place of the old
ones in one step when the run ends, so the file never holds an input twice.
"""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any, Self

from extraction.errors import SitetagsError
from extraction.files.keyset import KeySet
from extraction.files.reading import PACKERS
from extraction.files.scratch import DiskMap
from extraction.files.writing import AppendFile, Output, beside, format_of, replacing
from extraction.fingerprint import differing_flags, has_same_choices
from extraction.options import Options, TagOptions, option, path
from extraction.record import STATUSES, Document, Record
from extraction.refresh import refreshed
from pipelines.store.bookmarks import BookmarkMover
from pipelines.store.portal import PortalWatch
from pipelines.store.records import RECORDS, NotRecordsError, is_temporary, parse_line, scan
from pipelines.store.warc_writer import PageArchive

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _statuses(value: Any) -> tuple[str, ...]:
    names = tuple(value.replace(",", " ").split() if isinstance(value, str) else value)
    if not set(names) <= {*STATUSES, "temporary", "outdated"}:
        raise ValueError("temporary, outdated, or some of " + ",".join(STATUSES))
    return names


def _duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", str(value).strip()):
        return timedelta(seconds=min(float(match[1]) * _SECONDS[match[2]], 36500 * 86400))
    raise ValueError("a time such as 90m, 12h, 30d or 8w")


@dataclass(frozen=True, kw_only=True)
class StoreOptions(Options):
    """output and resuming"""

    output: Path | None = option(None, path, "FILE", "the records; the same command continues it (default: stdout)")
    retry: tuple[str, ...] = option((), _statuses, "STATUS,...", "do these again; also: temporary, outdated")
    max_age: timedelta | None = option(None, _duration, "30d", "do again the records older than this")
    save_pages: Path | None = option(None, path, "FILE.warc.gz", "keep the pages, so that `tag` can redo the crawl")


@dataclass
class Tally:
    """What the output holds. It is final once the store is closed."""

    statuses: Counter[str] = field(default_factory=Counter)
    oldest: str | None = None
    fetched: int = 0  # Records from this run.
    outdated: int = 0  # Records from another version of the code or weights.
    failed_with_tags: int = 0  # Those from this run that keep their earlier tags.
    waiting: int = 0  # Records that this run did again, and that are not in the output yet.

    @property
    def kept(self) -> int:
        return self.statuses.total() - self.fetched

    def count(self, record: Record, tagger: str) -> None:
        self.outdated += record.tagger != tagger
        self.statuses[record.status] += 1
        if record.fetched_at and (self.oldest is None or record.fetched_at < self.oldest):
            self.oldest = record.fetched_at


class RecordFile:
    """Opens the output, or refuses it untouched. Ask `wants` once for each input, and `write` the wanted ones."""

    def __init__(self, options: StoreOptions, tagging: TagOptions, tagger: str) -> None:
        self.tally = Tally()
        self.notes: list[str] = []
        output = Output(options.output, RECORDS)
        self.path = output.path  # None if the records go to a pipe or a device.
        self._options, self._tagging, self._tagger = options, tagging, tagger
        age = options.max_age
        self._cutoff = "" if age is None else f"{datetime.now(UTC) - age:%Y-%m-%dT%H:%M:%SZ}"
        self._kept = KeySet()
        self._due = DiskMap[int]()  # Where the records begin that are to be done again.
        self._redo: AppendFile | None = None
        self._stream: IO[bytes] | None = None
        self._archive: PageArchive | None = None
        self._watch = PortalWatch[tuple[dict[AppendFile, int], Tally]]() if options.retry or self._cutoff else None
        self._portal: SitetagsError | None = None
        self._closing = ExitStack()
        with self._closing:
            if self.path:
                self._load(self.path)
            elif options.retry or self._cutoff:
                raise SitetagsError("--retry and --max-age choose among earlier records; name their file with -o.")
            else:
                self._stream = self._closing.enter_context(output.open())
            if pages := options.save_pages:
                self._archive = self._closing.enter_context(closing(PageArchive(pages)))
                if self._archive.is_new and self.tally.kept:
                    self.notes.append(f"{pages} has only the pages fetched from now on, not those of earlier records.")
            self._closing = self._closing.pop_all()

    def _load(self, output: Path) -> None:
        format_of(output, "jsonl")
        if output.suffix.lower() in PACKERS:
            raise SitetagsError("A crawl can continue only plain JSON Lines, so use -o NAME.jsonl and pack it later.")
        self._file = self._closing.enter_context(closing(AppendFile(output)))
        self._redo_path = beside(output, ".redo")
        RECORDS.refuse_others(self._redo_path)
        if not self._file.size:
            self._redo_path.unlink(missing_ok=True)  # It belongs to an output that was deleted.
        abandoned = False
        if self._redo_path.exists():
            for _, record in self._resume(self._redo_file()):
                self._kept.add(record.input or "")
                abandoned |= self._is_old(record)
        for offset, record in self._resume(self._file):
            self.tally.count(record, self._tagger)
            if not self._is_due(record):
                self._kept.add(record.input or "")
            elif (record.input or "") not in self._kept:
                self._due.add(record.input or "", offset)
        self._due.get("")  # The first look-up sorts them all, which must not hold up the crawl.
        if abandoned:  # The interrupted round is itself too old now, so end it and begin another.
            self.close()
            self.tally = Tally()
            self._load(output)

    def _resume(self, file: AppendFile) -> Iterator[tuple[int, Record]]:
        """Each record and its offset. Only when every line is checked is the last one mended."""
        size, line = 0, b"\n"
        try:
            with file.path.open("rb") as reader:
                for line, record in scan(reader, file.path, may_be_torn=True):
                    size += len(line)
                    if record and not has_same_choices(record, self._tagging, self._tagger):
                        flags = ", ".join(differing_flags(record, self._tagging))
                        raise SitetagsError(
                            f"{file.path} was tagged with other options ({flags or 'perhaps --top or --categories'}). "
                            "Use those again, or write to another file."
                        )
                    if record:
                        yield size - len(line), record
        except NotRecordsError as error:
            raise SitetagsError(f"{error} The file is untouched; write to another one with -o.") from None
        file.cut(size)
        if not line.endswith(b"\n"):
            file.append(b"\n")

    def _is_old(self, record: Record) -> bool:
        return record.fetched_at is not None and record.fetched_at < self._cutoff

    def _is_due(self, record: Record) -> bool:
        retry = self._options.retry
        return (
            record.status in retry
            or ("temporary" in retry and is_temporary(record))
            or ("outdated" in retry and record.tagger != self._tagger)
            or self._is_old(record)
        )

    def _redo_file(self) -> AppendFile:
        self._redo = self._redo or self._closing.enter_context(closing(AppendFile(self._redo_path, self.path)))
        return self._redo

    def wants(self, input: str) -> bool:
        return input not in self._kept

    def was_dead(self, input: str) -> bool:
        return bool((earlier := self._earlier(input)) and earlier.status in ("connection_error", "timeout"))

    def write(self, record: Record, page: Document | None = None) -> Record:
        """Returns the record as stored, which then survives the process. A full disk raises SitetagsError."""
        earlier = self._earlier(record.input or "")
        self._stop_at_a_portal(earlier, record, page)
        record = refreshed(earlier, record) if earlier else record
        if self._archive:  # The page first, so that no record lacks one.
            self._archive.write(record, page)
        if self._stream:
            self._stream.write(record.to_line())
            self._stream.flush()
        else:
            (self._redo_file() if earlier else self._file).append(record.to_line())
        if earlier:
            self.tally.waiting += 1
            self.tally.failed_with_tags += bool(record.tagged_at)
        else:
            self.tally.fetched += 1
            self.tally.count(record, self._tagger)
        return record

    def _stop_at_a_portal(self, earlier: Record | None, record: Record, page: Document | None) -> None:
        """Take back all that was written since the portal's page first came."""
        if self._watch and not self._portal:
            files = [file for file in (self._file, self._redo, self._archive and self._archive.file) if file]
            now = {file: file.size for file in files}, replace(self.tally, statuses=self.tally.statuses.copy())
            if start := self._watch.began_at(earlier, record, page, now):
                sizes, self.tally = start
                for file in files:
                    file.cut(sizes.get(file, 0))
                self._portal = SitetagsError(
                    f"Unrelated sites suddenly all give one page ({record.title or record.url!r:.80}), as behind a "
                    "captive portal or a filter, so their records are unchanged. Check the network and run the same "
                    "command again; if the sites really do show that page, write to another file."
                )
        if self._portal:
            raise self._portal

    def _earlier(self, input: str) -> Record | None:
        if not (offsets := self._due.get(input)):
            return None
        with self._file.path.open("rb") as file:
            file.seek(offsets[-1])
            return parse_line(file.readline())

    def close(self, *, finished: bool = True) -> None:
        """End the run. Unless it `finished`, the next one will not redo what this one has redone."""
        with self._closing:
            if self._redo:
                is_empty, self._redo = not self._redo.size, None
                if not is_empty:
                    self._merge()
                if finished or is_empty:
                    self._redo_path.unlink()

    def _merge(self) -> None:
        """Rewrite the file with the redone records last. It is safe to repeat."""
        output = self._file.path
        self._kept, self._due, redone = KeySet(), DiskMap(), KeySet()
        tally = Tally(fetched=self.tally.fetched + self.tally.waiting, failed_with_tags=self.tally.failed_with_tags)
        bookmarks = BookmarkMover(output)
        with self._redo_path.open("rb") as redo, output.open("rb") as file, replacing(output) as draft:
            for _, record in scan(redo, self._redo_path):
                if record:
                    redone.add(record.input or "")
                    tally.count(record, self._tagger)
            for line, record in scan(file, output):
                stays = not record or (record.input or "") not in redone
                bookmarks.pass_line(line, stays)
                if stays:
                    draft.write(line)
                if stays and record:
                    tally.count(record, self._tagger)
            redo.seek(0)
            shutil.copyfileobj(redo, draft)
        bookmarks.save()
        self.tally = tally

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.close(finished=failure is None)
