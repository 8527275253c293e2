"""One self-contained page that charts and searches a file of records."""

import base64
import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import NamedTuple

from extraction.record import Record

MAX_ROWS = 100_000
OPENING = b"<!doctype html>"

_PHRASE_BARS = 50
_CATEGORY_BARS = 200
_COUNTED_PHRASES = 2_000_000
_ROW_PHRASES = 20
_LINK = re.compile(r"https?://[^\x00-\x20]{1,2000}", re.IGNORECASE)


class Row(NamedTuple):
    """A line of the table. report.js reads these by position."""

    name: str
    link: str
    status: str
    language: str
    category: str
    about: str
    phrases: list[str]
    brands: list[str]


def _row(record: Record) -> Row:
    shown = record.keyphrases[:_ROW_PHRASES]
    return Row(
        name=(record.input or record.domain or record.url or "")[:200],
        link=record.url if record.url and _LINK.fullmatch(record.url) else "",
        status=record.status,
        language=record.language or "",
        category=record.categories[0].name if record.categories else "",
        about=((record.title if record.keyphrases else record.detail or record.title) or "")[:160],
        phrases=[phrase.text for phrase in shown if not phrase.brand],
        brands=[phrase.text for phrase in shown if phrase.brand],
    )


def _without_rare(counts: Counter[str]) -> Counter[str]:
    """Ten million sites have too many phrases to hold, and nearly all of them occur once."""
    floor = sorted(counts.values())[len(counts) // 2]
    return Counter({phrase: count for phrase, count in counts.items() if count > floor})


def _commonest(counts: Counter[str], rows: list[Row]) -> list[tuple[str, int]]:
    """Each in its usual spelling."""
    top = dict(counts.most_common(_PHRASE_BARS))
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for phrase in row.phrases:
            if (key := phrase.lower()) in top:
                spellings[key][phrase] += 1
    return [(max(spellings[key], key=spellings[key].__getitem__, default=key), count) for key, count in top.items()]


def _summary(records: Iterable[Record], source: str) -> dict[str, object]:
    statuses, languages, categories, phrases = (Counter[str]() for _ in range(4))
    rows: list[Row] = []
    tagged, dates = 0, set()
    for record in records:
        row = _row(record)
        statuses[row.status] += 1
        languages[row.language] += 1
        categories[row.category] += 1
        phrases.update(list(dict.fromkeys(map(str.lower, row.phrases))))
        tagged += bool(record.keyphrases)
        dates.add((record.fetched_at or "")[:10])
        if len(phrases) > _COUNTED_PHRASES:
            phrases = _without_rare(phrases)
        if len(rows) < MAX_ROWS:
            rows.append(row)
    del languages[""], categories[""]
    return {
        "source": source,
        "total": statuses.total(),
        "tagged": tagged,
        "dates": sorted(dates - {""}),
        "charts": {
            "status": statuses.most_common(),
            "language": languages.most_common(),
            "category": categories.most_common(_CATEGORY_BARS),
            "phrase": _commonest(phrases, rows),
        },
        "rows": sorted(rows, key=lambda row: not row.phrases),  # A crawl writes its quick failures first.
    }


def _allowed(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"


def render(records: Iterable[Record], source: str) -> bytes:
    """The page. Its policy lets only its own script and style run, and lets it fetch nothing."""
    page, script, style = (
        Path(__file__).with_name(f"report.{kind}").read_text("utf-8") for kind in ("html", "js", "css")
    )
    policy = f"default-src 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}; img-src data:"
    filled = Template(page).safe_substitute(policy=policy, style=style, script=script).encode()
    # With no "<", nothing in the data can end the element that holds it. As ASCII, it takes a browser half the memory.
    data = json.dumps(_summary(records, source), separators=(",", ":")).replace("<", "\\u003c")
    return filled.replace(b"$data", data.encode(), 1)
