"""Which language a page is in, and what is known about that language. The facts are in the TOML files here."""

import re
import tomllib
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import pycld2
import regex

from extraction.identity import host_of
from extraction.page import AROUND, Page, Zone

_FOLDER = Path(__file__).parent
_FEWEST_CHARACTERS, _SAMPLE_CHARACTERS = 25, 1500
_NOT_LETTERS = regex.compile(r"\p{C}+")  # CLD2 refuses some of these.
_ISO_CODES = {"iw": "he", "jw": "jv", "nb": "no", "nn": "no"}
_GREEK_ACCENTS = str.maketrans("άέήίόύώ∆", "αεηιουωδ")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_ASIDES = int(Zone.NOTICE | Zone.CONTROL | Zone.FOOTER)


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    stemmer: str | None
    spaced: bool
    elisions: str
    particles: regex.Pattern[str] | None
    inflections: regex.Pattern[str] | None
    oblique: regex.Pattern[str] | None
    alternations: tuple[tuple[regex.Pattern[str], str], ...]
    endings: dict[str, regex.Pattern[str]]
    participles: tuple[str, ...]
    gerunds: tuple[str, ...]
    phrase: re.Pattern[str]
    noun_group: re.Pattern[str]
    classes: dict[str, str]
    stop_words: frozenset[str]
    name_openers: frozenset[str]
    filler: frozenset[str]
    boilerplate: tuple[str, ...]
    legal: tuple[str, ...]
    legal_cues: tuple[str, ...]

    def is_stop_word(self, lowered: str) -> bool:
        # The Greek list is written without accents.
        return (lowered.translate(_GREEK_ACCENTS) if self.code == "el" else lowered) in self.stop_words


@cache
def _facts(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def language(code: str) -> Language:
    grammar = _facts("grammar")["any"] | _facts("grammar").get(code, {})
    english, own = _facts("words")["en"], _facts("words").get(code, {})
    stop_words = {*own.get("stop", "").split(), *(_published_stop_words(code) if grammar["stopwords_iso"] else ())}
    legal = f"{english['legal']} {own.get('legal', '')}"
    return Language(
        code=code,
        stemmer=grammar.get("stemmer"),
        spaced=grammar["spaced"],
        elisions=grammar["elisions"],
        particles=regex.compile(grammar["particles"]) if "particles" in grammar else None,
        inflections=_ending(grammar["inflections"]) if "inflections" in grammar else None,
        oblique=_ending(grammar["oblique"]) if "oblique" in grammar else None,
        alternations=tuple((regex.compile(pattern), new) for pattern, new in grammar["alternations"].items()),
        endings={tag: _ending(pattern) for tag, pattern in grammar["endings"].items()},
        participles=tuple(grammar["participles"].split()),
        gerunds=tuple(grammar["gerunds"].split()),
        phrase=re.compile(grammar["phrase"]),
        noun_group=re.compile(grammar["noun_group"]),
        classes={word: letter for letter, words in grammar["classes"].items() for word in words.split()},
        stop_words=frozenset(stop_words),
        name_openers=frozenset(_facts("words")["any"]["name_openers"].split()) - stop_words,
        filler=frozenset([*own.get("filler", "").split(), *(_calendar_words(code) if code != "en" else ())]),
        # English boilerplate turns up on pages in every language.
        boilerplate=tuple(f"{english['boilerplate']},{own.get('boilerplate', '')}".replace("\n", " ").split(",")),
        legal=tuple(legal.split()),
        legal_cues=tuple(f"{english['legal_cues']} {own.get('legal_cues', legal)}".split()),
    )


@cache
def boilerplate_anywhere() -> frozenset[str]:
    """Such as "home", in each language that has a list."""
    return frozenset(
        own.strip() for words in _facts("words").values() for own in words.get("boilerplate", "").split(",")
    )


def _ending(pattern: str) -> regex.Pattern[str]:
    return regex.compile(f"(?:{pattern})$")


def _published_stop_words(code: str) -> set[str]:
    import stopwordsiso

    words = {word.translate(_GREEK_ACCENTS) for word in stopwordsiso.stopwords(code)}
    return words | set(_facts("words")["any"]["stop"].split())


def _calendar_words(code: str) -> set[str]:
    """The names of the months and days, from ICU."""
    from icu4py.messageformat import MessageFormat

    names = MessageFormat("{day,date,MMMM|LLLL|EEEE}", code)
    days = [date(2001, month, day) for month in range(1, 13) for day in range(10, 17)]
    return {name for day in days for name in names.format({"day": day}).lower().split("|")}


def detect_language(page: Page) -> str | None:
    """The ISO 639-1 code of the page's text. The `lang` attribute and the domain's ending only tip the balance."""
    own, links = list[str](), list[str]()  # Links come last, since a long menu is half English in any language.
    for text, zones in zip(page.fragments, page.zones, strict=True):
        if not zones & _ASIDES:
            (links if zones & AROUND else own).append(text)
    sample = " ".join(dict.fromkeys(own + links or page.fragments))[:_SAMPLE_CHARACTERS]
    if not sample.isprintable():
        sample = _NOT_LETTERS.sub(" ", sample)
    hint = page.declared_language[:2] if re.match("[A-Za-z]{2}", page.declared_language) else "en"
    hints = {"hintLanguageHTTPHeaders": hint, "hintTopLevelDomain": host_of(page.url).rpartition(".")[2]}
    _, _, guesses = pycld2.detect(sample, isPlainText=True, bestEffort=True, **hints)
    # CLD2 takes a short text in Traditional characters for Japanese, which is hardly ever written without kana.
    guess = "zh" if guesses[0][1] == "ja" and hint != "ja" and not _KANA.search(sample) else guesses[0][1]
    if guess != hint and len(sample) < _FEWEST_CHARACTERS and sample.isascii():
        guess = ""  # A name alone is like some language or other.
    for tag in (guess, page.declared_language):
        code = re.split("[-_]", tag.strip().lower())[0]
        if re.fullmatch("[a-z]{2}", code) and code not in ("un", "xx"):
            return _ISO_CODES.get(code, code)
    return None
