"""What is known of each word met so far, as arrays, so that a page costs Python time only for its new words."""

import numpy as np

from extraction.arrays import Ints, text_hash
from extraction.languages import Language
from extraction.pos import PosTagger, clues, has_tagger
from extraction.tokens import Words, lower

_FORGET_AT = 150_000
_COLUMNS = KEY, STEM, TRAITS, LINK_CLASS = range(4)


class Lexicon:
    def __init__(self, language: Language) -> None:
        self.words = Words(language)
        self.tagger = PosTagger.of(language.code) if has_tagger(language.code) else None
        self._rows: dict[str, int] = {}
        self.facts = np.empty((0, len(_COLUMNS)), np.uint32)
        self.vectors = np.empty((0, self.tagger.width if self.tagger else 0), np.float32)

    def rows(self, tokens: list[str]) -> Ints:
        """The tokens' rows in `facts` and `vectors`. They hold until the next call."""
        if len(self._rows) > _FORGET_AT:
            self._rows.clear()
        if new := list(set(tokens).difference(self._rows)):
            self._learn(new)
        return np.fromiter(map(self._rows.__getitem__, tokens), np.intp, len(tokens))

    def _learn(self, new: list[str]) -> None:
        start, end = len(self._rows), len(self._rows) + len(new)
        if end > len(self.facts):
            self.facts = np.resize(self.facts, (2 * end, self.facts.shape[1]))
            self.vectors = np.resize(self.vectors, (2 * end, self.vectors.shape[1]))
        words, classes = self.words, self.words.language.classes
        spellings = [(word, lower(word)) for word in new]
        self.facts[start:end] = [
            (
                text_hash(words.key(low)),
                text_hash(words.stem(low)),
                words.traits(word, low),
                ord(classes.get(low, "\0")),
            )
            for word, low in spellings
        ]
        if self.tagger:
            self.vectors[start:end] = self.tagger.word_vectors(
                np.array([clues(*pair) for pair in spellings], np.uint32)
            )
        self._rows.update(zip(new, range(start, end), strict=True))
