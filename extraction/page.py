"""HTML or plain text to a Page: fragments of visible text, each with its zones."""

import re
from dataclasses import dataclass, field
from enum import IntFlag

from lxml import etree
from parsel import Selector


class Zone(IntFlag):
    """Where a fragment stands. A fragment may be in several zones, such as a link in the menu."""

    TITLE = 1
    DESCRIPTION = 2
    HEADING = 4
    BODY = 8
    LINK = 16
    MENU = 32
    FOOTER = 64
    H1 = 128
    CONTROL = 256  # Buttons, labels, and notices about cookies.
    LIST = 512
    PARAGRAPH = 1024
    H2 = 2048


@dataclass(slots=True)
class Page:
    url: str | None = None
    title: str = ""
    description: str = ""
    # The title, the description, and then the visible text in page order.
    fragments: list[str] = field(default_factory=list)
    zones: list[int] = field(default_factory=list)
    # Text that isn't shown but hints at what matters, by source: name, social, keywords, alt.
    hints: dict[str, str] = field(default_factory=dict)
    declared_language: str = ""
    root: etree._Element | None = None  # The whole parsed tree; None for plain text.

    def add(self, text: str, zone: int) -> None:
        if words := text.split():
            self.fragments.append(" ".join(words))
            self.zones.append(zone)


_STYLE_TAGS = frozenset(
    "abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp small span strike strong "
    "sub sup time tt u var wbr".split()
)
_UNSEEN_TAGS = frozenset(
    "applet audio canvas datalist iframe math noembed noframes noscript object rp rt script select style svg "
    "template textarea title video".split()
)
_TAG_ZONES: dict[str, int] = {
    tag: int(zone)
    for tags, zone in {
        "h1": Zone.HEADING | Zone.H1,
        "h2": Zone.HEADING | Zone.H2,
        "h3 h4 h5 h6": Zone.HEADING,
        "a": Zone.LINK,
        "nav menu": Zone.MENU,
        "footer": Zone.FOOTER,
        "button label dialog": Zone.CONTROL,
        "li": Zone.LIST,
        "p": Zone.PARAGRAPH,
    }.items()
    for tag in tags.split()
}
