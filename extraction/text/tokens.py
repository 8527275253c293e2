"""Text to tokens, and what each distinct word is."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import regex
import Stemmer

from extraction.text.languages import Language, language

BREAK = "\n"  # The token between fragments.
_REMEMBERED_WORDS = 8192
_SEAM = "\t"  # White space that parts the words of a script without spaces, and is never shown.
# The standard library's `re` splits twice as fast as `regex`, but knows no Unicode classes.
_ALPHABETS = "".join(map(chr, range(0x2000)))
_UPPER, _LOWER, _MARKS = (
    "".join(f"{run[0]}-{run[-1]}" for run in regex.findall(f"{kind}+", _ALPHABETS))
    for kind in (r"\p{Lu}", r"\p{Ll}", r"\p{M}")
)
_TOKEN = rf"""
    [a-zA-Z]++(?=\s)  # Only a short cut.
    | (?:[{_UPPER}]\.){{2,}}+ | (?:[{_LOWER}]\.){{2,}}+(?!\w)
    | (?: St|Ste|Mt|Ft|Dr|Mr|Mrs|Ms|Prof|[{_UPPER}] ) \. (?=[ ][{_UPPER}])
    | \d++ \t? [年月日時时] (?=\t)
    | \w (?: [\w{_MARKS}\u200c\u200d\u3099\u309a]++
           | (?: [-‐‑'’&@] | (?<=\d)[,/:](?=\d)
               | \.(?= [{_LOWER}\d] | NET | (?:COM|Com|ORG|Org)\b | (?<=[A-Z]{{2}}\.)[A-Z]{{2}}\b ) ) \w )*+
      (?: (?: \+\+? | (?<!\w\w)\# ) (?!\w) )?
    | \n | (?<!\w)\.(?i:net)\b | (?<=\t)[ ](?=\t)  # Where words need no spaces, a space parts phrases.
    | [$]?\{{ [^}}\n]{{1,80}}+ \}}++ | \[ [a-z]++[_=] [^]\n]{{1,200}}+ \]  # What a template left unfilled.
    | \S
