"""A MediaWiki XML dump as a stream of pages."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from lxml import etree

from extraction.errors import SitetagsError

_CHUNK_BYTES = 1 << 18
_MAX_PAGE_BYTES = 100_000_000  # Wikipedia allows 2 MB a revision.
_LANGUAGES = {"simple": "en", "nb": "no", "nn": "no"}  # As pages' languages are named.
_WANTED = "Wikipedia content export or dump"


class Wiki(NamedTuple):
    language: str
    article_url: str  # An article's title follows it.
    namespaces: frozenset[str]
    capitalised: bool  # Whether a title's first letter is always a capital.


class WikiPage(NamedTuple):
    title: str
    redirect: str | None
    text: str


class Dump:
    def __init__(self, read: Callable[[int], bytes], name: str) -> None:
        self._read, self.name = read, name
        self._events = self._parse()
        _, root = next(self._events)
        _, first = next(event for event in self._events if event[0] == "end")
        self._waiting = [first]
        self.wiki = _describe(root)

    def pages(self) -> Iterator[WikiPage]:
        """The articles and their redirects."""
        yield from filter(None, map(_page, self._waiting))
        for event, element in self._events:
            if event == "end" and (parent := element.getparent()) is not None:
                if page := _page(element):
                    yield page
                del parent[: parent.index(element)]

    def _parse(self) -> Iterator[tuple[str, etree._Element]]:
        tags = ("{*}mediawiki", "{*}siteinfo", "{*}page")
        parser: Any = etree.XMLPullParser(("start", "end"), tag=tags, resolve_entities=False, huge_tree=True)
        wrong = SitetagsError(f"{self.name} is not a {_WANTED}: it isn't MediaWiki XML.")
        begun, unparsed = False, 0
        try:
            while chunk := self._read(_CHUNK_BYTES):
                parser.feed(chunk)
                unparsed += len(chunk)
                for event, element in parser.read_events():
                    if not begun and not element.tag.endswith("mediawiki"):
                        raise wrong
                    begun, unparsed = True, 0
                    yield event, element
                if not begun:
                    raise wrong
                if unparsed > _MAX_PAGE_BYTES:
                    raise SitetagsError(f"{self.name} has a page of over 100 MB, so it is not a {_WANTED}.")
            parser.close()
        except etree.XMLSyntaxError as error:
            if not begun:
                raise wrong from None
            raise SitetagsError(f"{self.name} is cut off or damaged at line {error.lineno}; get it again.") from None


def pages_of(first: Dump, others: Iterable[Dump]) -> Iterator[WikiPage]:
    """Of a dump in several parts."""
    yield from first.pages()
    for part in others:
        if part.wiki.article_url != first.wiki.article_url:
            raise SitetagsError(f"{part.name} is from another wiki than {first.name}; build an index for each.")
        yield from part.pages()


def _page(element: etree._Element) -> WikiPage | None:
    if element.findtext("{*}ns") != "0":
        return None
    title = element.findtext("{*}title", "")
    if (redirect := element.find("{*}redirect")) is not None:
        return WikiPage(title, redirect.get("title", ""), "")
    texts = [text.text or "" for text in element.iterfind("{*}revision/{*}text")]
    return WikiPage(title, None, texts[-1] if texts else "")


def _describe(root: etree._Element) -> Wiki:
    base = urlsplit(root.findtext("{*}siteinfo/{*}base", ""))
    declared = root.get("{http://www.w3.org/XML/1998/namespace}lang")
    language = (declared or base.netloc.split(".")[0] or "en").split("-")[0]
    return Wiki(
        language=_LANGUAGES.get(language, language),
        article_url=f"https://{base.netloc or language + '.wikipedia.org'}/wiki/",
        namespaces=frozenset(name.text.lower() for name in root.iterfind("{*}siteinfo//{*}namespace") if name.text),
        capitalised=root.findtext("{*}siteinfo/{*}case") != "case-sensitive",
    )
