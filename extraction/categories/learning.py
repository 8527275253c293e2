"""How a set of categories is made: names and descriptions give it a start, and any examples correct that."""

from dataclasses import replace
from itertools import chain

import numpy as np

from extraction.arrays import Floats, Ints, Tensors, shipped
from extraction.categories.categories import Categories, Lineage, nearness, softmax
from extraction.categories.vectors import embed
from extraction.encoder.embedder import Embedder
from extraction.similarity import unit

FOLDS = 5
OWN_WEIGHT = 0.7  # Of a name's own direction, beside what the known names add.
USUAL_ROOT_SHARE = 0.03  # A name like no known one is taken to fit a site in a thousand.
_LANDMARK_SHARPNESS = 8

# These make scores from names alone come near to probabilities, on the training pages.
_SHARPNESS, _SHARE_WEIGHT = 17, 0.25
# The bar falls as a list covers more of the web, since it is likelier meant for every site.
_COVERAGES, _BARS = (0, 0.2), (7, 1.3)

_SKILLS, _NAME_WORTHS = (0.1, 0.4), (0.1, 10)  # A worth is in examples.
_START_SHARPNESS, _PULL_TO_START = 14, 0.2
_STEPS, _STEP_SIZE = 40, 0.45
_CHUNK = 2048

_LEAST_SITES, _LEAST_COVERED = 50, 0.3  # With less, names gain nothing from a list, and flag more outsiders.
_ROUNDS, _WORTH_BESIDE_GUESSES, _MOST_GUESSED = 2, 7, 20  # The last two are in sites.
_LEAST_PERCENT_OF_THE_WEB = 15  # So much always clears the bar, since examples may be only the clearest cases.


def kinship(names: Floats, known: Floats) -> Floats:
    return np.asarray(np.exp(1.5 * (names @ known.T - 1)))


def own_directions(names: Floats, space: Tensors) -> Floats:
    """Halfway from each name to the groups of sites nearest to it, since a name is worded unlike any site."""
    directions, landmarks = unit(names @ space["whitening"]), space["landmarks"].astype(np.float32)
    return unit(directions + unit(softmax(_LANDMARK_SHARPNESS * directions @ landmarks.T) @ landmarks))


def _meanings(vectors: Floats, space: Tensors) -> tuple[Floats, Floats]:
    """For each text, where its sites lie and what share of all sites they are.

    "Retail" lies far from any one shop. So both come by kernel regression from names whose sites are known.
    """
    names, known, lessons = unit(vectors - space["label_mean"]), space["known"], space["lessons"].astype(np.float32)
    chunks = np.split(names, range(_CHUNK, len(names), _CHUNK))
    added = np.vstack([kinship(chunk, known.astype(np.float32)) @ lessons for chunk in chunks])
    directions = unit(OWN_WEIGHT * np.vstack([own_directions(chunk, space) for chunk in chunks]) + added[:, :-1])
    return directions, (USUAL_ROOT_SHARE + added[:, -1]).clip(USUAL_ROOT_SHARE, 0.9) ** 2


def from_texts(texts: dict[Lineage, list[str]], embedder: Embedder, space: Tensors | None = None) -> Categories:
    """Each category has its name first, and then any terms that describe it."""
    space = space or shipped("sites")
    rows = {text: row for row, text in enumerate(dict.fromkeys(chain.from_iterable(texts.values())))}
    directions, shares = _meanings(embed(embedder, list(rows)), space)
    named = [rows[own[0]] for own in texts.values()]
    described = np.array([directions[[rows[term] for term in own[1:]]].sum(axis=0) for own in texts.values()])
    bar = np.array([np.interp(1 - np.prod(1 - shares[named]), _COVERAGES, _BARS), 1])
    weights = _SHARPNESS * unit(directions[named] + unit(described))
    biases = (_SHARE_WEIGHT * np.log(shares[named])).astype(np.float32)
    landmarks = space["landmarks"].astype(np.float32)
    return Categories(list(texts), space["mean"], space["whitening"], landmarks, weights, biases, bar)


def suited(start: Categories, vectors: Floats) -> Categories:
    """Categories from names alone, each moved towards the sites of one list that it seems to fit."""
    if len(vectors) < _LEAST_SITES or start.fit(start.logits(vectors)).mean() < _LEAST_COVERED:
        return start
    features, weights = start.features(vectors)[:, : start.weights.shape[1]], start.weights
    for _ in range(_ROUNDS):
        logits = features @ weights.T + start.biases
        chances = (softmax(logits) * start.fit(logits)[:, None]).T
        pull = chances @ features / (1 + chances.sum(axis=1, keepdims=True) / _MOST_GUESSED)
        weights = _SHARPNESS * unit(_WORTH_BESIDE_GUESSES * unit(start.weights) + pull)
    # Guesses are no evidence for themselves, so the scores may not rise as a whole.
    before, after = (float(np.linalg.norm((features @ own.T).max(axis=1))) for own in (start.weights, weights))
    return replace(start, weights=weights * (before / after))


