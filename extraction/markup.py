"""HTML to a Page."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import unescape
from itertools import chain, islice
from typing import Any

from lxml import etree
from parsel import Selector

from extraction.page import Page, Zone, start_page


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_STYLE_TAGS = _names(
    "abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q ruby s samp small span strike "
    "strong sub time tt u var wbr"
)
_MAYBE_INLINE = _STYLE_TAGS | {"a", "br"}
_UNSEEN_TAGS = _names(
    "applet audio canvas datalist iframe link math meta noembed noframes noscript object rp rt script select style "
    "svg template textarea title video"
)
# These stay hidden only until a script has run, and their classes describe the whole page.
_PAGE_TAGS = _names("html body main")
_TAG_ZONES = {
    tag: int(zone)
    for tags, zone in {
        "h1": Zone.HEADING | Zone.H1,
        "h2": Zone.HEADING | Zone.H2,
        "h3 h4 h5 h6": Zone.HEADING,
        "a": Zone.LINK,
        "nav menu": Zone.MENU,
        "footer": Zone.FOOTER,
        "button label": Zone.CONTROL,
        "dialog": Zone.NOTICE,
        "li": Zone.LIST,
        "p": Zone.PARAGRAPH,
    }.items()
    for tag in tags.split()
}
_HIDDEN = 1 << 30
# Words in a class, id or role.
_NAME_ZONES = {
    word: int(zone)
    for words, zone in {
        "nav menu breadcrumb": Zone.MENU,
        "footer contentinfo copyright": Zone.FOOTER,
        "btn button": Zone.CONTROL,
        "cookie consent gdpr modal dialog popup": Zone.NOTICE,
    }.items()
    for word in words.split()
}
_HIDING_CLASSES = _names("sr-only screen-reader-text visually-hidden visuallyhidden")
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_LETTER = re.compile(r"[^\W\d_]")
_LINKED_DATA_NAME = re.compile(r'"(?:name|legalName|alternateName)"\s*:\s*"([^"]{1,100})"')
_META_HINTS = {
    "application-name": "name",
    "og:title": "social",
    "og:description": "social",
    "twitter:title": "social",
    "twitter:description": "social",
}
_NOT_BODY = int(Zone.HEADING | Zone.LINK | Zone.MENU | Zone.FOOTER)
_BODY, _MENU = Zone.BODY.value, Zone.MENU.value
_ONE_LINE = int(Zone.HEADING | Zone.LINK)
_MAX_HINT_CHARACTERS = 2000
_MAX_ATTRIBUTES = 2000
_HARMLESS_BYTES = 500_000


class TooManyAttributesError(ValueError):
    pass


class _AttributeCheck:
    """A dry run of the parser, because building a tree takes time in the square of one tag's attributes."""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(attributes) > _MAX_ATTRIBUTES:
            raise TooManyAttributesError(f"A tag has over {_MAX_ATTRIBUTES:,} attributes.")

    def close(self) -> None:
        pass


def html_page(html: str, url: str | None = None) -> Page:
    body = html.encode(errors="replace") or b" "
    if len(body) > _HARMLESS_BYTES:
        etree.fromstring(body, etree.HTMLParser(target=_AttributeCheck(), huge_tree=True, encoding="utf-8"))  # type: ignore
    root: etree._Element = Selector(body=body, type="html").root
    parser = root.getroottree().parser
    # Plain elements are several times cheaper to make than lxml.html's.
    parser.set_element_class_lookup(None)
    etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction)
    metas: dict[str, str] = {}
    for meta in root.iter("meta"):
        if content := meta.get("content"):
            metas.setdefault((meta.get("name") or meta.get("property") or "").lower(), content)
    titles = (title.text for title in root.iter("title") if next(title.iterancestors("svg"), None) is None)
    # Site builders often escape these twice.
    title = unescape(next(titles, None) or metas.get("og:title", ""))
    description = unescape(metas.get("description") or metas.get("og:description", ""))
    page = start_page(url, title, description)
    page.root, page.declared_language, page.hints = root, root.get("lang", ""), _hints(root, metas)
    page.too_deep = any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log.filter_from_fatals())
    _add_visible_text(page, root)
    return page


