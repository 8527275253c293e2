"""HTML parsed by the rules of a browser that runs scripts."""

import re
from collections import defaultdict

import turbohtml
from turbohtml import Element

MAX_TAGS = 100_000

# Past its depth of 512, the parser tries again at every text to reopen each unclosed one of these.
_FORMATTING = re.compile(r"<(/?)(?:[bisu]|big|code|em|font|nobr|small|strike|strong|tt)[\s>]", re.I)
_MOST_UNCLOSED, _MAX_TAGS_WITH_UNCLOSED = 500, 8000
_MOST_STREAMED_PARTS = 500

_LOOKED_UP = ("base", "h1", "img", "input", "main", "meta", "script", "slot", "style", "template", "title")
_COUNTER = re.compile(
    r"googletagmanager\.com|google-analytics\.com|gtag\(|_gaq\.push|_gat\._|urchinTracker|fbevents\.js|_paq\.push|hotjar\.com"
    r"|statcounter\.com|cloudflareinsights\.com|plausible\.io|hm\.baidu\.com|mc\.yandex\.ru|clarity\.ms"
)


class Tree:
    """`elements` has those that every page is asked for, by tag name, since each search of the tree is slow."""

    def __init__(self, html: str) -> None:
        self.cut_at = _tags_to_cut_at(html)
        self.source = "<".join(html.split("<", self.cut_at)[:-1]) if self.cut_at else html
        # Shadow roots stay templates, because a closed one can't be read once it is attached.
        self.document = turbohtml.parse(
            self.source, positions=False, scripting=True, allow_declarative_shadow_roots=False
        )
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


def _tags_to_cut_at(html: str) -> int | None:
    if (tags := html.count("<")) <= _MAX_TAGS_WITH_UNCLOSED:
        return None
    slashes = _FORMATTING.findall(html)
    if len(slashes) - 2 * slashes.count("/") > _MOST_UNCLOSED:
        return _MAX_TAGS_WITH_UNCLOSED
    return MAX_TAGS if tags > MAX_TAGS else None


def _counts_visitors(code: str) -> bool:
    return len(code) < 1000 and bool(_COUNTER.search(code)) and "location.r" not in code and "innerHTML" not in code


def attribute(element: Element, name: str) -> str:
    return element.attr(name) or ""
