"""HTML to a Page."""

import re
from functools import lru_cache
from html import unescape

from lxml import etree
from parsel import Selector

from extraction.page import Page, Zone, start_page


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_STYLE_TAGS = _names(
    "abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q ruby s samp small span strike "
    "strong sub time tt u var wbr"
)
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
_NAME_ZONES = [
    (re.compile(pattern), int(zone))
    for pattern, zone in {
        r"(?<![a-z])nav|menu|breadcrumb": Zone.MENU,
        r"footer|contentinfo|copyright": Zone.FOOTER,
        r"btn|button": Zone.CONTROL,
        r"cookie|consent|gdpr|modal|dialog|popup": Zone.NOTICE,
        r"(?<!\S)(sr-only|screen-reader-text|visually-?hidden)(?!\S)": _HIDDEN,
    }.items()
]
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
_BODY = Zone.BODY.value
_ONE_LINE = int(Zone.HEADING | Zone.LINK)
_MAX_HINT_CHARACTERS = 2000


def html_page(html: str, url: str | None = None) -> Page:
    root: etree._Element = Selector(body=html.encode(errors="replace") or b" ", type="html").root
    parser = root.getroottree().parser
    # Plain elements are several times cheaper to make than lxml.html's.
    parser.set_element_class_lookup(None)
    etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction)  # type: ignore[arg-type]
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
    for top in (root, *root.itersiblings("html")):  # What follows </html> is shown too.
        _add_visible_text(page, top)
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


@lru_cache(maxsize=20_000)
def _named_zones(names: str) -> int:
    names = names.lower()
    return sum(zone for pattern, zone in _NAME_ZONES if pattern.search(names))


def _attribute_zones(element: etree._Element) -> int:
    zones = 0
    for name, value in element.items():
        if name == "class" or name == "id" or name == "role":
            zones |= _named_zones(value[:300])  # type: ignore[arg-type]
        elif name == "hidden" or (name == "style" and _HIDING_STYLE.search(value)):  # type: ignore[arg-type]
            return _HIDDEN
    return zones


def _follows_its_like(element: etree._Element) -> bool:
    previous = element.getprevious()
    return previous is not None and previous.tag == element.tag and not (previous.tail or "").strip()


def _is_inline(element: etree._Element, tag: str, before: str, zones: int) -> bool:
    """Whether the element goes on with the text before it, or starts a fragment of its own."""
    if tag == "a":
        in_sentence = _LETTER.search(element.tail or "") or _LETTER.search(before)
        return bool(in_sentence) and len(element) == 0 and not _follows_its_like(element)
    if tag == "span":  # Words that would touch, as in "HomeAbout us", are laid out apart. A logo's "WordPress" is not.
        text = element.text or ""
        touches = before[-1:].isalnum() and not before[-1].isupper() and text[:1].isupper() and text[1:2].islower()
        return not (touches and (" " in text or _follows_its_like(element)))
    return tag in _STYLE_TAGS or (tag == "br" and bool(zones & _ONE_LINE))


def _add_visible_text(page: Page, root: etree._Element) -> None:
    pending: list[str] = []
    zones = 0
    outer_zones: list[int | None] = []  # For each open element; None if it is inline.

    def flush() -> None:
        page.add("".join(pending), zones if zones & _NOT_BODY else zones | _BODY)
        pending.clear()

    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "start":
            tag = element.tag
            own = _HIDDEN if tag in _UNSEEN_TAGS else 0 if tag in _PAGE_TAGS else _attribute_zones(element)
            if own & _HIDDEN:
                walk.skip_subtree()
                outer_zones.append(None)
                continue
            if _is_inline(element, tag, pending[-1] if pending else "", zones):
                outer_zones.append(None)
                text = " " if tag == "br" else element.text
            else:
                if pending:
                    flush()
                outer_zones.append(zones)
                zones |= own | _TAG_ZONES.get(tag, 0)
                text = element.text
        else:
            if (outer := outer_zones.pop()) is not None:
                if pending:
                    flush()
                zones = outer
            text = element.tail
        if text and (pending or not text.isspace()):
            pending.append(text)
    flush()
