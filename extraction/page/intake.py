"""A document's record up to its tags: the limits, the page's kind and its language."""

import dataclasses
import re

from msgspec import UNSET
from msgspec.structs import replace

from extraction.files.text import decode
from extraction.page import Page, make_page, text_page
from extraction.page.kinds import Verdict, judge, says_nothing
from extraction.page.kinds.gates import find_gate
from extraction.page.kinds.shells import has_empty_mount, shown
from extraction.page.kinds.substance import ENOUGH_WORDS, prose_words
from extraction.page.markup import html_page, tree_page
from extraction.page.script_data import with_script_data
from extraction.page.tree import Tree, attribute
from extraction.page.visible import HIDDEN_TAG
from extraction.record import MAX_PAGE_BYTES, Document, Record
from extraction.text.languages import detect_language

_CONTROLS = re.compile("[\x00-\x08\x0e-\x1a]")
_JUNK = ("blocked", "parked", "placeholder", "error_page")
_DATA_WORDS, _AMPLE_DATA_WORDS = 40, 150
_INLINE_FRAME = f"iframe[srcdoc]:not({HIDDEN_TAG} *)"
_LETTER = re.compile(r"[^\W\d_]")


def admit(document: Document) -> tuple[Record, Page | None]:
    """The record, and the page if it is to be tagged."""
    record = replace(document.record, keyphrases=[])
    if document.record.status != "ok":
        return record, None
    page, verdict = _read(document)
    if (record.http_status or 0) >= 400 and not (verdict and verdict.status == "blocked"):
        detail = record.detail or f"The server answered {record.http_status}."
        return replace(document.record, status="http_error", detail=detail), None
    if verdict:
        record.status, record.detail, record.redirect_to = verdict.status, verdict.detail, verdict.redirect_to or UNSET
    if page is None:
        return record, None
    if not verdict and (record.title or record.description):
        page = _in_its_frameset(page, record)
    record.title, record.description, record.words = page.title or None, page.description or None, page.words
    if record.status == "needs_browser":
        page = page.with_body(shown(page))
    elif verdict:
        return record, None
    elif not any(map(_LETTER.search, page.fragments)):
        return replace(record, status="no_text", detail="The page has no text."), None
    record.language = detect_language(page)
    return record, page if page.fragments else None


def _read(document: Document) -> tuple[Page | None, Verdict | None]:
    body = (document.text or "") if document.html is None else document.html
    if len(body) > MAX_PAGE_BYTES:
        return None, Verdict("too_large", f"The page is over {MAX_PAGE_BYTES // 1_000_000} MB.")
    content = decode(body, document.content_type) if isinstance(body, bytes) else body
    if content.startswith("%PDF-") or len(_CONTROLS.findall(content, 0, 1000)) > 3 + min(len(content), 1000) // 50:
        return None, Verdict("not_html", "The content is binary, not HTML or text.")
    if document.html is None:
        return text_page(content, document.title, document.record.url), None
    return _read_markup(content, document.record)


def _read_markup(html: str, fetch: Record) -> tuple[Page, Verdict | None]:
    tree = Tree(html)
    page = tree_page(tree, fetch.url)
    if tree.cut_at and page.words < 50:
        return page, Verdict("too_large", f"The page has over {tree.cut_at:,} tags, and hardly any text among those.")
    gate, page = find_gate(_with_inline_frame(page, tree), tree)
    if gate:
        behind = Tree(html)
        gate, page = find_gate(tree_page(behind, fetch.url, is_gated=True), behind)
    verdict = judge(page, tree, fetch)
    is_shell = bool(verdict and verdict.status == "needs_browser")
    if is_shell:
        page, words = with_script_data(page, tree)
        # A few sentences beside a description are mostly that again, and a browser finds better.
        if words >= (_AMPLE_DATA_WORDS if page.description and not fetch.rendered else _DATA_WORDS):
            return page, None
    # A cookie banner may be all that a shell has so far.
    may_fill = gate and gate.name == "consent" and is_shell and not fetch.rendered and has_empty_mount(tree)
    if gate and not may_fill and not (verdict and verdict.status in _JUNK):
        return page, Verdict(gate.status, f"{gate.detail}.")
    return page, verdict


def _in_its_frameset(page: Page, frameset: Record) -> Page:
    """No browser shows a frame's title or description, so its author often gave the good ones to the frameset."""
    title = max(frameset.title or "", page.title, key=lambda own: -1 if says_nothing(own) else len(own))
    head = make_page(page.url, title, max(frameset.description or "", page.description, key=len))
    whole = page.only(head.distinct_fragments() + page.body())
    return dataclasses.replace(whole, title=head.title, description=head.description)


def _with_inline_frame(page: Page, tree: Tree) -> Page:
    """An iframe may carry its own markup, which is the page's content if it says more than the rest."""
    if (prose := prose_words(page)) < ENOUGH_WORDS and (frame := tree.document.select_one(_INLINE_FRAME)):
        framed = html_page(attribute(frame, "srcdoc"))
        if prose_words(framed) > prose:
            return dataclasses.replace(page.with_body(framed.body() + page.body()), words=page.words + framed.words)
    return page
