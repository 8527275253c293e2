"""What changed between two crawls."""

import heapq
import re
from collections.abc import Iterable, Iterator
from itertools import chain, compress, starmap
from typing import NamedTuple

import msgspec
from msgspec import Struct

from extraction.errors import SitetagsError
from extraction.files.keyset import KeySet
from extraction.files.scratch import DiskMap
from extraction.identity import host_of, is_same_site, registrable_domain, site_key
from extraction.record import Keyphrase, Record

# Chosen on training pages; benchmarks/diff.py measures them.
SHARED_WORDS = 0.3  # With this share of words in common, the topic is the same. With less, the model is asked.
ALIKE = 0.3  # The vectors' cosine, plus half the share of words.
SHARED_WORDS_ALONE = 0.15  # Where it isn't, since it takes a hundred times as long as all the rest.
MOST_SECOND_LOOKS = 2000

_GONE = {"dns_error", "connection_error", "timeout", "redirect_error", "http_error", "error_page", "placeholder"}
_UNKNOWN = {"failed", "invalid_input", "address_refused"}
_WALLS = {"gated", "blocked"}
_REFUSALS = {401, 403, 407, 429, 451}  # The site is there, and won't serve us.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\x00-`{{-\xbf\u2000-\u303f\uff00-\uffff{_UNSPACED}]"  # In lower case. Unlike \w, it has the marks.
# A word's first letters stand for its stem, and two characters for a word where a script has no spaces.
_STEMS = re.compile(rf"({_LETTER}{{4,6}}|[{_UNSPACED}]{{2}}){_LETTER}*")


class Change(NamedTuple):
    input: str
    change: str
    old: str | None
    new: str | None


class Site(Struct, array_like=True, frozen=True, order=True, gc=False):
    """As much of a record as is compared."""

    input: str
    fetched_at: str
    status: str
    state: str  # live, gone, parked or unknown
    url: str
    title: str
    description: str
    phrases: list[str]  # Without the site's name.

    @classmethod
    def of(cls, record: Record) -> "Site":
        status, state = str(record.status), "live"
        if status in _GONE and record.http_status not in _REFUSALS:
            state = "gone"
        elif status == "parked" or status in _UNKNOWN:
            state = "parked" if status == "parked" else "unknown"
        has_topic = status == "ok" or record.tagged_at
        phrases = [phrase.text for phrase in record.keyphrases if phrase.text and not phrase.brand] if has_topic else []
        status += f" {record.http_status}" if status == "http_error" and record.http_status else ""
        url, title, description = record.url or "", record.title or "", record.description or ""
        name, fetched_at = record.input or url, record.fetched_at or ""
        return cls(name, fetched_at, status, state, url, title[:150], description[:300], phrases)

    def stems(self) -> set[str]:
        return set(_STEMS.findall(" ".join([self.title, self.description, *self.phrases[:10]]).lower()))


_decode = msgspec.msgpack.Decoder(Site).decode


def _by_site(records: Iterable[Record]) -> DiskMap[bytes]:
    sites = DiskMap[bytes]()
    for site in map(Site.of, records):
        sites.add(site_key(site.input), msgspec.msgpack.encode(site))
    return sites


def _newest(stored: list[bytes]) -> dict[str, Site]:
    """Of each spelling, since a file may hold several crawls."""
    return {site.input: site for site in sorted(map(_decode, stored), key=lambda site: site.fetched_at)}


def _change_of_place(old: Site, new: Site) -> Change | None:
    if new.state == "parked" != old.state:
        return Change(new.input, "parked", old.status, new.status)
    if (old.state, new.state) == ("live", "gone"):
        return Change(new.input, "died", old.status, new.status)
    if old.state in ("gone", "parked") and new.status in ("ok", "needs_browser", "gated"):
        return Change(new.input, "revived", old.status, new.status)
    # A login page or a bot check often lies on someone else's domain.
    is_hidden = new.status in _WALLS or (old.status in _WALLS and not is_same_site(old.url, old.input))
    if old.url != new.url and old.state == new.state == "live" and not is_hidden:
        before, after = (registrable_domain(host_of(site.url)) for site in (old, new))
        if before and after and before != after:
            return Change(new.input, "moved", old.url, new.url)
    return None


def shared_words(old: Site, new: Site) -> float:
    """Of the site that has fewer. It is 1 where there is no topic to compare."""
    if 2 * len(set(old.phrases).intersection(new.phrases)) >= min(len(old.phrases), len(new.phrases)):
        return 1
    before, after = old.stems(), new.stems()
    return len(before & after) / max(1, min(len(before), len(after)))


def likeness(pairs: list[tuple[Site, Site]]) -> list[float]:
    """By site vectors, which know a topic in other words or another language. A name in both titles would sway them."""
    from extraction.categories.vectors import centred
    from sitetags.results.embedding import SiteEmbedder

    records = (
        Record(description=site.description, keyphrases=[Keyphrase(text, 1, False, []) for text in site.phrases])
        for site in chain.from_iterable(pairs)
    )
    vectors = (centred(vector[None])[0] for vector in SiteEmbedder("cpu").vectors(records) if vector is not None)
    return [float(next(vectors) @ next(vectors)) + shared_words(*pair) / 2 for pair in pairs]


def _new_topic(old: Site, new: Site) -> Change:
    return Change(new.input, "topic", "; ".join(old.phrases), "; ".join(new.phrases))


class Diff:
    """The changes, at most one for each input. Iterate once, and then read the `note`."""

    def __init__(self, old: Iterable[Record], new: Iterable[Record]) -> None:
        self.note = ""
        self._old, self._new = old, new
        self._close_calls: list[tuple[float, float, Site, Site]] = []

    def __iter__(self) -> Iterator[Change]:
        earlier, later, met = _by_site(self._old), _by_site(self._new), KeySet()
        for key in filter(met.add, later):
            spellings = _newest(earlier.get(key))
            for new in _newest(later.get(key)).values():
                old = spellings.get(new.input) or next(iter(spellings.values()), None)
                if change := self._compare(old, new) if old else Change(new.input, "added", None, new.status):
                    yield change
        yield from self._second_look()
        for key in filter(met.add, earlier):
            yield from (Change(old.input, "removed", old.status, None) for old in _newest(earlier.get(key)).values())

    def _compare(self, old: Site, new: Site) -> Change | None:
        if change := _change_of_place(old, new):
            return change
        if (shared := shared_words(old, new)) >= SHARED_WORDS:
            return None
        heapq.heappush(self._close_calls, (-abs(shared - SHARED_WORDS_ALONE), shared, old, new))
        if len(self._close_calls) <= MOST_SECOND_LOOKS:
            return None
        self.note = f"The model judged the topics of the {MOST_SECOND_LOOKS:,} closest calls, and words alone the rest."
        _, shared, old, new = heapq.heappop(self._close_calls)
        return _new_topic(old, new) if shared < SHARED_WORDS_ALONE else None

    def _second_look(self) -> Iterator[Change]:
        pairs = sorted((old, new) for *_, old, new in self._close_calls)
        try:
            differ = [score < ALIKE for score in likeness(pairs)] if pairs else []
        except SitetagsError:
            differ = [shared_words(*pair) < SHARED_WORDS_ALONE for pair in pairs]
            self.note = "The model could not be downloaded, so words alone judged the topics."
        return starmap(_new_topic, compress(pairs, differ))
