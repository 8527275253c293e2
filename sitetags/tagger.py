"""Tagging from Python."""

import re
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, Unpack, cast

from extraction.identity import host_of
from extraction.options import TagOptions
from extraction.record import Document, Record
from extraction.runtime.runner import StageRunner
from sitetags.keywords import TagKeywords

_ADDRESS = re.compile(r"\s*(https?://)?[\w-]+(\.[\w-]+)+\.?(:\d+)?([/?#][^\s<]*)?\s*", re.IGNORECASE)


class Tagger:
    """Tags pages and texts. Make one and keep it, since it holds the models; threads may share it.

    The keywords are the command's tagging flags, such as `method="fast"`, `top=5` or `no_brand=True`. It tags in a
    thread unless `workers` asks for processes. A bad option raises SitetagsError, and a bad page gets its status.
    """

    def __init__(self, **options: Unpack[TagKeywords]) -> None:
        self._runner = StageRunner(TagOptions(**cast(Any, options)))
        self._close = weakref.finalize(self, self._runner.close)

    def tag(self, html: str | bytes, url: str | None = None) -> Record:
        """Tag a page. Its URL helps, since a site's name is often in its domain."""
        return self._runner.tag(_document({"html": html, "url": url})).result()

    def tag_text(self, text: str, title: str | None = None) -> Record:
        return self._runner.tag(_document({"text": text, "title": title})).result()

    def tag_many(self, pages: Iterable[str | bytes | Mapping[str, Any]]) -> Iterator[Record]:
        """Tag a stream, in order. A page is its HTML, `{"html", "url"}` or `{"text", "title"}`."""
        if isinstance(pages, str | bytes | Mapping):
            raise TypeError("tag_many takes many pages; use tag for one.")
        if hasattr(pages, "columns"):
            raise TypeError('tag_many takes the rows of a table, as from its to_dict("records").')
        yield from self._runner.map(map(_document, pages))

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _document(page: str | bytes | Mapping[str, Any]) -> Document:
    given = page if isinstance(page, Mapping) else {"html": page}
    html, text, title, url = (_plain(given.get(name)) for name in ("html", "text", "title", "url"))
    url = url if isinstance(url, str) else None
    record = Record(input=url, url=url, domain=host_of(url) or None)
    if isinstance(html, str) and not url and len(html) < 2000 and _ADDRESS.fullmatch(html):
        record.detail = "This is an address, and a Tagger fetches nothing. Use sitetags.crawl([address])."
    elif isinstance(html, str | bytes):
        return Document(record, html=html)
    elif isinstance(text, str):
        return Document(record, text=text, title=title if isinstance(title, str) else None)
    else:
        record.detail = "A page must be HTML as str or bytes, or a text as str; sitetags.crawl fetches a URL."
    record.status = "invalid_input"
    return Document(record)


def _plain(value: object) -> object:
    """A subclass, such as a parser's string that holds on to its tree, may not reach a worker."""
    return "".join([value, ""]) if isinstance(value, str) else bytes(value) if isinstance(value, bytes) else value
