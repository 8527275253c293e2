"""The link to take from a homepage that says nothing: its frame, the way in, or its About or products page."""

import re
from collections.abc import Iterator
from contextlib import suppress

from parsel import Selector
from yarl import URL

from extraction.files.text import decode
from extraction.identity import is_same_site
from extraction.page.kinds.signs import pattern
from extraction.page.kinds.substance import CHOOSE, LANGUAGE, WAY_IN
from extraction.record import Document

# This runs between downloads, so it gives the parser only the start of the markup.
_MAX_SOURCE, _MAX_CHARACTERS, _MOST_LINKS = 500_000, 50_000, 200
_BULK = re.compile(r"""<(script|style|svg)\b.*?(?:</\1>|\Z)|data:[^"')\s]+|="[^"]{500,}\"""", re.I | re.S)
_ABOUT, _OFFER, _NEVER = map(pattern, ("about", "offer", "never"))
_INNER_HOME = re.compile(r"/(?:home|main|index\d?|start|welcome)(?:\.\w+|/)?$", re.I)
_LOCALE = re.compile(r"/[a-z]{2}(?:[-_/][a-z]{2})?/?", re.I)
_ENGLISH_PATH = re.compile(r"(?:.*\W)?(?:en|english|us|uk|gb|global|international|united (?:states|kingdom))\b", re.I)
_LINKS = """//a[@href] | //area[@href] | //option[contains(@value, "/")] | //*[contains(@onclick, "location")]
    | //iframe[@src][not(@height < 200 or @hidden or ancestor::noscript)]"""
_CLICK_TARGET = re.compile(r"""^\s*(?:\w+\.)?location(?:\.\w+)?\s*[=(]\s*['"]([^'"]+)['"][\s);]*$""")  # And no more.
_FEW_LINKS = 3


def onward_link(document: Document) -> str | None:
    html = (document.html or "")[:_MAX_SOURCE]
    html = decode(html, document.content_type) if isinstance(html, bytes) else html
    page = Selector(text=_BULK.sub("", html)[:_MAX_CHARACTERS], type="html")
    links = list(_links(page, URL(document.record.url or "", encoded=True)))
    languages = [(url, words) for url, words, _ in links if LANGUAGE.fullmatch(words) or _LOCALE.fullmatch(url.path)]
    is_chooser = len(languages) > max(1, len(links) / 2) or bool(CHOOSE.search(page.root.text_content()))
    is_splash = len({url for url, _, _ in links}) <= _FEW_LINKS

    def merits(url: URL, words: str, link: Selector) -> list[bool]:
        language = LANGUAGE.fullmatch(words)
        is_english = bool(language and language["en"]) or any(map(_ENGLISH_PATH.match, (words, url.path)))
        return [
            link.root.tag == "iframe",
            bool(WAY_IN.fullmatch(words)),
            is_chooser and is_english,
            is_chooser and (url, words) in languages,
            bool(_ABOUT.search(f"{words} {url.path}")),
            bool(_OFFER.search(f"{words} {url.path}")),
            is_splash and bool(_INNER_HOME.search(url.path)),
            is_splash or is_chooser,
        ]

    best = max(links, key=lambda link: merits(*link), default=None)
    return str(best[0]) if best and any(merits(*best)) else None


def _links(page: Selector, own: URL) -> Iterator[tuple[URL, str, Selector]]:
    """The links to the site's other pages, each with its words."""
    base = page.xpath("//base/@href").get("").strip()
    for link in page.xpath(_LINKS)[:_MOST_LINKS]:
        words = (" ".join(link.root.text_content().split()) or link.xpath(".//@alt | @title").get(""))[:100]
        with suppress(ValueError):
            target = link.attrib.get("href") or link.attrib.get("src") or link.attrib.get("value", "")
            target = (link.xpath("@onclick").re_first(_CLICK_TARGET) or target).strip()[:2000]
            url = own.join(URL(base)).join(URL(target)).with_fragment(None)
            is_other = url.scheme in ("http", "https") and url != own.with_fragment(None)
            if is_other and is_same_site(str(url), str(own)) and not _NEVER.search(f"{words} {url.path_qs}"):
                yield url, words, link
