"""Putting the records that were done again in the place of the old ones."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from extraction.record import Record
from pipelines.appending import replacing
from pipelines.keyset import KeySet
from pipelines.records import is_temporary, scan


@dataclass
class Tally:
    """What the output holds. It is final once the store is closed."""

    statuses: Counter[str] = field(default_factory=Counter)
    oldest: str | None = None
    fetched: int = 0  # Records from this run.
    spared: int = 0  # Old records with tags that stay, since their site failed this time. They count as kept.

    @property
    def kept(self) -> int:
        return self.statuses.total() - self.fetched

    def count(self, record: Record) -> None:
        self.statuses[record.status] += 1
        if record.fetched_at and (self.oldest is None or record.fetched_at < self.oldest):
            self.oldest = record.fetched_at


def merge(path: Path, redo_path: Path, redo_start: int, fetched: int) -> Tally:
    """Rewrite the file with the new records last. Those from `redo_start` on are this run's. Safe to repeat."""
    tally = Tally(fetched=fetched)
    redone, failed, untagged, spared = KeySet(), KeySet(), KeySet(), KeySet()
    with redo_path.open("rb") as redo, path.open("rb") as file, replacing(path) as draft:
        for _, new in scan(redo, redo_path):
            if new and new.input:
                redone.add(new.input)
                if is_temporary(new):
                    (failed if new.keyphrases else untagged).add(new.input)
        for line, old in scan(file, path):
            if old and old.input and old.input in redone:
                # A temporary failure never costs a site its tags.
                if not (old.keyphrases and (old.input in untagged or (old.status == "ok" and old.input in failed))):
                    continue
                spared.add(old.input)
            draft.write(line)
            if old:
                tally.count(old)
        redo.seek(0)
        for line, new in scan(redo, redo_path):
            if new and (new.input or "") not in spared:
                draft.write(line)
                tally.count(new)
            elif redo.tell() > redo_start:
                tally.spared += 1
                tally.fetched -= 1
    return tally
