"""The one rule for a site that is fetched again, in the file of records, the saved pages and the search index."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from extraction.record import Record

SECOND_PAGE_FAILED = "The homepage says little, and the page that it leads to could not be read this time."
_FACTS_OF_A_FETCH = "input domain url offsite status detail http_status tls rendered fetched_at redirect_to".split()  # noqa: SIM905


def is_conclusive(record: Record) -> bool:
    """Whether the site gave a real page or is parked. Anything else says nothing against its earlier tags."""
    return record.status == "parked" or (record.status == "ok" and not lacks_a_page(record))


def lacks_a_page(record: Record) -> bool:
    return SECOND_PAGE_FAILED in (record.detail or "")


def refreshed(earlier: Record, latest: Record) -> Record:
    """The latest attempt, with the last good tags and their date unless it is conclusive."""
    tagged_at = earlier.tagged_at or earlier.fetched_at or ""
    if latest.tagged_at:
        has_better_tags = latest.tagged_at >= tagged_at
    elif lacks_a_page(latest):  # Only the same site's second page is worth more than its homepage.
        has_better_tags = not earlier.tags_from or len({earlier.name, latest.name} - {None}) > 1
    else:  # A page that needs a browser has a few tags, which replace only their like.
        has_better_tags = bool(latest.keyphrases) and earlier.status == latest.status and not earlier.tagged_at
    if is_conclusive(latest) or has_better_tags or not earlier.keyphrases:
        return latest
    return replace(earlier, **_facts(latest), tagged_at=tagged_at or UNSET)


def without_tags(record: Record) -> Record:
    return Record(**_facts(record), method=record.method, tagger=record.tagger)


def _facts(record: Record) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _FACTS_OF_A_FETCH}
