"""WebEmbedRank's bonus for where a phrase stands (Haarman, Zijlema and Wiering 2019, Table 1)."""

import re

import numpy as np

from extraction.arrays import Floats, Mask
from extraction.candidates import Candidates
from extraction.page import Zone

HOSTNAME_WEIGHT = 4.0
ZONE_WEIGHTS = {Zone.TITLE: 1.5, Zone.HEADING: 1.0, Zone.DESCRIPTION: 0.5}
WORD_PENALTY = 0.25
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def squash(text: str) -> str:
    """A phrase as a hostname would spell it."""
    return _NOT_ALPHANUMERIC.sub("", text.lower())


def in_hostname(candidates: Candidates) -> Mask:
    """Which phrases, with their words joined, are a whole label of the hostname, or whole words between its hyphens."""
    text = candidates.text
    name = "-" + text.site_name.replace(".", "-") + "-"
    whole = squash(name)
    found = np.zeros(len(candidates), bool)
    initials = [text.tokens[start][0].lower() in whole for start in candidates.starts.tolist()]
    for row in np.flatnonzero(initials).tolist():
        if text.tokens[candidates.starts[row]][:2].lower() in whole:
            joined = squash(candidates.first_spelling(row))
            found[row] = joined == whole or f"-{joined}-" in name
    return found


def structural_bonus(candidates: Candidates, hostname: Mask) -> Floats:
    bonus = HOSTNAME_WEIGHT * hostname - WORD_PENALTY * (candidates.lengths - 1)
    for zone, weight in ZONE_WEIGHTS.items():
        bonus += weight * (candidates.zones & zone.value > 0)
    return np.asarray(bonus, np.float32)
