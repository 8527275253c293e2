"""Pages that are not a site's own content.

The less a page has to say for itself, the weaker the sign that decides it. On a page of ordinary length only the
title and a meta refresh are looked at.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from extraction.page import AROUND, HEAD, Page, Zone
from extraction.page.kinds.forwarding import main_frame, refresh_target, script_target
from extraction.page.kinds.shells import is_script_redirect, is_shell, refuses_the_browser, shown
from extraction.page.kinds.signs import DOMAIN, TITLE_PARTS, Kind, signs
from extraction.page.kinds.substance import count_words
from extraction.page.tree import Tree
from extraction.record import Record, Status

ONLY_A_NAME = "The page shows no more than a name."
ONLY_A_FRAME = "The page only shows another in a frame"

_LONG_WORDS = 1200  # Servers' default pages and domain sellers' landing pages stay under this.
_SHORT_WORDS = 300
_BRIEF_WORDS = 120
_SEARCHED_SOURCE = 30_000
_MAX_NAME_CHARACTERS = 80  # On a long run of domain names, _NAME_ALONE takes exponential time.

_CODE = re.compile(r"[45][0-2]\d\b")
_H1, _HEADING, _MENU, _LINK = int(Zone.H1), int(Zone.HEADING), int(Zone.MENU), int(Zone.LINK)
_NAME_ALONE = re.compile(r"(?:(?:welcome to|untitled(?: document| page)?|home|index|document|(?:\w+ )?_domain_) ?)+")


class Verdict(NamedTuple):
    status: Status
    detail: str
    redirect_to: str | None = None


def judge(page: Page, tree: Tree, fetch: Record) -> Verdict | None:
    """What the page is instead of content, if anything."""
    words = max(page.words, page.characters // 8)
    brief = words <= _BRIEF_WORDS
    refused = (fetch.http_status or 0) >= 400
    if words <= 60 and (kind := _marked(page, tree.source[:_SEARCHED_SOURCE])):
        return Verdict(kind.status, f"{kind.detail}.")
    if not refused and (target := refresh_target(page, tree, 30 if brief else 1)):
        return _redirect("The page forwards to another by a meta refresh", target)
    if words > _LONG_WORDS:
        return None
    for kind in _said(page, words):
        if kind.name == "challenge" or not refused:
            return Verdict(kind.status, f"{kind.detail}.")
    body = [text for text, _ in page.body()] if brief else None
    is_bare = body is not None and (sum(map(count_words, body)) <= 5 or tree.document.find("frameset"))
    if is_bare and (target := main_frame(page, tree)):
        return _redirect(ONLY_A_FRAME, target)
    if not (fetch.rendered and shown(page)):  # What the scripts left is all that there is.
        if brief and (target := script_target(page, tree)):
            return _redirect("The page forwards to another by a script", target)
        if brief and is_script_redirect(page, tree):
            return Verdict("redirect", "The page forwards to another by a script.")
        if is_shell(page, tree):
            return Verdict("needs_browser", "The page is empty until its scripts have run.")
    if brief and not refused and refuses_the_browser(page):
        return Verdict("blocked", "The site turns away browsers that it does not know.")
    if body and words <= 8 and says_nothing(" ".join(page.fragments)):
        return Verdict("placeholder", ONLY_A_NAME)
    if page.words == 1 and not body and page.title.isascii() and not tree.elements["img"]:
        return Verdict("no_text", "The page has no text but a one-word title.")
    return None


def says_nothing(text: str) -> bool:
    """Whether it is only a domain name or a stand-in, such as "Untitled Document"."""
    return len(text) <= _MAX_NAME_CHARACTERS and bool(_NAME_ALONE.fullmatch(signs().plain(text.replace("@", " "))))


def _redirect(how: str, target: str) -> Verdict:
    is_absolute = target.lower().startswith(("http://", "https://"))
    return Verdict("redirect", f"{how}.", target) if is_absolute else Verdict("redirect", f"{how}: {target[:200]}")


def _marked(page: Page, source: str) -> Kind | None:
    """The kind that the source of a nearly empty page gives away."""
    known = signs()
    bare = page.words <= 8 and not page.description and source.count("<") < 25
    markers = known.markers | (known.bare_markers if bare else {})
    if bare and "document.cookie" in source and "location.reload" in source:  # A home-made test for a browser.
        return known.kinds["challenge"]
    return next((kind for marker, kind in markers.items() if marker in source), None)


def _said(page: Page, words: int) -> Iterator[Kind]:
    """The kinds that the page's wording shows, the surest first."""
    known = signs()
    title = known.plain(page.title)
    in_title = known.sentences.find(title)
    yield from (kind for said, kind in in_title.items() if words <= _BRIEF_WORDS or _fills_a_part(said, page.title))
    if title in ("error", "404") and not page.description:
        yield known.kinds["error"]
    if words > _SHORT_WORDS:
        return
    fragments = list(zip(page.fragments, page.zones, strict=True))
    own = [(text, zones) for text, zones in fragments if not zones & (AROUND | HEAD)]
    prose = sum(count_words(text) for text, _ in own)
    links = sum(bool(zones & _LINK) for zones in page.zones)
    unfurnished = links <= 6 and not page.description
    if prose > (200 if links <= 20 else 80):
        return
    text = " ".join(text for text, zones in fragments if not zones & _MENU)
    plain = known.plain(text)
    found = Counter(known.sentences.find(plain).values())
    for kind in filter(found.get, known.kinds.values()):
        in_heading = any(kind in known.sentences.find(known.plain(text)).values() for text, z in own if z & _HEADING)
        enough = found[kind] > 1 or prose <= (100 if unfurnished else 60 if in_heading else 30)
        if enough and not (kind.name == "parked" and _lists_domains(text)):
            yield kind
    headlines = TITLE_PARTS.split(page.title) if prose <= (200 if unfurnished else 60) else []
    if prose <= 40:
        is_note = prose <= 25 and links <= 6 and sum(bool(zones & _HEADING) for _, zones in own) <= 2
        headlines += [text for text, zones in own if len(text) < 60 and (zones & _H1 or is_note)]
    yield from filter(None, (known.headlines.get(known.plain(text)) for text in headlines))
    if prose <= 15 and not page.description:
        labels = [title, known.plain(" ".join(text for text, _ in own)) if links <= 2 else ""]
        yield from filter(None, map(known.labels.get, labels))
    if prose <= 6 and links <= 2 and (after_name := known.headlines.get(title.partition(" ")[2])):
        yield after_name  # As in "Hostly Not Found".
    if unfurnished and prose <= 120 and len(cues := known.cues.find(plain)) + bool(_CODE.match(title)) >= 2:
        yield Counter(cues.values()).most_common(1)[0][0]


def _fills_a_part(said: str, title: str) -> bool:
    """Whether the sentence is about all of one part of the title, and not the subject of an article."""
    parts = [signs().plain(part) for part in (title, title.rpartition(". ")[2], *TITLE_PARTS.split(title))]
    return any(said in part and len(part) <= len(said) + 12 for part in parts)


def _lists_domains(text: str) -> bool:
    """A seller's own site names many domains, and a parked page names itself and its seller."""
    return len({name.removeprefix("www.") for name in DOMAIN.findall(text.lower())}) > 3
