"""Text as a reader sees it: single spaces, nothing unseen, and no damage from a wrong encoding."""

import re
from html import unescape
from itertools import accumulate

# Control characters, soft hyphens, direction marks, icon fonts and lone surrogates. Joiners stay: Persian needs them.
_UNSEEN = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ud800-\uf8ff\ufeff]")
# The later bytes of a UTF-8 character, as Latin encodings show them, and as a Cyrillic one does.
_LATIN_TRAIL = "\x80-\xbf" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore") + "ĄąŁłĽľŚśŞşŤťŹźŻżˇ˘˛˝"
_CYRILLIC_TRAIL = "ЂЃђЉЊЌЋЏљњќћџЎўЈЅѕѓ°±µ¶‚†‡‰‹€"
# Spares nearly all pages the repair, which would double their cost.
_MAY_BE_GARBLED = re.compile(f"[ÂÃÄÅÎÏÐÑ×ØÙĂĹ][{_LATIN_TRAIL}]|[à-ðăĺ][{_LATIN_TRAIL}]{{2}}|[РС][{_CYRILLIC_TRAIL}]")
_ENTITY = re.compile(r"&#?\w{1,10};")  # Site builders often escape their text twice.
_DAMAGE = re.compile("\ufffd|Ã[\xa1-\xa9\xac-\xba\xbc-\xbf]|â€")
_SPACED_WORD = re.compile("[^\\s\x21-\x2c./:-@\u2e80-\ud7ff]+")
_PILE_OF_MARKS = re.compile(r"([^\w\s]{30})[^\w\s]+")  # Normalising one takes time in the square of its height.
_LONG_TEXT = 1000
_MOST_REPAIRED = 300_000  # Characters, which is more than a page's tags are taken from.


def tidy(texts: list[str]) -> list[str]:
    texts = [_ENTITY.sub(lambda entity: unescape(entity[0]), text) if "&" in text else text for text in texts]
    uncommon = "".join([text for text in texts if not text.isascii()])
    if _MAY_BE_GARBLED.search(uncommon):
        starts = accumulate(map(len, texts), initial=0)
        texts = [
            _repaired(text[:_MOST_REPAIRED]) if start < _MOST_REPAIRED and _MAY_BE_GARBLED.search(text) else text
            for text, start in zip(texts, starts, strict=False)
        ]
    # No white space but the plain space is printable.
    return [bare if (bare := text.strip()).isprintable() and "  " not in bare else _respaced(text) for text in texts]


def _repaired(text: str) -> str:
    import ftfy

    return ftfy.fix_encoding(text)


def _respaced(text: str) -> str:
    return tidied if (tidied := " ".join(text.split())).isprintable() else " ".join(_UNSEEN.sub("", text).split())


def without_broken_words(fragments: list[str]) -> list[str]:
    """A word that has lost a letter becomes one replacement character, so that no piece of it is taken for a word."""
    return [fragment if fragment.isascii() else _without_broken_words(fragment) for fragment in fragments]


def _without_broken_words(text: str) -> str:
    if "\ufffd" in text or "Ã" in text or "â€" in text:
        text = _SPACED_WORD.sub(lambda word: "\ufffd" if _DAMAGE.search(word[0]) else word[0], text)
    return _PILE_OF_MARKS.sub(r"\1", text) if len(text) > _LONG_TEXT else text