def _hints(root: etree._Element, metas: dict[str, str]) -> dict[str, str]:
    hints: dict[str, list[str]] = {"name": [], "social": [], "alt": []}
    for name, source in _META_HINTS.items():
        hints[source].append(metas.get(name, ""))
    hints["alt"] += (image.get("alt", "") for image in root.iter("img"))
    for script in root.iter("script"):
        if script.get("type") == "application/ld+json":
            hints["name"] += _LINKED_DATA_NAME.findall(script.text or "")[:3]
    hints["site_name"] = [metas.get("og:site_name", "")]
    return {source: "\n".join(dict.fromkeys(texts))[:_MAX_HINT_CHARACTERS] for source, texts in hints.items()}


def _follows_its_like(element: etree._Element) -> bool:
    previous = element.getprevious()
    return previous is not None and previous.tag == element.tag and not (previous.tail or "").strip()


def _is_inline(element: etree._Element, tag: str, before: str, zones: int) -> bool:
    """Whether the element goes on with the text before it, or starts a fragment of its own."""
    if tag == "a":
        tail = element.tail
        in_sentence = (before and _LETTER.search(before)) or (tail and not tail.isspace() and _LETTER.search(tail))
        return bool(in_sentence) and len(element) == 0 and not _follows_its_like(element)
    if tag == "span" and before:
        # Words that would touch, as in "HomeAbout us", are laid out apart. A logo's "WordPress" is not.
        text = element.text or ""
        touches = before[-1:].isalnum() and not before[-1].isupper() and text[:1].isupper() and text[1:2].islower()
        return not (touches and (" " in text or _follows_its_like(element)))
    return tag in _STYLE_TAGS or (tag == "br" and bool(zones & _ONE_LINE))


@lru_cache(maxsize=20_000)
def _named_zones(names: str) -> int:
    if not _HIDING_CLASSES.isdisjoint(names.split()):
        return _HIDDEN
    names, zones = names.lower().replace("unav", ""), 0  # "unavailable" is no "nav".
    for word in _NAME_ZONES:
        if word in names:
            zones |= _NAME_ZONES[word]
    return zones


def _attribute_zones(element: Any, naming: tuple[str, ...]) -> int:
    zones = 0
    for name in element.keys():  # noqa: SIM118
        if name in naming:
            zones |= _named_zones(element.get(name)[:300])
        elif name == "hidden" or (name == "style" and _HIDING_STYLE.search(element.get(name))):
            return _HIDDEN
    return zones


def _add_visible_text(page: Page, root: Any) -> None:
    # A wrapper of the whole page may be named for its parts, as "has-sticky-menu" is.
    wrappers = {
        wrapper for tag in ("main", "h1") for core in islice(root.iter(tag), 1) for wrapper in core.iterancestors()
    }
    pending: list[str] = []
    zones, add = 0, page.add
    # For each open element: its siblings to come, the zones around it (None if it is inline), and the text after it.
    stack: list[tuple[Iterator[Any], int | None, str | None]] = []
    siblings: Iterator[Any] = chain([root], root.itersiblings("html"))  # What follows </html> is shown too.

    def flush() -> None:
        add("".join(pending), zones if zones & _NOT_BODY else zones | _BODY)
        pending.clear()

    while True:
        element = next(siblings, None)
        if element is not None:
            tag, text, has_children, outer = element.tag, element.text, len(element), None
            if tag in _UNSEEN_TAGS:
                own = _HIDDEN
            elif (text or has_children) and tag not in _PAGE_TAGS:
                # A menu's items have names by the hundred, and none that tells anything new.
                own = _attribute_zones(element, () if tag == "li" and zones & _MENU else ("class", "id", "role"))
            else:
                own = 0
            if own & _HIDDEN:
                text, has_children = None, 0
            elif tag in _MAYBE_INLINE and _is_inline(element, tag, pending[-1] if pending else "", zones):
                text = " " if tag == "br" else text
            else:
                if pending:
                    flush()
                outer = zones
                zones |= _TAG_ZONES.get(tag, 0) | (own if own and element not in wrappers else 0)
            if text and (pending or not text.isspace()):
                pending.append(text)
            if has_children:
                stack.append((siblings, outer, element.tail))
                siblings = iter(element)
                continue
            tail = element.tail
        elif stack:
            siblings, outer, tail = stack.pop()
        else:
            return
        if outer is not None:
            if pending:
                flush()
            zones = outer
        if tail and (pending or not tail.isspace()):
            pending.append(tail)
