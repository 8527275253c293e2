"""The exporter. It follows a file of records into Elasticsearch, during a crawl or after it."""

import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from threading import Event, Thread
from typing import IO, Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from extraction.errors import SitetagsError
from extraction.files.keyset import KeySet
from extraction.files.reading import name_of, open_input
from extraction.files.writing import AppendFile, FileKind, beside
from extraction.options import Options, number, option, path
from extraction.record import Record
from extraction.runtime.batching import take_batch
from extraction.runtime.parallel import ordered_map
from pipelines.store.bookmarks import Bookmark, load_bookmarks, save_bookmarks
from pipelines.store.elasticsearch.documents import Write
from pipelines.store.elasticsearch.sending import Delivery, Sender
from pipelines.store.records import scan

_BATCH_RECORDS = 1000
_BATCH_BYTES = 3_000_000
_REQUESTS_AT_ONCE = 3
_POLL_SECONDS = 1.0
_REJECTS = FileKind("a list of rejected records", rb'\{"id":".*","reason":".*","record":\{')

Preparer = Callable[[list[Record]], list[Write]]


def _server_url(value: Any) -> str:
    with suppress(ValueError):
        parts = urlsplit(str(value).strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in "".join(parts[2:]):
            return parts.geturl()
    raise ValueError("a URL such as https://localhost:9200")


def _index_name(value: Any) -> str:
    name = str(value)
    if name != name.lower() or not re.fullmatch(r"[^\W_][\w.+-]{0,200}", name):
        raise ValueError("a name of lower-case letters, digits, dots and dashes")
    return name


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    """Elasticsearch (credentials: ELASTICSEARCH_API_KEY, or ELASTICSEARCH_USERNAME and ELASTICSEARCH_PASSWORD)"""

    elasticsearch: str | None = option(None, _server_url, "URL", "an Elasticsearch or OpenSearch server")
    index: str = option("sitetags", _index_name, "NAME", "the index, which is created if need be")
    ca_cert: Path | None = option(None, path, "FILE", "the certificate of the server's own CA")
    export_wait: float = option(60.0, number(float, 0), "SECONDS", "how long to wait out an outage before ending")


class Outcome(NamedTuple):
    summary: str
    complete: bool


class Follower:
    """Checks the server at once. Then `start` it beside a crawl, if there is one, and `finish` or `stop` it.

    `prepare` may add to the records; `variant` then names what it adds, so that other additions are sent afresh.
    """

    def __init__(
        self, options: ExportOptions, records: Path | None, prepare: Preparer | None = None, variant: str = ""
    ) -> None:
        from pipelines.store.elasticsearch.index import Index  # Slow to import, and most crawls never need it.

        if records is None:
            raise SitetagsError("--elasticsearch follows the file of records, so name one with -o.")
        self.confirmed = 0
        self._options, self._path = options, records
        self._is_file = str(records) != "-" and records.is_file()
        self._prepare = prepare or (lambda batch: list(map(Write, batch)))
        self._index = Index(options.elasticsearch or "", options.index, options.ca_cert)
        identity = self._index.prepare()
        self._name = f"{identity} {variant}".strip()  # Of its bookmark.
        self._sender = Sender(self._index)
        self._rejects = beside(records, ".rejected") if self._is_file else Path(f"{options.index}.rejected")
        self._rejected, self._rejected_ids, self._first_reason = 0, KeySet(), ""
        self._earlier: int | None = None
        self._failure: str | None = None
        self._ending = Event()
        self._thread = Thread(target=self._follow, name="export", daemon=True)
        _REJECTS.refuse_others(self._rejects)
        if self._is_file:
            marks = load_bookmarks(records)
            stale = [name for name in marks if variant and name.startswith(f"{identity} ")]  # This one overwrites them.
            save_bookmarks(records, {name: marks[name] for name in marks if name == self._name or name not in stale})

    def start(self) -> None:
        self._thread.start()

    def finish(self) -> Outcome:
        """Send what is left of the file, which must be whole by now."""
        self._sender.patience = self._options.export_wait
        self._ending.set()
        try:
            if self._thread.ident:
                self._thread.join()
            else:
                self._export()
        except BaseException:
            self.stop()
            raise
        if not self._failure:
            self._index.request("POST", "/_refresh")  # Only so that a search sees it all at once.
        self._index.close()
        return self._outcome()

    def stop(self) -> Outcome:
        """End without waiting. The next run sends the rest."""
        self._failure = "it was interrupted"
        self._sender.cancelled.set()
        self._ending.set()
        return self._outcome()

    def _outcome(self) -> Outcome:
        summary = f"Index {self._index.name}: {self.confirmed:,} confirmed"
        summary += f", {self._earlier:,} sent before." if self._earlier else "."
        if self._rejected:
            summary += f" {self._rejected:,} rejected ({self._first_reason}); {self._rejects} has each with its reason."
        if self._failure:
            summary += f" The export is incomplete: {self._failure}. The same command sends the rest."
        return Outcome(summary, not (self._rejected or self._failure))

    def _follow(self) -> None:
        try:
            self._export()
        except Exception as error:  # The crawl goes on, and the outcome tells of it.
            self._failure = str(error).rstrip(".") or repr(error)

    def _export(self) -> None:
        if self._rejects.exists():
            self._rejects.unlink()
        is_done = False
        while not is_done:
            with open_input(self._path) as file, ThreadPoolExecutor(_REQUESTS_AT_ONCE) as requests:
                try:
                    self._send(file, requests)
                except BaseException:
                    self._sender.cancelled.set()
                    raise
                is_done = bool(self._failure) or not self._is_replaced(file)

    def _is_replaced(self, file: IO[bytes]) -> bool:
        """The store writes the file anew at the end of a run that redid records."""
        return self._is_file and not os.path.samestat(os.fstat(file.fileno()), self._path.stat())

    def _send(self, file: IO[bytes], requests: ThreadPoolExecutor) -> None:
        """Send the file from its bookmark on, and whatever is added to it until the end is called."""
        place = load_bookmarks(self._path).get(self._name, Bookmark()) if self._is_file else Bookmark()
        if not place.fits(file):
            place = Bookmark()
            file.seek(0)
        self._earlier = place.lines if self._earlier is None else self._earlier
        while True:
            is_last_round = self._ending.is_set()
            batches = takewhile(lambda _: not self._failure, self._batches(file, place))
            sent = ordered_map(lambda batch: requests.submit(self._deliver, *batch), batches, _REQUESTS_AT_ONCE - 1)
            for delivery, place in sent:
                self._settle(delivery, place, file)
            if is_last_round or self._failure:
                return
            self._ending.wait(_POLL_SECONDS)
            file.seek(place.size)  # A line may have been half written.

    def _batches(self, file: IO[bytes], place: Bookmark) -> Iterator[tuple[list[Write], Bookmark]]:
        """The records from `place` on, and the place after each batch."""
        lines = scan(file, name_of(self._path), place.lines, may_be_torn=not self._ending.is_set())
        while batch := take_batch(islice(lines, _BATCH_RECORDS), lambda entry: len(entry[0]), _BATCH_BYTES):
            place = place.after(b"".join(line for line, _ in batch))
            if records := [record for _, record in batch if record]:
                yield self._prepare(records), place

    def _deliver(self, writes: list[Write], place: Bookmark) -> tuple[Delivery, Bookmark]:
        return self._sender.deliver(writes), place

    def _settle(self, delivery: Delivery, place: Bookmark, file: IO[bytes]) -> None:
        self.confirmed += delivery.confirmed
        if delivery.failure and not self._failure:
            self._failure = delivery.failure
            self._sender.cancelled.set()
        for write, reason in delivery.rejected:
            if self._rejected_ids.add(f"{write.id} {write.record.input}"):
                self._rejected += 1
                self._first_reason = self._first_reason or reason
                entry = msgspec.json.encode({"id": write.id, "reason": reason, "record": write.record})
                with closing(AppendFile(self._rejects, self._path if self._is_file else None)) as rejects:
                    rejects.append(entry + b"\n")
        # The bookmark stays before a rejected record, so that the next run tries it again.
        if self._is_file and not (self._failure or self._rejected or self._is_replaced(file)):
            save_bookmarks(self._path, load_bookmarks(self._path) | {self._name: place})
