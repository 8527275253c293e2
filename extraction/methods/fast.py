"""The `fast` method: a small learned ranker over wide candidates and cheap features."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from extraction.acceptable import acceptable_phrases
from extraction.arrays import Floats, Ints, shipped
from extraction.candidates import Candidates
from extraction.features import Counts, Features
from extraction.network import Weights, compare, sift, sigmoid
from extraction.selection import Ranking
from extraction.text import Text

SHORTLIST = 48
LEAST_SCORE = 0.04


@dataclass(slots=True)
class Shortlist:
    """The best candidates, with all that is known of them."""

    candidates: Candidates
    rows: Ints
    features: Floats
    relations: Floats
    logits: Floats
    scores: Floats
    bonus: Floats

    def best_first(self) -> "Shortlist":
        best = np.argsort(-self.scores, kind="stable")
        rows, facts, logits, scores, bonus = (
            values[best] for values in (self.rows, self.features, self.logits, self.scores, self.bonus)
        )
        return Shortlist(self.candidates, rows, facts, self.relations[:, best][..., best], logits, scores, bonus)


def blend(logits: Floats) -> Floats:
    """The mean of two chances: that a model labeller would choose the phrase, and that the site's authors would."""
    model, authors = sigmoid(logits).T
    return np.asarray((model + authors) / 2)


def sifted(weights: Weights, features: Features) -> Ints:
    order: Ints = (-sift(weights, features.of_all)).argsort(kind="stable")
    return order[:SHORTLIST]


def make_shortlist(weights: Weights, features: Features) -> Shortlist:
    rows = sifted(weights, features)
    facts, relations = features.of_shortlist(rows), features.relations(rows)
    logits = compare(weights, facts, relations)
    return Shortlist(features.candidates, rows, facts, relations, logits, blend(logits), features.bonus[rows])


@cache
def _counts() -> Counts:
    return Counts(shipped("counts"))


def shortlist_of(text: Text) -> Shortlist:
    pool = acceptable_phrases(text)
    if not len(pool.candidates):
        nothing = np.zeros((0, 2), np.float32)
        relations, scores = np.zeros((0, 0, 0), np.float32), nothing[:, 0]
        return Shortlist(pool.candidates, pool.candidates.starts, nothing, relations, nothing, scores, scores)
    if text.language.code == "en":
        return make_shortlist(shipped("fast"), Features(pool, _counts()))
    return make_shortlist(shipped("fast-any-language"), Features(pool, None))


def to_ranking(shortlist: Shortlist, scores: Floats, **parts: Floats) -> Ranking:
    kept = scores >= LEAST_SCORE
    shown = {name: values[kept] for name, values in {"bonus": shortlist.bonus, **parts}.items()}
    return Ranking(shortlist.candidates, shortlist.rows[kept], scores[kept], shown, drops_echoes=True)


class Fast:
    def rank(self, texts: list[Text]) -> list[Ranking]:
        return [to_ranking(shortlist, shortlist.scores) for shortlist in map(shortlist_of, texts)]
