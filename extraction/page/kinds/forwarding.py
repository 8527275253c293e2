"""Where a page sends its visitor: by meta refresh, by a plain script, or by showing another page in a frame."""

import re
from collections.abc import Iterator
from urllib.parse import urldefrag, urljoin, urlsplit

from turbohtml import Axis, Element

from extraction.page import Page
from extraction.page.kinds.shells import has_empty_mount
from extraction.page.tree import Tree, attribute
from extraction.page.visible import HIDDEN_TAG

_MAX_URL_LENGTH = 4096
_REFRESH = re.compile(r"""\s*(\d{0,9})[\d.]*(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I | re.S)
_PLAIN_REDIRECT = re.compile(
    r"(?:(?:setTimeout\(|window\.onload=)(?:function\(\)|\(\)=>)\{?)*(?:(?:window|document|top|self)\.)*"
    r"""location(?:\.href=|=|\.replace\(|\.assign\()["']([^"'\\]+)["'][);}]*(?:,\d{1,4}[);}]+)?"""
)
_SIZE = re.compile(r"\s*(\d{0,6})[\d.]*\s*([%*]?)")
_MAIN_NAME = re.compile("main|content|body|haupt|inhalt|principal", re.I)
_TALL = re.compile(r"height\s*:\s*(?:calc\()?(?:(?:9\d|100)(?:%|[ds]?vh)|[5-9]\d\d|\d{4})")
_PLAYERS = re.compile(r"youtube|vimeo|/maps|googletagmanager")
_SHOWN_FRAME = f"iframe:not([hidden], {HIDDEN_TAG} *)"
_SIZED_ELSEWHERE = ":not([height], [style*=height], [style*=display], [style*=hidden])"
_SCREEN_PIXELS = 1000
_MAX_FRAMES = 30


def _resolve(page: Page, tree: Tree, link: str) -> str | None:
    """The link as an HTTP URL, which is relative if the page's own is unknown. None if it leads to no other page."""
    own = urldefrag(page.url or "").url
    base = next((attribute(base, "href") for base in tree.elements["base"]), "")
    try:
        target = urljoin(urljoin(own, base.strip()), link.strip()).partition("#")[0]
        is_web = urlsplit(target).scheme in ("http", "https", "")
    except ValueError:
        return None
    is_other = link.strip() and target.rstrip("/") != own.rstrip("/")
    return target if is_web and is_other and len(target) <= _MAX_URL_LENGTH else None


def refresh_target(page: Page, tree: Tree, most_seconds: int) -> str | None:
    for meta in tree.elements["meta"]:
        if (name := meta.attr("http-equiv")) and name.strip().lower() == "refresh":
            parts = _REFRESH.match(attribute(meta, "content")[: 2 * _MAX_URL_LENGTH])
            if parts and int(parts[1] or 0) <= most_seconds:
                return _resolve(page, tree, parts[2] or parts[3] or parts[4] or "")
    return None


def script_target(page: Page, tree: Tree) -> str | None:
    """Where the page's only script leads, if it does nothing else. Any other takes a browser to tell."""
    scripts = tree.own_scripts()
    plain = len(scripts) == 1 and _PLAIN_REDIRECT.fullmatch(re.sub(r"\s|<!--|//\s*-->", "", scripts[0].text[:500]))
    return _resolve(page, tree, plain[1]) if plain else None


def _shares(sizes: str) -> list[float]:
    """How a frameset's `rows` or `cols` divide it."""
    parsed = [(int(size[1] or 1), size[2]) for part in sizes.split(",", _MAX_FRAMES) if (size := _SIZE.match(part))]
    fixed = [0 if unit == "*" else number / (100 if unit else _SCREEN_PIXELS) for number, unit in parsed]
    rest = max(1 - sum(fixed), 0) / (sum(number for number, unit in parsed if unit == "*") or 1)
    return [number * rest if unit == "*" else share for (number, unit), share in zip(parsed, fixed, strict=True)]


def _frames(frameset: Element) -> Iterator[tuple[float, Element]]:
    """Each frame with its share of the window."""
    waiting = [(1.0, frameset)]
    for _ in range(_MAX_FRAMES):
        if not waiting:
            return
        area, element = waiting.pop()
        if element.tag == "frame":
            yield area, element
            continue
        cells = [
            row * column
            for row in _shares(element.attr("rows") or "*")
            for column in _shares(element.attr("cols") or "*")
        ]
        children = element.find_all(["frame", "frameset"], axis=Axis.CHILDREN, limit=_MAX_FRAMES)
        cells += [0.0] * (len(children) - len(cells))
        waiting += reversed([(area * cell, child) for cell, child in zip(cells, children, strict=False)])


def main_frame(page: Page, tree: Tree) -> str | None:
    """A frameset's largest frame, or an iframe that is about as tall as the window or is all that there is."""
    if frameset := tree.document.find("frameset"):
        frames = sorted(
            _frames(frameset), key=lambda own: -own[0] * (2 if _MAIN_NAME.search(attribute(own[1], "name")) else 1)
        )
        sources = [attribute(frame, "src") for _, frame in frames]
    else:
        is_alone = not page.body() and not has_empty_mount(tree)
        sources = [
            attribute(frame, "src")
            for frame in tree.document.select(_SHOWN_FRAME)
            if _TALL.search(f"height:{frame.attr('height')} {frame.attr('style')}")
            or (is_alone and frame.matches(_SIZED_ELSEWHERE))
        ]
        sources = [source for source in sources if not _PLAYERS.search(source)]
    return next(filter(None, (_resolve(page, tree, source) for source in sources[:10])), None)
