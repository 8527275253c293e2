"""HTML parsed by the rules of a browser that runs scripts."""

import re
from collections import defaultdict
from itertools import accumulate

import turbohtml
from turbohtml import Element

MAX_TAGS = 100_000

# The parser copies each unclosed one of these into every later block. Past its depth of 512, it tries at every text.
_REOPENED = ("b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u")
_FORMATTING = re.compile(rf"<(/?)(?:{'|'.join(_REOPENED)})[\s>]", re.I)
_MOST_UNCLOSED, _MAX_TAGS_WITH_UNCLOSED = 500, 8000
_COPIED_AND_READ = ("class", "id", "role", "slot", "style")
_MOST_COPIED_CHARACTERS, _LEAST_SIZE = 20_000_000, 20  # So at most 200,000 copies, however bare.
_HARMLESS_TAGS_BY_CHARACTERS = 400_000_000  # Most pages are under it, and need no count.
_MOST_STREAMED_PARTS = 500

_LOOKED_UP = ("base", "h1", "img", "input", "main", "meta", "script", "slot", "style", "template", "title")
_COUNTER = re.compile(
    r"googletagmanager\.com|google-analytics\.com|gtag\(|_gaq\.push|_gat\._|urchinTracker|fbevents\.js|_paq\.push|hotjar\.com"
    r"|statcounter\.com|cloudflareinsights\.com|plausible\.io|hm\.baidu\.com|mc\.yandex\.ru|clarity\.ms"
)


class Tree:
    """`elements` has those that every page is asked for, by tag name, since each search of the tree is slow."""

    def __init__(self, html: str) -> None:
        tags = html.count("<")
        self._parse(html, _tags_to_cut_at(html, tags))
        while (tags := self.cut_at or tags) * len(html) > _HARMLESS_TAGS_BY_CHARACTERS and self._has_heavy_copies():
            self._parse(html, tags // 4)
        self.elements: dict[str, list[Element]] = defaultdict(list)
        for element in self.document.iter_elements(_LOOKED_UP):
            self.elements[element.tag].append(element)
        if templates := self.elements["template"]:
            self._open_shadow_roots(templates)
            self._place_streamed_parts(templates)

    def own_scripts(self) -> list[Element]:
        """The scripts that may change the page: not data, and not those that count its visitors."""
        return [
            script
            for script in self.elements["script"]
            if "json" not in attribute(script, "type") and not _counts_visitors(script.attr("src") or script.text)
        ]

    def _parse(self, html: str, cut_at: int | None) -> None:
        self.cut_at, self.source = cut_at, "<".join(html.split("<", cut_at)[:-1]) if cut_at else html
        # Shadow roots stay templates, because a closed one can't be read once it is attached.
        self.document = turbohtml.parse(
            self.source, positions=False, scripting=True, allow_declarative_shadow_roots=False
        )

    def _has_heavy_copies(self) -> bool:
        """The copies of a tag share its attributes, but we would read each one's."""
        elements = self.document.iter_elements(("a", *_REOPENED))
        sizes = (_LEAST_SIZE + len(own.attr(name) or "") for own in elements for name in _COPIED_AND_READ)
        return any(total > _MOST_COPIED_CHARACTERS for total in accumulate(sizes))

    def _open_shadow_roots(self, templates: list[Element]) -> None:
        for template in templates:
            if template.attr("shadowrootmode") or template.attr("shadowroot"):
                template.replace_with(*(node for content in template.children for node in content))
        if slots := self.elements["slot"]:  # What a slot holds is shown only if nothing fills it.
            filled = {attribute(own, "slot") for own in self.document.select("[slot]")}
            for slot in slots:
                if slot.attr("name") in filled:
                    slot.clear()

    def _place_streamed_parts(self, templates: list[Element]) -> None:
        """React sends what was slow to make last, hidden, as "S:1", for a script to put in the place "B:1" or "P:1"."""
        places = {name[2:]: own for own in templates if (name := attribute(own, "id"))[:2] in ("B:", "P:")}
        for part in self.document.select('[hidden][id^="S:"]')[:_MOST_STREAMED_PARTS] if places else ():
            if (place := places.pop(attribute(part, "id")[2:], None)) and part not in place.ancestors:
                del part.attrs["hidden"]
                place.replace_with(part)


def _tags_to_cut_at(html: str, tags: int) -> int | None:
    if tags <= _MAX_TAGS_WITH_UNCLOSED:
        return None
    slashes = _FORMATTING.findall(html)
    if len(slashes) - 2 * slashes.count("/") > _MOST_UNCLOSED:
        return _MAX_TAGS_WITH_UNCLOSED
    return MAX_TAGS if tags > MAX_TAGS else None


def _counts_visitors(code: str) -> bool:
    return len(code) < 1000 and bool(_COUNTER.search(code)) and "location.r" not in code and "innerHTML" not in code


def attribute(element: Element, name: str) -> str:
    return element.attr(name) or ""
