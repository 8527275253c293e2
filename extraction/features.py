"""Cheap facts about candidates, for the learned rankers. Changing any of them means training again."""

import numpy as np

from extraction.acceptable import Pool
from extraction.arrays import Floats, Hashes, HashTable, Ints, Mask, Tensors, grouped
from extraction.candidates import CLASSES, MAX_TOKENS
from extraction.page import Zone
from extraction.structure import structural_bonus
from extraction.text import VERB, Text
from extraction.tokens import Trait

RELATIONS = 6
_ZONE_BITS = np.array([zone.value for zone in Zone])
_TELLING_ZONES = [list(Zone).index(zone) for zone in (Zone.TITLE, Zone.DESCRIPTION, Zone.H1, Zone.HEADING)]
_WORD_ZONES = np.array([Zone.TITLE, Zone.DESCRIPTION, Zone.H1, Zone.HEADING, Zone.BODY, Zone.MENU, Zone.PARAGRAPH])
_WORD_TRAITS = np.array([Trait.CAPITAL, Trait.ALL_CAPITALS, Trait.DIGITS, Trait.HYPHEN, Trait.STOP])
_ENGLISH_TRAITS = np.array([Trait.PLURAL, Trait.POSSESSIVE, Trait.PARTICIPLE])
_CLASSES = np.eye(len(CLASSES), dtype=np.float32)
_LENGTHS = np.eye(MAX_TOKENS + 1, dtype=np.float32)[:, 1:]
_IS_CONTENT = np.array([letter in "NAGK" for letter in CLASSES])
_OPENING_TOKENS = 200


def _columns(*blocks: np.ndarray) -> Floats:
    return np.concatenate([block if block.ndim == 2 else block[:, None] for block in blocks], axis=1, dtype=np.float32)


def _bits(values: Ints, bits: Ints) -> Mask:
    """A row for each bit."""
    return values & bits[:, None] > 0


def _tally(facts: Mask, groups: Ints) -> Floats:
    """How often each fact, a row, holds in each group. Groups are 0, 1, 2... and the result has a row for each."""
    cells = groups * len(facts) + np.arange(len(facts))[:, None]
    tallies = np.bincount(cells.ravel().compress(facts.ravel()), minlength=(groups.max() + 1) * len(facts))
    return tallies.astype(np.float32).reshape(-1, len(facts))


class Counts:
    """How other homepages, and their labels, use each word or phrase."""

    def __init__(self, table: Tensors) -> None:
        self._hashes, self._rates = HashTable(table["hashes"]), table["rates"]

    def of(self, hashes: Hashes) -> Floats:
        rates: Floats = self._rates.take(self._hashes.find(hashes), axis=0) * np.float32(1 / 255)
        return rates


