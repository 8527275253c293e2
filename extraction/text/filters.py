"""The learned methods' candidates: wide enough to hold nearly every good tag, less what no person would accept."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from extraction.arrays import Hashes, HashTable, Ints, Mask, text_hash
from extraction.page import Zone
from extraction.ranking.structure import Spans, hostname_spans
from extraction.text.bundle import Bundle
from extraction.text.candidates import (
    MAX_TOKENS,
    Candidates,
    Phrases,
    gather,
    phrase_hash,
    span_hashes,
    wide_classes,
)
from extraction.text.cuts import whole_spans
from extraction.text.languages import Language
from extraction.text.reader import VERB
from extraction.text.tokens import Trait, Words, lower, split

_SUMMARY = int(Zone.TITLE | Zone.DESCRIPTION)
_ASIDES = int(Zone.NOTICE | Zone.FOOTER | Zone.CONTROL)
_NOTICE_TOKENS = 100


@dataclass(slots=True)
class Pool:
    bundle: Bundle
    phrases: Phrases
    candidates: list[Candidates]  # The same phrases, text by text.
    classes: Ints
    hostname: Spans


def acceptable_phrases(bundle: Bundle) -> Pool:
    parts = list(zip(bundle.texts, bundle.firsts.tolist(), strict=True))
    hostname = {(first + start, length) for own, first in parts for start, length in hostname_spans(own)}
    classes = wide_classes(bundle)
    hashes = span_hashes(bundle, MAX_TOKENS)
    accepted = whole_spans(bundle, classes, hashes)
    boilerplate, *legal = _boilerplate(bundle.language)
    unwanted = _legal_notices(bundle, *legal) | _boilerplate_fragments(bundle, hashes, boilerplate)[bundle.fragment]
    accepted[:, bundle.has(Trait.FILLER) | unwanted] = False
    accepted[0] &= ~bundle.has(Trait.ONE_LETTER)
    if bundle.language.code not in ("nl", "zh"):  # Whose verbs are also the names of their actions.
        accepted[0] &= bundle.has(Trait.CAPITAL | Trait.GERUND) | (bundle.chances[:, VERB] < 0.5)
    for start, length in hostname:  # "Best Buy" and "McDonald's" are whole names.
        if length <= MAX_TOKENS and (length > 1 or not bundle.traits[start] & (Trait.STOP | Trait.ONE_LETTER)):
            accepted[length - 1, start] = True
    phrases = gather(bundle, hashes, accepted, boilerplate)
    return Pool(bundle, phrases, [phrases.of(own, first) for own, first in parts], classes, hostname)


def _boilerplate_fragments(bundle: Bundle, hashes: Hashes, boilerplate: HashTable) -> Mask:
    """Fragments such as "Terms of Use", of which no part is a tag either."""
    starts, lengths = bundle.breaks().nonzero()[0] + 1, np.bincount(bundle.fragment) - 1
    short = (lengths > 0) & (lengths <= MAX_TOKENS)
    short[short] = boilerplate.find(hashes[lengths[short] - 1, starts[short]]) > 0
    return short


def _legal_notices(bundle: Bundle, legal_words: HashTable, cues: HashTable) -> Mask:
    """The tokens of fragments that speak of cookies or consent, unless that is what the site is about."""
    places = legal_words.find(bundle.keys).nonzero()[0]
    words = bundle.labels(bundle.keys[places], places)
    places = places[~np.isin(words, words[bundle.zones[places] & _SUMMARY > 0])]
    # A text may be all one paragraph, so a long one counts as several.
    into = np.arange(len(bundle.keys)) - bundle.breaks().nonzero()[0][bundle.fragment]
    stretch = (into % _NOTICE_TOKENS == 0).cumsum()
    is_cue = (cues.find(bundle.keys) > 0) | (bundle.zones & _ASIDES > 0)
    is_alone = np.bincount(stretch)[stretch[places]] == 2  # With its BREAK.
    return np.isin(stretch, stretch[places[is_alone | np.isin(stretch[places], stretch[is_cue])]])


@cache
def _boilerplate(language: Language) -> tuple[HashTable, HashTable, HashTable]:
    forms = Words(language)

    def table(phrases: tuple[str, ...]) -> HashTable:
        keys = ([text_hash(forms.key(lower(word))) for word in split(phrase, language)[1::2]] for phrase in phrases)
        return HashTable(np.array(sorted({0, *map(phrase_hash, keys)}), np.uint32))

    return table(language.boilerplate), table(language.legal), table(language.legal_cues)
