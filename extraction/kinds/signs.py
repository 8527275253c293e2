"""The wording of pages that are not content, from signs.toml, and how to find it in a text."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from extraction.record import PageStatus

DOMAIN = re.compile(r"(?<![\w.@-])(?:[\w-]{1,63}\.){1,4}[a-z]{2,24}\b")

_WORD = re.compile(r"\w+")
_CHOICE = re.compile(r"\{(.*?)\}")
_UNSPACED = re.compile("[\u3040-\u9fff\uac00-\ud7af]")  # Korean too, whose endings join the word.
_QUOTED = re.compile(r'“[^”]{1,80}”|"[^"]{1,80}"')


class Kind(NamedTuple):
    name: str
    status: PageStatus
    detail: str


class Signs:
    def __init__(self) -> None:
        facts = tomllib.loads(Path(__file__).with_name("signs.toml").read_text(encoding="utf-8"))
        self._spellings: dict[str, str] = dict.fromkeys(facts.pop("fillers").split(), "") | facts.pop("synonyms")
        self.kinds = [Kind(name, own["status"], own["detail"]) for name, own in facts.items()]
        self.headlines: dict[str, Kind] = {}
        self.labels: dict[str, Kind] = {}
        self.markers: dict[str, Kind] = {}
        self.bare_markers: dict[str, Kind] = {}
        self._by_opening: dict[tuple[str, ...], list[tuple[str, Kind]]] = defaultdict(list)
        self._unspaced: list[tuple[str, Kind]] = []
        for kind in self.kinds:
            own = facts[kind.name]
            self.headlines |= dict.fromkeys(self._expand(own["headlines"]), kind)
            self.labels |= dict.fromkeys(self._expand(own.get("labels", "")), kind)
            self.markers |= dict.fromkeys(own.get("markers", "").splitlines(), kind)
            self.bare_markers |= dict.fromkeys(own.get("bare_markers", "").splitlines(), kind)
            for sentence in self._expand(own["sentences"]):
                opening = tuple(sentence.split()[:2])
                (self._unspaced if _UNSPACED.search(sentence) else self._by_opening[opening]).append((sentence, kind))

    def _expand(self, entries: str) -> Iterator[str]:
        for entry in entries.replace("NAME.EXAMPLE", "_domain_").split(","):
            for parts in product(*(part.split("|") for part in _CHOICE.split(entry))):
                if plain := self.plain("".join(parts)):
                    yield plain

    def plain(self, text: str) -> str:
        """The words that matter, in lower case."""
        text = text.lower()
        if "." in text:
            text = " ".join([DOMAIN.sub(" _domain_ ", word) if "." in word[:-1] else word for word in text.split()])
        words = _WORD.findall(text)
        return " ".join(filter(None, map(self._spellings.get, words, words)))

    def sentences(self, text: str) -> dict[str, Kind]:
        """Those that the text says, and doesn't just quote."""
        plain = self.plain(_QUOTED.sub(" ", text))
        words, padded = plain.split(), f" {plain} "
        openings = sorted(self._by_opening.keys() & {*pairwise(words), *zip(words)})
        found = {
            said: kind for opening in openings for said, kind in self._by_opening[opening] if f" {said} " in padded
        }
        if not plain.isascii() and _UNSPACED.search(plain):
            found |= {said: kind for said, kind in self._unspaced if said in plain}
        return found


signs = cache(Signs)
