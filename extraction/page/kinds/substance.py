"""How much a page says for itself, apart from its menus, its footer and its notices."""

from extraction.page import AROUND, HEAD, Page, Zone
from extraction.page.kinds.signs import pattern

ENOUGH_WORDS = 60
_SLOGAN_WORDS = 20
_MOST_LABEL_WORDS = 60  # A larger menu tells what the site offers.
_MOST_CHOOSER_WORDS = 1000

WAY_IN, LANGUAGE, CHOOSE = map(pattern, ("way_in", "language", "choose"))
_ASIDE = int(Zone.FOOTER | Zone.NOTICE)
_NOT_OWN, _NEVER_OWN = HEAD | AROUND, HEAD | _ASIDE
_FURNITURE = int(Zone.MENU | Zone.FOOTER | Zone.NOTICE)


def count_words(text: str) -> int:
    """Two characters make a word in the scripts that use no spaces, which take three bytes a character."""
    return max(text.count(" ") + 1, (len(text.encode()) - len(text)) // 4 if text[len(text) // 2] >= "\u0e00" else 0)


def prose_words(page: Page) -> int:
    """The page's own words, counted only until there are enough."""
    words = 0
    for text, zones in zip(page.fragments, page.zones, strict=True):
        # A sentence is content, though it stands in a link or in something that is called a menu.
        if not zones & (_NEVER_OWN if len(text) > 60 else _NOT_OWN) and "©" not in text:
            words += count_words(text)
            if words >= ENOUGH_WORDS:
                break
    return words


def offers_a_way_in(page: Page) -> bool:
    """Whether the page is like a splash, or like a chooser of languages or countries."""
    own = [(text, zones) for text, zones in page.distinct_fragments() if len(text) < 80 and not zones & _FURNITURE]
    links = [text for text, zones in own if zones & Zone.LINK]
    languages = sum(bool(LANGUAGE.fullmatch(text)) for text in links)
    is_splash = len(links) <= 8 and any(map(WAY_IN.fullmatch, links))
    asks = any(CHOOSE.search(text) for text, zones in own if not zones & AROUND)
    return is_splash or asks or languages > max(1, len(links) / 2)


def words_lacking(page: Page) -> int:
    """How far the page is from saying enough, if it is only a splash, a chooser or a slogan; or else 0."""
    if (prose := prose_words(page)) >= ENOUGH_WORDS or page.words > _MOST_CHOOSER_WORDS:
        return 0
    said = prose + (count_words(page.description) if page.description else 0)
    labels = {text for text, zones in page.distinct_fragments() if zones & AROUND and not zones & _ASIDE}
    is_slogan = (
        prose <= _SLOGAN_WORDS and said <= 1.5 * _SLOGAN_WORDS and sum(map(count_words, labels)) <= _MOST_LABEL_WORDS
    )
    return max(ENOUGH_WORDS - said, 1) if is_slogan or offers_a_way_in(page) else 0