def learn(start: Categories, vectors: Floats, answers: Ints) -> tuple[Categories, Floats]:
    """From sites, and the row of each one's category. Also gives each site's logits when it was held out.

    Those set how sure the scores are, and how unlike the examples a site must be to fit nothing.
    """
    features = np.column_stack([start.features(vectors), np.ones(len(vectors), np.float32)])
    order = np.random.default_rng(0).permutation(len(answers))
    order = order[answers[order].argsort(kind="stable")]  # So that each category is spread over the folds.
    held_out = np.zeros((len(answers), len(start.lineages)), np.float32)
    for fold in range(FOLDS):
        rows = order[fold::FOLDS]
        held_out[rows] = features[rows] @ _fit(start, np.delete(features, rows, 0), np.delete(answers, rows)).T
    scale = min(np.geomspace(0.25, 2, 43).tolist(), key=lambda scale: _surprise(scale, held_out, answers))
    held_out, weights = held_out * scale, _fit(start, features, answers) * scale
    low, usual = np.percentile(np.logaddexp.reduce(held_out, axis=1), [1, 50])
    height = min(low, usual - 1.5)  # A few like examples say little of how far the next may stray.
    bar = np.array([height - 0.5, max(4 / (usual - height), 1)])
    return replace(start, weights=weights[:, :-1], biases=weights[:, -1], bar=bar), held_out


def allowing_for_outsiders(learned: Categories, held_out: Floats, others: Floats) -> Categories:
    """Raises the bar to where the examples are likeliest to have been drawn from those of the `others` that clear it.

    The examples alone can't tell how much of their list is of no category.
    """
    if len(others) < _LEAST_SITES:
        return learned
    web = np.hstack([learned.landmarks, nearness(learned.landmarks, learned.landmarks)]) @ learned.weights.T
    highest = np.percentile(np.logaddexp.reduce(web + learned.biases, axis=1), 100 - _LEAST_PERCENT_OF_THE_WEB)
    lowest, listed = learned.bar[0], learned.logits(others)

    def likelihood(raised: Categories) -> float:
        odds = (raised.fit(held_out) + 1e-6) / (raised.fit(listed).mean() + 1e-6)
        return float(np.log(odds).sum() - raised.bar[0])  # A few examples' luck must not raise it.

    heights = np.linspace(lowest, max(lowest, highest), 40)
    return max((replace(learned, bar=np.array([height, 1])) for height in heights), key=likelihood)


def _surprise(scale: float, logits: Floats, answers: Ints) -> float:
    """The log loss, and a pull toward 1 so that a few lucky examples don't make every score certain."""
    chances = softmax(scale * logits)[np.arange(len(answers)), answers]
    return float(5 * np.log(scale) ** 2 - np.log(chances + 1e-6).sum())


def _name_worth(logits: Floats, answers: Ints) -> float:
    """Next to nothing for names that sort the examples no better than luck, as "Gold" and "Silver" would."""
    luck = 1 / logits.shape[1]
    skill = (np.mean(logits.argmax(axis=1) == answers) - luck) / (1 - luck)
    return float(np.interp(skill, _SKILLS, _NAME_WORTHS))


def _fit(start: Categories, features: Floats, answers: Ints) -> Floats:
    """Logistic regression by Adam, held near each category's centre. A row has its weights and then its bias."""
    width = start.weights.shape[1]
    centres = _name_worth(features[:, :width] @ start.weights.T, answers) * unit(start.weights)
    np.add.at(centres, answers, features[:, :width])
    prior = np.pad(_START_SHARPNESS * unit(centres), ((0, 0), (0, features.shape[1] - width)))
    weights, drift, spread = prior.copy(), np.zeros_like(prior), np.zeros_like(prior)
    is_sibling = start.parents[answers, None] == start.parents
    for step in range(1, _STEPS):
        logits = features @ weights.T
        # Half of the loss is for the right category, and half for the right parent.
        errors = softmax(logits) - softmax(np.where(is_sibling, logits, -np.inf)) / 2
        errors[np.arange(len(answers)), answers] -= 1 / 2
        slope = errors.T @ features + _PULL_TO_START * (weights - prior)
        drift, spread = 0.9 * drift + 0.1 * slope, 0.99 * spread + 0.01 * slope**2
        direction = drift / (1 - 0.9**step) / (np.sqrt(spread / (1 - 0.99**step)) + 1e-4)
        weights -= _STEP_SIZE * (1 - step / _STEPS) * direction
    return weights