"""
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+")
_KATAKANA_SEAM = regex.compile(r"(?<=[\p{Katakana}ー])\t(?=[\p{Katakana}ー])")
_NO_TAG = regex.compile(
    r"""
    @ | ^www\. | _ | [{\[] | \.(?:html?|php|aspx?|jpe?g|png|gif|pdf)$  # Addresses, code and files.
    | \.\w+\p{Ll}\p{Lu}\w*\.\w | ['’]$ | (?<![Rr]endez)-(?:[vn]ous|ils?|elles?|[mt]oi)$  # And "n'", "suivez-nous".
    | ^(?:19|20)\d\d(?:$|[^\ds]) | ^\d[\d\W]{5} | ^\d+[/:.,]\d+\W | -(?:19|20)\d\d$  # Dates and long numbers.
    | ^\d[\d:.]* (?: [ap]\.?m\b | h\d\d | \t?[年月日時时년월일] )
    | ^\p{Ll}(?:\.\p{Ll})+\.?$  # "e.g.", "s.l".
    | [ÃÂâ][^\x00-\x7f\p{Ll}] | \p{Ll}[ÃÂ] | \ufffd | .{50}  # Garbled text.
    """,
    regex.VERBOSE,
)
_WORD = regex.compile(r"\w+")
_IRREGULAR_PLURALS = {"children": "child", "men": "man", "women": "woman", "feet": "foot", "teeth": "tooth"}
_NOT_PLURALS = frozenset({"news", "series", "species", "ios", "aws", "saas", "goods", "mrs"})
_PLAIN = str.maketrans("’‐‑ё", "'--е", "\u0307")  # The dot is what Turkish "İ" leaves in lower case.


class Trait:
    """Bits, as plain numbers: an IntFlag is too slow for every word."""

    LETTERS = 1
    DIGITS = 2
    CAPITAL = 4
    ALL_CAPITALS = 8
    STOP = 16
    POSSESSIVE = 32
    PLURAL = 64
    HYPHEN = 128
    FILLER = 256
    PARTICIPLE = 512
    ONE_LETTER = 1024
    GERUND = 2048
    OBLIQUE = 4096  # Seems to be in another case than the nominative.
    OPENS_NAME = 8192


@cache
def _splitter(elisions: str) -> Callable[[str], list[str]]:
    elided = f"(?i:{elisions})['’](?=[^\\W\\d]) |" if elisions else ""
    return re.compile(rf"(?=[\S\n]|[ ]\t) ({elided}{_TOKEN})", re.VERBOSE).split  # The lookahead only saves time.


def _dictionary_words(run: str, language: Language) -> Iterable[str]:
    if language.code == "zh":
        from extraction.text import chinese

        return chinese.words(run)
    from icu4py.breakers import WordBreaker

    # ICU cuts the loanwords that it doesn't know into those that it does: "im-plant".
    return [_KATAKANA_SEAM.sub("", _SEAM.join(WordBreaker(run, "und")))]


def split(text: str, language: Language) -> list[str]:
    """Gaps and tokens in turn, starting and ending with a gap, so that `join` can spell any span."""
    if not language.spaced:
        text = _UNSPACED.sub(lambda run: _SEAM.join(["", *_dictionary_words(run[0], language), ""]), text)
    if language.particles:
        text = language.particles.sub(_SEAM + r"\g<0>", text)
    return _splitter(language.elisions)(text)


def join(pieces: list[str]) -> str:
    return "".join(pieces).replace(_SEAM, "")


def lower(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).lower().translate(_PLAIN)


def _singular(word: str) -> str:
    if not word.endswith("s") or len(word) < 4 or word.endswith(("ss", "us", "sis", "ics")) or word in _NOT_PLURALS:
        word = _IRREGULAR_PLURALS.get(word, word)
    else:
        word = word[:-1]
    # "box" and "boxe(s)", "city" and "citie(s)", "movie" and "movie(s)" all meet in one form.
    if word.endswith(("xe", "che", "she", "sse")):
        return word[:-1]
    return word[:-2] + "y" if word.endswith("ie") and len(word) > 4 else word


class Words:
    """The forms and traits of one language's words."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self._stems_of_word = lru_cache(_REMEMBERED_WORDS)(self._word_stems)
        self._endings = language.participles + language.gerunds
        self._snowball: Callable[[str], str] = (
            Stemmer.Stemmer(language.stemmer, 0).stemWord if language.stemmer else str
        )

    def key(self, lowered: str) -> str:
        """The form that a word's variants of case, number and possessive share."""
        if self.language.code == "en":
            return _singular(lowered.removesuffix("'s"))
        inflections = self.language.inflections  # Snowball leaves nothing of some Greek words.
        key = inflections.sub("", lowered, concurrent=False) if inflections else self._snowball(lowered) or lowered
        for pattern, replacement in self.language.alternations:
            key = pattern.sub(replacement, key, concurrent=False)
        return key

    def phrase_key(self, phrase: str) -> str:
        tokens = split(lower(phrase).replace("-", " "), self.language)[1::2]
        return " ".join("and" if token == "&" else self.key(token) for token in tokens)

    def stem(self, lowered: str, key: str) -> str:
        """What words of one root share."""
        if self.language.code == "en":
            return self._snowball(lowered.removesuffix("'s"))
        return self._snowball(key) if self.language.inflections else key

    def stems(self, phrase: str) -> frozenset[str]:
        """What two phrases share when one adds nothing to the other, as "web design" and "Web-Designers"."""
        return frozenset().union(*map(self._stems_of_word, phrase.split()))

    def _word_stems(self, word: str) -> list[str]:
        parts = _WORD.findall(lower(word).replace("'s", "").replace("+", "p").replace("#", "s"), concurrent=False)
        return [self.stem(part, self.key(part)) for part in parts if part not in self.language.classes]

    def part_of_speech(self, lowered: str) -> str:
        """A guess from the word alone, for a language without a tagger."""
        if self.language.code == "zh":
            from extraction.text import chinese

            return chinese.part_of_speech(lowered, self.language.stop_words)
        if self.language.is_stop_word(lowered):
            return "X"
        return next((tag for tag, pattern in self.language.endings.items() if pattern.search(lowered)), "NOUN")

    def traits(self, word: str, lowered: str) -> int:
        if word.isalpha():
            traits = Trait.LETTERS if len(word) < 50 and (word.isascii() or not _NO_TAG.search(word)) else 0
        elif _NO_TAG.search(word, concurrent=False):
            return 0
        else:
            traits = (
                Trait.LETTERS * any(map(str.isalpha, word))
                | Trait.DIGITS * any(map(str.isdigit, word))
                | Trait.POSSESSIVE * lowered.endswith("'s")
                | Trait.HYPHEN * ("-" in lowered)
            )
        if word != lowered:
            traits |= Trait.CAPITAL | Trait.ALL_CAPITALS * (len(word) > 1 and word.isupper())
            traits |= Trait.OPENS_NAME * (lowered in self.language.name_openers)
        if self.language.is_stop_word(lowered) and word != "IT":
            traits |= Trait.STOP
        if lowered.endswith(self._endings):
            traits |= Trait.PARTICIPLE | Trait.GERUND * lowered.endswith(self.language.gerunds)
        if self.language.oblique and self.language.oblique.search(lowered):
            traits |= Trait.OBLIQUE
        if lowered in self.language.filler:
            traits |= Trait.FILLER
        return traits | Trait.PLURAL * (lowered[-1] == "s") | Trait.ONE_LETTER * (len(word.removesuffix(".")) == 1)


@cache
def words_of(code: str | None) -> Words:
    """For a record's language. A stemmer serves one thread, so readers of pages make their own."""
    return Words(language(code or "en"))
