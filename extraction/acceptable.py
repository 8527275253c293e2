"""The learned methods' candidates: wide enough to hold nearly every good tag, less what no person would accept."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from extraction.arrays import Hashes, HashTable, Ints, Mask, text_hash
from extraction.candidates import MAX_TOKENS, Candidates, gather, phrase_hash, span_hashes, wide_classes, wide_spans
from extraction.languages import Language
from extraction.page import Zone
from extraction.structure import Spans, hostname_spans
from extraction.text import VERB, Text
from extraction.tokens import Trait, Words, lower, split

_SUMMARY = int(Zone.TITLE | Zone.DESCRIPTION)


@dataclass(slots=True)
class Pool:
    candidates: Candidates
    classes: Ints
    hostname: Spans


def acceptable_phrases(text: Text) -> Pool:
    classes, hostname = wide_classes(text), hostname_spans(text)
    accepted = wide_spans(text, classes)
    boilerplate, legal_words = _boilerplate(text.language)
    hashes = span_hashes(text, MAX_TOKENS)
    unwanted = _legal_notices(text, legal_words) | _boilerplate_fragments(text, hashes, boilerplate)
    accepted[:, text.has(Trait.FILLER) | unwanted[text.fragment]] = False
    whole_word = ~text.has(Trait.POSSESSIVE)
    for extra in range(MAX_TOKENS):
        accepted[extra, : max(len(whole_word) - extra, 0)] &= whole_word[extra:]
    accepted[0] &= ~text.has(Trait.ONE_LETTER) & (
        text.has(Trait.CAPITAL | Trait.GERUND) | (text.chances[:, VERB] < 0.5)
    )
    for start, length in hostname:  # "Best Buy" and "McDonald's" are whole names.
        if length <= MAX_TOKENS and (length > 1 or not text.traits[start] & (Trait.STOP | Trait.ONE_LETTER)):
            accepted[length - 1, start] = True
    return Pool(gather(text, hashes, accepted, boilerplate), classes, hostname)


def _boilerplate_fragments(text: Text, hashes: Hashes, boilerplate: HashTable) -> Mask:
    """Fragments such as "Terms of Use", of which no part is a tag either."""
    starts, lengths = text.breaks().nonzero()[0] + 1, np.bincount(text.fragment) - 1
    short = (lengths > 0) & (lengths <= MAX_TOKENS)
    short[short] = boilerplate.find(hashes[lengths[short] - 1, starts[short]]) > 0
    return short


def _legal_notices(text: Text, legal_words: Hashes) -> Mask:
    """Fragments that speak of cookies or consent, unless that is what the site is about."""
    places = np.flatnonzero((text.keys == legal_words[1:, None]).any(axis=0))
    topics = text.keys[places[text.zones[places] & _SUMMARY > 0]].tolist()
    notices = np.zeros(len(text.fragments) + 1, bool)
    notices[[text.fragment[place] for place in places if text.keys[place] not in topics]] = True
    return notices


@cache
def _boilerplate(language: Language) -> tuple[HashTable, Hashes]:
    forms = Words(language)

    def table(phrases: tuple[str, ...]) -> Hashes:
        keys = ([text_hash(forms.key(lower(word))) for word in split(phrase, language)[1::2]] for phrase in phrases)
        return np.array(sorted({0, *map(phrase_hash, keys)}), np.uint32)

    return HashTable(table(language.boilerplate)), table(language.legal)
