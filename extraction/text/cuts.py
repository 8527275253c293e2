"""Where a phrase may begin and end, so that no tag is a piece of a word, a name or a clause."""

from functools import cache

import numpy as np

from extraction.arrays import Hashes, HashTable, Ints, Mask, shipped
from extraction.page import Zone
from extraction.text.candidates import CLASSES, MAX_TOKENS, Class, wide_spans
from extraction.text.reader import NOUN, VERB, Tokens
from extraction.text.tokens import Trait

_LABEL_ZONES = int(Zone.HEADING | Zone.MENU | Zone.LINK | Zone.LIST)


@cache
def _table(name: str) -> HashTable:
    """From training.cuts: English "pairs", "idioms" and "verbs", and the "syllables" of Vietnamese words."""
    return HashTable(shipped("cuts")[name])


def whole_spans(text: Tokens, classes: Ints, hashes: Hashes) -> Mask:
    """The `wide_spans` that are cut in the right places. It mends `classes` where the tagger is often wrong."""
    bound = _bound_to_next(text, classes, hashes)
    before_noun = np.append(classes[1:] == Class.NOUN, False)
    modifier = before_noun & (text.chances[:, NOUN] < 0.3)  # "Iowa breaking" news.
    unfinished = bound | text.has(Trait.POSSESSIVE)
    if text.language.code == "en":
        unfinished |= modifier
        classes[bound & (classes == Class.OTHER)] = Class.ADJECTIVE  # The "all" of "all inclusive".
        classes[_verbs_like_plurals(text, classes)] = Class.OTHER
    else:
        named = text.traits & (Trait.CAPITAL | Trait.ALL_CAPITALS) == Trait.CAPITAL
        classes[(classes == CLASSES.index("T")) & named & np.roll(named, -1)] = Class.CAPITALISED  # "Le Comptoir".
    if text.language.code == "nl":  # Its tagger learned from little, and takes unknown compounds for verbs.
        classes[(classes == Class.CONTENT) & (text.sizes > 8)] = Class.NOUN
    if text.language.code == "vi":  # The "không" of "hàng không" is no stop word.
        classes[(bound & before_noun) | np.roll(bound & (classes == Class.NOUN), 1)] = Class.NOUN
    accepted = wide_spans(text, classes)
    accepted[1:, 1:] &= ~bound[:-1]
    # The "candles" of "scented candles" may stand alone, but not the "Jersey" of "New Jersey".
    accepted[0, 1:] &= ~(modifier[1:] | (bound[:-1] & text.has(Trait.CAPITAL)[1:]))
    if text.language.code == "th":  # ICU cuts compounds into short words: the "water" of "swimming pool".
        accepted[0, 1:] &= (text.sizes[1:] > 3) | (classes[:-1] != Class.NOUN)
    for extra in range(MAX_TOKENS):
        accepted[extra, : max(len(unfinished) - extra, 0)] &= ~unfinished[extra:]
    if text.language.code != "en":
        starts, ends = _labels(text, classes)
        accepted[ends - starts, starts] = True
    return accepted


def _labels(text: Tokens, classes: Ints) -> tuple[Ints, Ints]:
    """The first and last tokens of a few words that stand alone in a title, a heading or a link.

    Outside English, the grammar misses many of these: it takes "traiteur" for an adjective, and cuts up "かじか荘".
    """
    marks = (~text.has(Trait.LETTERS | Trait.DIGITS) & (text.link_classes == 0)).nonzero()[0]
    starts, ends = marks[:-1] + 1, marks[1:] - 1
    is_content = (classes > Class.OTHER) & (classes < Class.NUMBER)
    zones, fillers = text.zones[starts], text.has(Trait.FILLER).cumsum()
    is_label = is_content[starts] & is_content[ends] & (zones & _LABEL_ZONES > 0) & (ends - starts < 3)
    is_name = text.has(Trait.LETTERS)[ends] & (zones & Zone.TITLE.value > 0) & (is_content[starts] | is_content[ends])
    fit = (
        (is_label | is_name) & (starts <= ends) & (ends - starts < MAX_TOKENS) & (fillers[ends] == fillers[starts - 1])
    )
    return starts[fit], ends[fit]


def _bound_to_next(text: Tokens, classes: Ints, hashes: Hashes) -> Mask:
    """Which tokens make one word with the next, as in "St. Supéry", "real time" and "整骨院"."""
    bound = text.has(Trait.OPENS_NAME)
    bound[:-1] &= text.has(Trait.CAPITAL)[1:]
    if text.language.code == "en":
        bound |= _table("pairs").find(hashes[1]) > 0
        for extra in (2, 3):  # The "art" of "state of the art" opens no phrase.
            bound[_table("idioms").find(hashes[extra]).nonzero()[0] + extra - 1] = True
    elif text.language.code == "vi":
        pairs = _table("syllables").find(hashes[1]) > 0
        bound |= pairs & ~(np.roll(pairs, 1) & np.roll(pairs, -1))  # "Du lịch | sử thi" holds "lịch sử" by chance.
    elif text.language.code in ("ja", "zh"):
        nouns = classes == Class.NOUN
        bound[:-1] |= nouns[:-1] & (nouns & text.has(Trait.ONE_LETTER))[1:]
    return bound


def _verbs_like_plurals(text: Tokens, classes: Ints) -> Ints:
    """The places of words such as "powers" in "Acme powers liquidity solutions"."""
    places = (text.traits & (Trait.PLURAL | Trait.CAPITAL) == Trait.PLURAL).nonzero()[0]
    places = places.compress((classes[places + 1] > Class.OTHER) & (classes[places + 1] < Class.NUMBER))
    is_verb: Mask = (_table("verbs").find(text.keys[places]) > 0) | (text.chances[places, VERB] > 0.2)
    return np.compress(is_verb, places)
