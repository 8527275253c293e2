"""The selection stage: from scored candidates to the record's keyphrases, by maximal marginal relevance (MMR)."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from extraction.arrays import Floats, min_max
from extraction.item import Candidate, Item
from extraction.options import TagOptions
from extraction.page import zone_names
from extraction.ranking.methods.fast import LEAST_SCORE
from extraction.record import Explanation, Keyphrase
from extraction.similarity import cosines, overlaps
from extraction.text.names import core_name

# These are for the learned methods, whose scores are chances. Each was chosen on held-out training pages.
DIVERSITY = 0.12
_SHARPNESS = 12  # Only near twins count: "pants" and "skirts" have close vectors, and "iron gates" is no "iron fence".
_ONE_WORD = 3  # A word that another tag holds adds the least, and many sites' authors list theirs one by one.
_NEXT_REPEAT = 3  # Each repeat that a list takes makes the next this much dearer.


def select(items: list[Item], options: TagOptions) -> None:
    for item in items:
        item.record.keyphrases = [_keyphrase(item, chosen, options.explain) for chosen in _choose(item, options)]


def _choose(item: Item, options: TagOptions) -> list[Candidate]:
    pool = sorted(item.candidates, key=lambda own: -own.score)
    if item.calibrated:
        pool = list(_without_echoes(own for own in pool if own.score >= LEAST_SCORE))
    diversity = DIVERSITY * item.calibrated if options.diversity is None else options.diversity
    chosen: list[Candidate] = []
    for candidate in _by_mmr(item, pool, chosen, diversity) if diversity and pool else pool:
        if options.min_score and round(candidate.score, 4) < options.min_score:
            continue
        if not (candidate.excluded or (candidate.brand and options.no_brand)):
            chosen.append(candidate)
        if len(chosen) == options.top:
            break
    return sorted(chosen, key=lambda own: -own.score) if item.calibrated else chosen


def _by_mmr(item: Item, pool: list[Candidate], chosen: list[Candidate], diversity: float) -> Iterator[Candidate]:
    """Best first, where "best" depends on what the caller has `chosen` so far.

    With calibrated scores the list ends early: a phrase must still reach LEAST_SCORE after paying for what it repeats.
    """
    scores, likeness = np.array([own.score for own in pool], np.float32), _likeness(item, pool)
    # A vast cost still lets relevance break ties when diversity is 1.
    relevance, cost = scores if item.calibrated else min_max(scores), diversity / max(1 - diversity, 1e-4)
    redundancy = np.zeros_like(relevance)
    for _ in pool:
        best = (relevance - cost * redundancy).argmax()
        gain, relevance[best] = relevance[best] - min(cost, 1) * redundancy[best], -np.inf
        if gain >= LEAST_SCORE or not item.calibrated:
            yield pool[best]
        if chosen and chosen[-1] is pool[best]:
            cost *= _NEXT_REPEAT if item.calibrated and redundancy[best] >= 1 else 1
            np.maximum(redundancy, likeness[best], out=redundancy)


def _likeness(item: Item, pool: list[Candidate]) -> Floats:
    """Of each candidate to each other, by their words and, where they have them, their vectors."""
    rows, stems = np.array([own.row for own in pool]), [own.stems for own in pool]
    if not item.calibrated:
        return overlaps(stems) if item.vectors is None else cosines(item.vectors[rows])
    weights = np.array([_ONE_WORD if len(own) == 1 else 1 for own in stems], np.float32)
    likeness: Floats = overlaps(stems) ** _SHARPNESS * np.maximum.outer(weights, weights)
    if item.vectors is None or item.page_vector is None:
        return likeness
    # Phrases in one context are all close to it, so they are compared by how they differ from it.
    vectors = (item.vectors.take(rows, axis=0, mode="clip") - item.page_vector) * (rows < len(item.vectors))[:, None]
    return likeness.clip(min=cosines(vectors).clip(min=0) ** _SHARPNESS)


def _without_echoes(best_first: Iterable[Candidate]) -> Iterator[Candidate]:
    """Leaves out the same stems, the same name, and a fragment that never stands outside a better phrase."""
    met: set[object] = set()
    for candidate in best_first:
        name = core_name(candidate.text) if candidate.brand else candidate.row
        if met.isdisjoint([candidate.stems, name, (candidate.span, candidate.spread)]):
            start, end = candidate.span
            parts = ((span, candidate.spread) for span in combinations(range(start, end + 1), 2))
            met.update([candidate.stems, name], parts)
            yield candidate


def _keyphrase(item: Item, chosen: Candidate, explain: bool) -> Keyphrase:
    keyphrase = Keyphrase(chosen.text, round(chosen.score, 4), chosen.brand, zone_names(chosen.zones), chosen.concept)
    if explain:
        parts = {name: round(float(own[chosen.row]), 4) for name, own in item.parts.items() if chosen.row < len(own)}
        keyphrase.explain = Explanation(parts, chosen.spread[0], chosen.context)
    return keyphrase
