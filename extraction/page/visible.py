"""The text that a parsed page shows, as fragments with their zones."""

import re
from functools import cached_property, partial
from itertools import islice
from typing import Any

from turbohtml import Element, Node, Text

from extraction.page import AROUND, Zone
from extraction.page.layout import Layout
from extraction.page.naming import HIDDEN, HIDING_CLASSES, MARKED, NAMED_ZONES, is_hidden
from extraction.page.tree import Tree, attribute


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_STYLE_TAGS = _names(
    "abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q rb ruby s samp small span strike "
    "slot strong sub time tt u var wbr"
)
_MAYBE_INLINE = _STYLE_TAGS | {"a"}
HIDDEN_TAG = "noscript"  # What a hidden element becomes.
_UNSEEN_TAGS = _names(
    "applet audio canvas datalist head iframe link math meta noembed noframes noscript object rp rt rtc script "
    "select style svg template textarea title video"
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
_MENU_TAGS = _names("a li ul")  # In a menu these have many names, and none tells more.
_NOT_IN_LABELS = ("b", "em", "font", "h1", "h2", "h3", "h4", "h5", "h6", "p", "strong", "u", "wbr")
_UNSEEN_IN_LABELS = f":not(li, a, div, ul):is({', '.join([*_UNSEEN_TAGS, *(f'.{name}' for name in HIDING_CLASSES)])})"
_MENU_OR_FOOTER, _LISTED_LINK = int(Zone.MENU | Zone.FOOTER), int(Zone.LIST | Zone.LINK)
_LETTER = re.compile(r"[^\W\d_]")
_NOT_BODY = int(Zone.HEADING | Zone.LINK | Zone.MENU | Zone.FOOTER)
_ONE_LINE = int(Zone.HEADING | Zone.LINK)
_BODY, _MENU, _NOTICE = Zone.BODY.value, Zone.MENU.value, Zone.NOTICE.value
_END = "\0"  # Of a fragment. The parser lets none through.
_WRAPPER_NAME = re.compile("page|wrap|content|container|main|site|body|app|root|layout", re.I)
_FEWEST_HIDDEN_CHARACTERS, _THIN_CHARACTERS = 100, 1500
_MOST_HIDDEN_BLOCKS = 5
_MAX_CLASS_CHARACTERS = 1000


def visible_text(tree: Tree, is_gated: bool = False) -> tuple[list[str], list[int]]:
    """The fragments, not yet tidied, and their zones."""
    # A wrapper of the whole page may be named for its parts, as "has-sticky-menu" is.
    wrappers: set[Node] = {own for tag in ("main", "h1") for core in tree.elements[tag][:1] for own in core.ancestors}
    blocks = []
    for element in tree.document.select(MARKED):
        if names := f"{element.attr('id', '')} {element.attr('role', '')}".strip():
            element.attrs["class"] = f"{names} {element.attr('class', '')}"[:_MAX_CLASS_CHARACTERS]
        if element.tag not in _PAGE_TAGS and element.tag not in _UNSEEN_TAGS and is_hidden(element):
            element.tag = HIDDEN_TAG
            blocks.append(element)
    read = partial(_Reading, wrappers=wrappers, layout=Layout(tree))
    shown = read(tree.document)
    likely = (
        block
        for block in blocks
        if block in wrappers or (_is_like_content(block) and (is_gated or shown.prose < _THIN_CHARACTERS))
    )
    for block in islice(likely, _MOST_HIDDEN_BLOCKS if is_gated or tree.elements["script"] else 0):
        # A wrapper that is hidden until a script has run says more than all that is shown, a gate's words apart.
        if read(block).prose > max(0 if is_gated else shown.prose, _FEWEST_HIDDEN_CHARACTERS):
            block.tag = "div"
            shown = read(tree.document)
            break
    return shown.texts, _without_a_false_notice(shown.zones)


def _without_a_false_notice(zones: list[int]) -> list[int]:
    """What holds the menus and nearly all else is no dialog, though Drupal calls it one."""
    inside = [own for own in zones if own & _NOTICE] if zones[len(zones) // 2] & _NOTICE else []
    is_false = len(inside) > 0.7 * len(zones) and any(own & _MENU for own in inside)
    return [own & ~_NOTICE for own in zones] if is_false else zones


def _is_like_content(block: Element) -> bool:
    names = attribute(block, "class")
    return not NAMED_ZONES[names] and bool(
        block.select_one("h1, h2, p" if _WRAPPER_NAME.search(names) else "h1, h2, p + p")
    )


class _Reading:
    def __init__(self, root: Node, wrappers: set[Node], layout: Layout) -> None:
        self._wrappers, self._layout = wrappers, layout
        self._pieces: list[str] = []
        self._ended: list[int] = []  # The zones of each fragment that has ended.
        self._last = root
        self._read(root, 0, "")
        self.texts = "".join(self._pieces).split(_END)
        self.zones = [zones if zones & _NOT_BODY else zones | _BODY for zones in (*self._ended, 0)]

    @cached_property
    def prose(self) -> int:
        return sum(len(text.strip()) for text, zones in zip(self.texts, self.zones, strict=True) if not zones & AROUND)

    def _read(self, nodes: Any, zones: int, before: str) -> str:
        """Takes and returns the open fragment's last piece. Most of a page's cost is here, so it makes few calls."""
        for node in nodes:
            if type(node) is Text:
                text = node.text
                if before:
                    if text[:2].isalpha() and before[-2:].isalpha() and self._layout.are_apart(self._last, node):
                        self._pieces.append(" ")
                elif text.isspace():
                    continue
                self._pieces.append(before := text)
                self._last = node
                continue
            if type(node) is not Element or (tag := node.tag) in _UNSEEN_TAGS:
                continue
            if not (children := node.children):
                if before and tag not in _STYLE_TAGS:
                    before = self._pass_empty(node, zones, before)
                continue
            inner = 0 if tag in _MENU_TAGS and zones & _MENU else NAMED_ZONES[node.attr("class")]
            if inner:
                if inner >= HIDDEN:
                    continue
                if tag in _PAGE_TAGS or node in self._wrappers:
                    inner = 0
            if tag in _MAYBE_INLINE and (
                _is_in_a_sentence(node, before) if tag == "a" else not (before and _starts_a_label(node, before))
            ):
                before = self._read(children, zones, before)
                continue
            if before:
                self._pieces.append(_END)
                self._ended.append(zones)
                before = ""
            inner |= zones | _TAG_ZONES.get(tag, 0)
            if tag == "ul" and inner & _MENU_OR_FOOTER and next(node.iter_elements(_NOT_IN_LABELS), None) is None:
                self._read_labels(node, inner | _LISTED_LINK)
            elif self._read(children, inner, ""):  # The parser nests no deeper than 512.
                self._pieces.append(_END)
                self._ended.append(inner)
        return before

    def _read_labels(self, links: Element, zones: int) -> None:
        """Lists of links are almost half of a page's elements, and need no walk."""
        if labels := list(links.remove(_UNSEEN_IN_LABELS).stripped_strings):
            self._pieces += _END.join(labels), _END
            self._ended += [zones] * len(labels)

    def _pass_empty(self, element: Element, zones: int, before: str) -> str:
        if element.tag == "br" and zones & _ONE_LINE:
            self._pieces.append(before := " ")
        elif element.tag != "a" or not _is_in_a_sentence(element, before):
            self._pieces.append(_END)
            self._ended.append(zones)
            return ""
        return before


def _follows_its_like(element: Element) -> bool:
    previous = element.previous_sibling
    if isinstance(previous, Text) and previous.text.isspace():
        previous = previous.previous_sibling
    return isinstance(previous, Element) and previous.tag == element.tag


def _is_in_a_sentence(link: Element, before: str) -> bool:
    after = link.next_sibling
    if (before and _LETTER.search(before)) or (type(after) is Text and _LETTER.search(after.text)):
        return next(link.iter_elements(), None) is None and not _follows_its_like(link)
    return False


def _starts_a_label(span: Element, before: str) -> bool:
    """Words that would touch, as in "HomeAbout us", are laid out apart. A logo's "WordPress" is not."""
    if not before[-1].isalnum() or before[-1].isupper() or span.tag != "span" or not isinstance(first := span[0], Text):
        return False
    text = first.text
    return text[:1].isupper() and text[1:2].islower() and (" " in text or _follows_its_like(span))