class Features:
    """One page's features. Without `counts`, which are of English pages, only those that hold in any language."""

    def __init__(self, pool: Pool, counts: Counts | None) -> None:
        self._pool, self.candidates, self._text = pool, pool.candidates, pool.candidates.text
        self._counts = counts
        self._grid = self.candidates.token_grid()
        self._words = self._word_features(self._text)
        self.bonus = structural_bonus(self.candidates, pool.hostname)
        self.of_all = self._phrase_features()

    def _word_features(self, text: Text) -> Floats:
        """A row for each token."""
        first, word = grouped(text.stems)
        name, tokens = text.site_name, text.tokens
        in_name = (text.opens_with(name[:-2]) & (text.sizes > 2) & (text.sizes <= len(name))).take(first)
        in_name[in_name] = [tokens[index].lower() in name for index in first.compress(in_name).tolist()]
        usage = np.concatenate([[word >= 0, ~text.has(Trait.CAPITAL)], _bits(text.zones, _WORD_ZONES)])
        of_word = _columns(np.log1p(_tally(usage, word)), np.log1p(first), in_name)
        blocks = [of_word.take(word, axis=0), _bits(text.traits, _WORD_TRAITS).T]
        if self._counts:
            blocks += [self._counts.of(text.keys), text.chances[:, : VERB + 1], _bits(text.traits, _ENGLISH_TRAITS).T]
        return _columns(*blocks)

    def _place_facts(self) -> Mask:
        """A column for each place that a candidate stands."""
        candidates, text, classes = self.candidates, self._text, self._pool.classes
        start = candidates.places
        before, after = start - 1, start + candidates.lengths[candidates.owners]
        content, mark = _IS_CONTENT[classes], ~text.has(Trait.LETTERS | Trait.DIGITS)
        links = classes == CLASSES.index("P")
        if "P" in text.language.noun_group.pattern:  # "salle de bain" is one compound, as "bath room" would be.
            joints = links & np.roll(content, 1) & np.roll(content, -1)
            content, links = content | joints, links & ~joints
        is_break = text.breaks()
        listing = (mark & ~is_break) | (classes == CLASSES.index("C"))
        zones = _bits(text.zones[start], _ZONE_BITS)
        longest, delimited = ~(content[before] | content[after]), mark[before] & mark[after]
        alone, capital = is_break[before] & is_break[after], text.has(Trait.CAPITAL)
        in_title, in_description, in_h1, in_heading = zones[_TELLING_ZONES]
        sentence = np.bincount(text.fragment)[text.fragment[start]] > 12
        facts = [
            start >= 0, candidates.accepted, start < _OPENING_TOKENS, start < 3 * _OPENING_TOKENS,
            content[before], content[after], links[before], links[after],
            longest, longest & in_title, longest & in_description, longest & sentence, longest & in_h1,
            delimited, delimited & in_title, alone, alone & in_heading,
            listing[before], listing[after], listing[before] & listing[after],
            sentence, sentence & capital[start] & ~mark[before], ~capital[after - 1],
        ]  # fmt: skip
        return np.concatenate([facts, zones])

    def _phrase_features(self) -> Floats:
        candidates, text, grid = self.candidates, self._text, self._grid
        places = _tally(self._place_facts(), candidates.owners)
        ends = candidates.starts + candidates.lengths
        words = self._words.take(grid.T, axis=0)
        characters = text.sizes.cumsum(dtype=int)
        content = _IS_CONTENT[self._pool.classes].cumsum()
        page = [len(text.tokens), len(text.page.title), len(text.page.description)]
        blocks = [
            np.log1p(places),
            places[:, 4:9] / places[:, :1],  # What share of its places have each kind of neighbour.
            words.sum(axis=0) / MAX_TOKENS,  # Leans to the last word, which fills the grid.
            self.bonus,
            np.log1p(candidates.starts),
            np.log1p(text.fragment[candidates.starts]),
            np.log1p(characters[ends - 1] - characters[candidates.starts - 1]),
            _LENGTHS.take(content[ends - 1] - content[candidates.starts - 1], axis=0),
            np.log1p([page]).repeat(len(grid), axis=0),
        ]
        if self._counts:
            blocks += [self._counts.of(candidates.hashes), _LENGTHS.take(candidates.lengths, axis=0), words[-1]]
        return _columns(*blocks)

    def of_shortlist(self, rows: Ints) -> Floats:
        """`of_all`, and the facts that cost too much to find for every candidate."""
        text, grid = self._text, self._grid[rows]
        words = self._words.take(grid.T, axis=0)
        phrases = list(map(text.spell, grid[:, 0].tolist(), (grid[:, -1] + 1).tolist()))
        hints = [text.page.hints.get(source, "").lower() for source in ("name", "social", "alt")]
        lowered = [phrase.lower() for phrase in phrases]
        hinted = np.array([list(map(hint.__contains__, lowered)) for hint in hints], bool).T
        blocks = [self.of_all.take(rows, axis=0), words.min(axis=0), words.max(axis=0), hinted]
        blocks.append(np.array([phrase[0].isupper() and text.brand.is_name(phrase) for phrase in phrases]))
        if self._counts:
            around = np.maximum(grid[:, [0, 0, -1, 0]] + [0, -1, 1, -2], 0)
            classes = _CLASSES.take(self._pool.classes.take(grid.T), axis=0)
            blocks += [self._words.take(around, axis=0).reshape(len(rows), -1), classes[0], classes[-1], classes.max(0)]
        return _columns(*blocks)

    def relations(self, rows: Ints) -> Floats:
        """For each of RELATIONS, how much each phrase of a shortlist should heed each other."""
        grid = self._grid[rows]
        stems = self._text.stems[grid]
        distinct, word = grouped(stems.ravel())
        bags = np.zeros((len(rows), len(distinct)), np.float32)
        bags[np.arange(len(rows))[:, None], word.reshape(stems.shape)] = 1
        shared, fragment = bags @ bags.T, self._text.fragment[grid[:, 0]]
        holds = shared == shared.diagonal()
        apart, distance = shared == 0, np.abs(fragment - fragment[:, None])
        kinds = [holds, holds.T, ~apart & ~holds & ~holds.T, apart & (distance == 0), apart & (distance < 3), apart]
        related = np.array(kinds, np.float32)
        related.reshape(RELATIONS, -1)[:, :: len(rows) + 1] = 0  # A phrase doesn't heed itself.
        related /= np.sqrt(np.maximum(related @ np.ones((len(rows), 1), np.float32), 1))
        return related
