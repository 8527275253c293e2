"""The documents in what `tag` is given: files, folders and standard input."""

import os
import re
from collections.abc import Iterator, Sequence
from email import message_from_bytes
from io import BufferedReader
from pathlib import Path

from w3lib.encoding import read_bom

from extraction.errors import SitetagsError
from extraction.files.reading import PACKERS, open_input
from extraction.files.text import decode
from extraction.record import MAX_PAGE_BYTES, Document, Record, Source, Unread
from sitetags.inputs.lines import HEAD_BYTES, encodable, json_entries, refused

_FORMATS = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".txt", ".text", ".md"), "text"),
    **dict.fromkeys((".jsonl", ".ndjson"), "lines"),
    **dict.fromkeys((".warc", ".wet"), "warc"),
}
_WHOLE_PAGE = re.compile(
    r"(?:<\?xml[^>]*>\s*)?(?:<!--.{0,500}?-->\s*){0,5}<(?:!doctype html|html|head|body)\b", re.I | re.S
)
_SLOPPY_PAGE = re.compile(rf"[^\x00-\x7f]{{,3}}\s*(?:<.{{,500}}?)??{_WHOLE_PAGE.pattern}", re.I | re.S)
_SINGLE_FILE = re.compile(r"(?:From|MIME-Version): .{,2000}?\nContent-Type: multipart/related", re.S)
_MARKUP = re.compile(r"<[a-z!?]|.*?</(?:a|b|div|h[1-6]|p|span|title)>", re.I | re.S)
_OBJECT = re.compile(r'(?:\[\s*)?\{\s*"')
_LATER_OBJECT = re.compile(r'\n\{\s*"(?:url|html|text|title|id)"\s*:')


def _named_format(path: str) -> str | None:
    name = Path(path.lower())
    return _FORMATS.get(Path(name.stem).suffix if name.suffix in PACKERS else name.suffix)


def _format(path: str, head: bytes, *, in_folder: bool) -> str | None:
    """Unmistakable content outranks the name. A folder's pictures, scripts and styles have no format."""
    start = head.decode(read_bom(head)[0] or "utf-8", "replace").lstrip("\ufeff \t\r\n")
    named = _named_format(path)
    if start.startswith(("WARC/1.", "WARC/0.")):
        return "warc"
    if not named and _SINGLE_FILE.match(start):
        return "mhtml"
    if (named == "text" and _WHOLE_PAGE.match(start)) or (not named and _SLOPPY_PAGE.match(start)):
        return "html"
    if _OBJECT.match(start) and (named == "text" or not (named or in_folder)):
        return "lines"
    if named or in_folder:
        return named
    if path.lower().endswith(".json") or _LATER_OBJECT.search(start):
        return "lines"
    return "html" if _MARKUP.match(start) else "text"


class Inputs:
    """Checks the paths at once, and gives their documents in order. A file that breaks off gets a record too."""

    def __init__(self, paths: Sequence[str], output: os.stat_result | None) -> None:
        self.size: int | None = 0  # Packed bytes; None if there is a pipe.
        self.bytes_read = 0
        self.problems: list[str] = []
        self.passed_over = 0
        self._output = output
        self._files: list[tuple[str, bool]] = []
        for path in paths:
            if re.match("https?://", path) and not os.path.exists(path):  # noqa: PTH110
                raise SitetagsError(f"`tag` reads files; to fetch {path}, pipe it to `sitetags crawl -`.")
            if path != "-" and Path(path).is_dir():
                self._add_folder(path)
            elif not self._add(path, in_folder=False):
                raise SitetagsError(f"The output is also the input {path}; write to another file.")

    def _add(self, path: str, *, in_folder: bool) -> bool:
        status = os.fstat(0) if path == "-" else Path(path).stat()
        if self._output and os.path.samestat(status, self._output):
            return False
        self._files.append((path, in_folder))
        self.size = self.size + status.st_size if self.size is not None and (status.st_size or in_folder) else None
        return True

    def _add_folder(self, top: str) -> None:
        def fail(error: OSError) -> None:
            raise error

        for folder, folders, names in os.walk(top, onerror=fail):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
                if path.is_file():
                    self._add("./-" if str(path) == "-" else str(path), in_folder=True)
                else:
                    self.passed_over += 1

    def __iter__(self) -> Iterator[Source]:
        for path, in_folder in self._files:
            try:
                with open_input(path, HEAD_BYTES, self._count) as stream:
                    yield from self._read(path, _format(path, stream.peek()[:HEAD_BYTES], in_folder=in_folder), stream)
            except SitetagsError as error:
                self.problems.append(str(error))
                yield refused(path, str(error))

    def _count(self, size: int) -> None:
        self.bytes_read += size

    def _read(self, path: str, format: str | None, stream: BufferedReader) -> Iterator[Source]:
        if format is None:
            self.passed_over += 1
        elif format == "lines":
            yield from (entry if isinstance(entry, Unread) else entry[0] for entry in json_entries(stream, path))
        elif format == "warc":
            from pipelines.store.warc import read_warc

            yield from read_warc(path, stream)
        elif len(body := stream.read(MAX_PAGE_BYTES + 1)) > MAX_PAGE_BYTES:
            yield refused(path, f"The page is over {MAX_PAGE_BYTES // 1_000_000} MB.", "too_large")
        elif format == "html":
            yield Document(Record(input=encodable(path)), html=body)
        elif format == "mhtml":
            yield _single_file_page(path, body)
        else:
            yield Document(Record(input=encodable(path)), text=decode(body))


def _single_file_page(path: str, saved: bytes) -> Document:
    """As browsers save a page together with its pictures."""
    pages = (part for part in message_from_bytes(saved).walk() if part.get_content_type() == "text/html")
    if not (page := next(pages, None)) or not isinstance(html := page.get_payload(decode=True), bytes):
        return refused(path, "The MHTML file holds no page.")
    record = Record(input=encodable(path), url=encodable(str(page.get("Content-Location", ""))) or None)
    return Document(record, html, str(page["Content-Type"]))
