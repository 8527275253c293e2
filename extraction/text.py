"""A Page as tokens with their parts of speech, in the arrays that every method reads."""

from dataclasses import dataclass

import numpy as np

from extraction.arrays import Floats, Hashes, Ints, Mask
from extraction.brand import Brand
from extraction.hosts import site_name
from extraction.languages import Language, language
from extraction.lexicon import Lexicon
from extraction.page import Page
from extraction.pos import TAGS
from extraction.tokens import BREAK, Trait, Words, join, split

NOUN, ADJ, VERB, ADV = map(TAGS.index, ("NOUN", "ADJ", "VERB", "ADV"))


@dataclass(slots=True)
class Text:
    """The arrays have one entry a token. A BREAK token stands before and after each fragment."""

    page: Page
    site_name: str
    brand: Brand
    forms: Words
    fragments: list[str]  # Without repeats, such as a second copy of the menu.
    pieces: list[str]  # Gaps and tokens in turn.
    tokens: list[str]
    keys: Hashes  # Equal for variants of case, number and possessive.
    stems: Hashes
    traits: Ints
    link_classes: Ints  # The letter of a word that may link two nouns, else 0.
    fragment: Ints
    zones: Ints
    chances: Floats  # Of each of pos.TAGS.

    @property
    def language(self) -> Language:
        return self.forms.language

    def has(self, traits: int) -> Mask:
        return (self.traits & traits).astype(bool)

    def breaks(self) -> Mask:
        """Which tokens are BREAK, as the first always is."""
        return np.equal(self.keys, self.keys[:1])

    def spell(self, start: int, end: int) -> str:
        """The tokens from start up to end, as the page spells them."""
        return join(self.pieces[2 * start + 1 : 2 * end])

    def content_words(self) -> list[str]:
        kept = self.has(Trait.LETTERS | Trait.DIGITS) & ~self.has(Trait.STOP)
        return [self.tokens[index] for index in np.flatnonzero(kept).tolist()]


class Reader:
    """Turns pages into Texts. It remembers words, so each thread needs its own."""

    def __init__(self) -> None:
        self._lexicons: dict[str, Lexicon] = {}

    def lexicon(self, code: str) -> Lexicon:
        if code not in self._lexicons:
            self._lexicons[code] = Lexicon(language(code))
        return self._lexicons[code]

    def read_many(self, pages: list[Page], codes: list[str]) -> list[Text]:
        return [self.read(page, code) for page, code in zip(pages, codes, strict=True)]

    def read(self, page: Page, code: str = "en") -> Text:
        source = BREAK.join(["", *(fragment for fragment, _ in page.distinct_fragments()), ""])
        return self.assemble(page, code, split(source, language(code)))

    def assemble(self, page: Page, code: str, pieces: list[str], chances: Floats | None = None) -> Text:
        """The Text of `page.distinct_fragments()`, already split, and tagged here unless `chances` is given."""
        lexicon, tokens = self.lexicon(code), pieces[1::2]
        rows = lexicon.rows(tokens)
        keys, stems, traits, link_classes = np.ascontiguousarray(lexicon.facts.take(rows, axis=0).T)
        if chances is None and lexicon.tagger:
            chances = lexicon.tagger.chances(lexicon.vectors.take(rows, axis=0))
        elif chances is None:
            chances = np.zeros((len(tokens), len(TAGS)), np.float32)
            chances[:, NOUN] = traits & (Trait.LETTERS | Trait.STOP) == Trait.LETTERS
        if code != "en":  # Other languages' stop lists hold common nouns, such as "empleo".
            traits[chances[:, NOUN] > 0.95] &= ~np.uint32(Trait.STOP)
        distinct = page.distinct_fragments()
        fragment = np.cumsum(rows == rows[0]) - 1
        zones = np.array([*(zone for _, zone in distinct), 0])[fragment]
        fragments, name = [text for text, _ in distinct], site_name(page.url)
        return Text(
            page, name, Brand(page, name), lexicon.words, fragments, pieces, tokens,
            keys, stems, traits, link_classes, fragment, zones, chances,
        )  # fmt: skip
