"""What is known of each word met so far, as arrays, so that a page costs Python time only for its new words."""

import re

import numpy as np

from extraction.arrays import Ints, text_hash
from extraction.languages import Language
from extraction.pos import PosTagger, clues, has_tagger
from extraction.tokens import Words, lower

_MOST_WORDS = 60_000  # The common words of a language are among the first that are met.
_CODE = re.compile(r"[\d@]")


class Lexicon:
    def __init__(self, language: Language) -> None:
        self.words = Words(language)
        self.tagger = PosTagger.of(language.code) if has_tagger(language.code) else None
        self._rows: dict[str, int] = {}
        self._lasting = 0  # Rows past these serve one page only.
        self.facts = np.empty((0, 4), np.uint32)  # Key, stem, traits and link class.
        self.vectors = np.empty((0, self.tagger.width if self.tagger else 0), np.float32)

    def rows(self, tokens: list[str]) -> Ints:
        """The tokens' rows in `facts` and `vectors`. They hold until the next call."""
        while len(self._rows) > self._lasting:
            self._rows.popitem()
        if new := set(tokens).difference(self._rows):
            # Long numbers, codes and addresses seldom come again.
            passing = {word for word in new if len(word) > 2 and not word.isalpha() and _CODE.search(word)}
            self._learn([*(new - passing), *passing])
            self._lasting = min(len(self._rows) - len(passing), _MOST_WORDS)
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
