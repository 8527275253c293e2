"""Pages whose content, or whose way onward, is left to a script."""

import re
from itertools import islice

from extraction.page import AROUND, Line, Page, Zone
from extraction.page.kinds.signs import pattern
from extraction.page.kinds.substance import ENOUGH_WORDS, count_words, prose_words
from extraction.page.tree import Tree, attribute

_NOTICE, _FURNITURE = int(Zone.NOTICE), int(Zone.MENU | Zone.FOOTER)
_MOST_REDIRECT_WORDS = 50
_BETWEEN = ":not(:is(nav, header, footer, a, noscript, [class*=nav], [class*=header], [class*=footer]) *)"
_IMAGE = "img:not([src*=loade], [src*=loading], [src*=spinner])"  # A spinner is no content.
_PICTURE = f":is({_IMAGE}, video, iframe, object, embed){_BETWEEN}"
_PLACE = f":is(main, [role=progressbar], :is(div, section):is([id], .content, .main, .app):not(#fb-root)){_BETWEEN}"
_BESIDE_A_MODULE = ":root:has(script[type=module][src]) > body > *"
_LEFT_EMPTY = f"main:empty, {_BESIDE_A_MODULE}:empty:not(script, link, meta, style, svg, img, br, hr, input)"
_PLACE_NAME = re.compile("content|view|page|main|mount|app|root", re.I)

_WAITING, _OLD_BROWSER, _SAYS_REDIRECT = map(pattern, ("waiting", "old_browser", "forwards"))
_TURN_ON = pattern("turn_on").pattern
_ASKS_FOR_SCRIPTS = re.compile(rf"(?:{_TURN_ON}).{{0,40}}javascript|javascript.{{0,40}}(?:{_TURN_ON})", re.I | re.S)
_MOUNT = re.compile(
    r"(?:_*|(?:app|main|page|react|site|spa|vue)[-_]?)(?:root|app|application|next|nuxt|gatsby|svelte|view|outlet)",
    re.I,
)
_SETS_LOCATION = re.compile(r"\blocation(?:(?:\.href)?\s*=(?!=)|\.(?:replace|assign)\s*\()|['\"]_(?:self|top)['\"]\)")
_BROWSERS = re.compile("browser|chrome|firefox|©", re.I)
_REDIRECTING = re.compile("redirect(?:ed|ing)", re.I)


def shown(page: Page) -> list[Line]:
    """The visible fragments, less those that only ask the visitor to wait or to change the browser."""
    return [
        (text, zones)
        for text, zones in page.body()
        if not zones & _NOTICE
        and (len(text) > 3 or text.isalpha())
        and not (_WAITING.search(text) or _OLD_BROWSER.search(text) or _ASKS_FOR_SCRIPTS.search(text))
    ]


def is_script_redirect(page: Page, tree: Tree) -> bool:
    if (prose := prose_words(page)) > _MOST_REDIRECT_WORDS:
        return False
    scripts = tree.own_scripts()
    if scripts and page.words <= 25 and any(map(_REDIRECTING.search, page.fragments)):
        return True
    onloads = [attribute(body, "onload") for body in tree.document.iter_elements("body")]
    if not any(_SETS_LOCATION.search(code, 0, 5000) for code in [*(script.text for script in scripts), *onloads]):
        return False
    loads_little = sum(script.attr("src") is not None for script in scripts) < 2
    says_so = any(map(_SAYS_REDIRECT.search, page.fragments))
    is_bare = prose <= 8 and len(shown(page)) <= 1 and not page.description
    return says_so or (loads_little and is_bare and not has_empty_mount(tree))


def refuses_the_browser(page: Page) -> bool:
    """Whether a headline says that our browser won't do, and no menu or sentence is about anything else."""
    lines = page.body()
    others = (zones & Zone.MENU or (len(text) > 30 and not _BROWSERS.search(text)) for text, zones in lines)
    return any(zones & Zone.HEADING and _OLD_BROWSER.search(text) for text, zones in lines) and not any(others)


def has_empty_mount(tree: Tree) -> bool:
    """Whether the element that a framework fills is there, with next to nothing in it."""
    elements = tree.document.iter_elements(("div", "main", "app-root", "app", "ui-view", "router-outlet"))
    mounts = (own for own in elements if own.tag not in ("div", "main") or _MOUNT.fullmatch(attribute(own, "id")[:50]))
    return any(
        not mount.select_one(f"a, h1, h2, iframe, video, {_IMAGE}:not([src*=logo]), :scope > :nth-child(3)")
        and len(mount.text.split(maxsplit=8)) < 8
        for mount in islice(mounts, 5)
    )


def _has_only_a_place(tree: Tree) -> bool:
    """Whether all that lies between the menus and the footer is an empty element that a script can find."""
    code = "".join(script.text[:5000] for script in tree.own_scripts()[:20])
    return not tree.document.select_one(_PICTURE) and any(
        len(place.text.strip()) < 20 and (not (name := place.attr("id")) or name in code or _PLACE_NAME.search(name))
        for place in tree.document.select(_PLACE)[:20]
    )


def is_shell(page: Page, tree: Tree) -> bool:
    """However many words its menus and its footer have."""
    if prose_words(page) >= ENOUGH_WORDS or not (scripts := tree.own_scripts()):
        return False
    lines = [(count_words(text), zones) for text, zones in shown(page)]
    # Sentences and headings are content, whatever their container is called.
    prose = sum(
        size
        for size, zones in lines
        if not zones & AROUND or (size > 10 and not zones & Zone.FOOTER) or zones & Zone.H1
    )
    # Beside the empty element that a framework fills, a few lines with no headline are notices and fallbacks.
    has_headline = any(size > 2 and zones & Zone.HEADING and not zones & _FURNITURE for size, zones in lines)
    is_left_empty = tree.document.select_one(_LEFT_EMPTY) and not tree.document.select_one(_PICTURE)
    if prose <= (4 if has_headline else 40) and (is_left_empty or has_empty_mount(tree)):
        return True
    words = sum(size for size, zones in lines if not zones & _FURNITURE)
    if not lines or (prose <= 12 and sum("{{" in text for text in page.fragments) >= 3):
        return True
    if prose <= 3 and words <= 20 and any(map(_ASKS_FOR_SCRIPTS.search, page.fragments)):
        return True
    if prose <= 3 and len(scripts) >= 3 and sum(size for size, _ in lines) <= 4:
        return True
    return prose <= 3 and words <= 6 and _has_only_a_place(tree)
