"""The JSON Lines file of a crawl: one record for each input, whatever stops the run.

New inputs are appended. Records that are done again gather in a `.redo` file beside it, and take the place of the old
ones in one step when the run ends, so the file never holds an input twice.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any, Self

from extraction.errors import SitetagsError
from extraction.options import Options, option, path
from extraction.record import STATUSES, Record
from pipelines.appending import AppendFile, beside
from pipelines.keyset import KeySet
from pipelines.merging import Tally, merge
from pipelines.records import NotRecordsError, is_temporary, scan

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_OTHER_FORMATS = {".csv", ".tsv", ".xlsx", ".gz", ".zip", ".bz2", ".xz", ".zst"}


def _statuses(value: Any) -> tuple[str, ...]:
    names = tuple(value.replace(",", " ").split() if isinstance(value, str) else value)
    if not set(names) <= {*STATUSES, "temporary"}:
        raise ValueError("temporary, or some of " + ",".join(STATUSES))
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
    retry: tuple[str, ...] = option((), _statuses, "STATUS,...|temporary", "do again the records with these statuses")
    max_age: timedelta | None = option(None, _duration, "30d", "do again the records older than this")
    save_pages: Path | None = option(None, path, "FILE.warc.gz", "keep the pages, so that `tag` can redo the crawl")


class Store:
    """Opens the output, or refuses it untouched. Ask `wants` once for each input, and `write` the wanted ones."""

    def __init__(self, options: StoreOptions, fingerprint: str) -> None:
        self.tally = Tally()
        self._options = options
        self._fingerprint = fingerprint
        self._cutoff = (
            f"{datetime.now(UTC) - options.max_age:%Y-%m-%dT%H:%M:%SZ}" if options.max_age is not None else ""
        )
        self._stored = KeySet()
        self._due = KeySet()
        self._redo: AppendFile | None = None
        self._redo_start = 0
        self._stream: IO[bytes] | None = None
        self.path: Path | None = None  # None if the records go to a pipe or a device.
        self._closing = ExitStack()
        try:
            self._open(options.output)
        except BaseException:
            self._closing.close()
            raise

    def _open(self, output: Path | None) -> None:
        if output is None or str(output) in ("-", "/dev/stdout"):
            self._stream = sys.stdout.buffer
        elif output.exists() and not output.is_file():
            self._stream = self._closing.enter_context(output.open("wb"))
        if self._stream or output is None:
            if self._options.retry or self._cutoff:
                raise SitetagsError(
                    "--retry and --max-age choose among an earlier run's records; name its file with -o."
                )
            return
        if output.suffix.lower() in _OTHER_FORMATS:
            raise SitetagsError("Records are plain JSON Lines, so use -o NAME.jsonl; `sitetags export` makes a CSV.")
        self.path = output
        self._file = AppendFile(output)
        self._closing.callback(self._file.close)
        self._redo_path = beside(output, ".redo")
        if not self._file.size:
            self._redo_path.unlink(missing_ok=True)  # It belongs to an output that was deleted.
        self._load()

    def _load(self) -> None:
        redone, abandoned = KeySet(), False
        if self._redo_path.exists():
            for record in self._resume(self._redo_file()):
                redone.add(record.input or "")
                abandoned |= self._is_old(record)
            self._redo_start = self._redo_file().size
        for record in self._resume(self._file):
            key = record.input or ""
            self._stored.add(key)
            self.tally.count(record)
            if self._is_due(record) and key not in redone:
                self._due.add(key)
        if abandoned:  # The interrupted round is itself too old now, so end it and begin another.
            self.close()
            self.tally, self._due, self._redo_start = Tally(), KeySet(), 0
            self._open(self.path)

    def _resume(self, file: AppendFile) -> Iterator[Record]:
        """Check every line, and only then mend the last one."""
        size, line = 0, b"\n"
        try:
            with file.path.open("rb") as reader:
                for line, record in scan(reader, file.path):
                    size += len(line)
                    if record and record.tagger != self._fingerprint:
                        raise SitetagsError(
                            f"{file.path} was tagged with other options or weights (--method {record.method}, tagger "
                            f"{record.tagger}; now {self._fingerprint}). Use those again, or write to another file."
                        )
                    if record:
                        yield record
        except NotRecordsError as error:
            raise SitetagsError(f"{error} The file is untouched; write to another one with -o.") from None
        file.cut(size)
        if not line.endswith(b"\n"):
            file.append(b"\n")

    def _is_old(self, record: Record) -> bool:
        return record.fetched_at is not None and record.fetched_at < self._cutoff

    def _is_due(self, record: Record) -> bool:
        retry = self._options.retry
        return record.status in retry or ("temporary" in retry and is_temporary(record)) or self._is_old(record)

    def _redo_file(self) -> AppendFile:
        if self._redo is None:
            self._redo = AppendFile(self._redo_path)
            self._closing.callback(self._redo.close)
        return self._redo

    def wants(self, input: str) -> bool:
        return input not in self._stored or input in self._due

    def write(self, record: Record) -> None:
        """Once this returns, the record survives the process. A full disk raises SitetagsError."""
        if self._stream:
            self._stream.write(record.to_line())
            self._stream.flush()
        elif (record.input or "") in self._stored:
            self._redo_file().append(record.to_line())
            self.tally.fetched += 1
            return
        else:
            self._file.append(record.to_line())
        self.tally.fetched += 1
        self.tally.count(record)

    def close(self, *, finished: bool = True) -> None:
        """End the run. Unless it `finished`, the next one will not redo what this one has redone."""
        with self._closing:
            if self._redo:
                self._redo = None
                self.tally = merge(self._file.path, self._redo_path, self._redo_start, self.tally.fetched)
                if finished:
                    self._redo_path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.close(finished=failure is None)
