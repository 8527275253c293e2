"""The wording of pages that are not content, from the .toml files beside this one, and how to find it in a text."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

from extraction.record import PageStatus

DOMAIN = re.compile(r"(?<![\w.@-])(?:[\w-]{1,63}\.){1,4}[a-z]{2,24}\b")
TITLE_PARTS = re.compile(r"\s[-–—·・•»›‹:/]+\s|[|｜]|:\s")

_WORD = re.compile(r"\w+")
_CHOICE = re.compile(r"\{(.*?)\}")
_UNSPACED = re.compile("[\u3040-\u9fff\uac00-\ud7af]")  # Korean too, whose endings join the word.
_QUOTED = re.compile(r'“[^”]{1,80}”|"[^"]{1,80}"')


class Kind(NamedTuple):
    name: str
    status: PageStatus
    detail: str


class _Phrases:
    """Finds many phrases at once, by their first two words."""

    def __init__(self, kinds: dict[str, Kind]) -> None:
        self._kinds = kinds
        self._unspaced = [phrase for phrase in kinds if _UNSPACED.search(phrase)]
        self._by_opening: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for phrase in kinds:
            self._by_opening[tuple(phrase.split()[:2])].append(phrase)

    def find(self, plain: str) -> dict[str, Kind]:
        words, padded = plain.split(), f" {plain} "
        openings = sorted(self._by_opening.keys() & chain(pairwise(words), zip(words)))
        found = [phrase for opening in openings for phrase in self._by_opening[opening] if f" {phrase} " in padded]
        if not plain.isascii() and _UNSPACED.search(plain):
            found += [phrase for phrase in self._unspaced if phrase in plain]
        return {phrase: self._kinds[phrase] for phrase in found}


class Signs:
    def __init__(self, name: str) -> None:
        facts, wording = _read(name), _read("signs")
        self._spellings: dict[str, str] = dict.fromkeys(wording["fillers"].split(), "") | wording["synonyms"]
        facts = {name: own for name, own in facts.items() if name not in ("fillers", "synonyms")}
        self.kinds = {name: Kind(name, own["status"], own["detail"]) for name, own in facts.items()}

        def listed(key: str, split: Callable[[str], Iterable[str]] = self._expand) -> dict[str, Kind]:
            return {sign: kind for name, kind in self.kinds.items() for sign in split(facts[name].get(key, ""))}

        self.sentences, self.cues = _Phrases(listed("sentences")), _Phrases(listed("cues"))
        self.headlines, self.labels = listed("headlines"), listed("labels")
        self._stems = {kind: facts[name].get("stems", "").split() for name, kind in self.kinds.items()}
        self.markers, self.bare_markers = listed("markers", str.splitlines), listed("bare_markers", str.splitlines)

    def _expand(self, entries: str) -> Iterator[str]:
        for entry in entries.replace("NAME.EXAMPLE", "_domain_").split(","):
            for parts in product(*(part.split("|") for part in _CHOICE.split(entry))):
                if plain := self.plain("".join(parts)):
                    yield plain

    def stems_in(self, text: str, kind: Kind) -> set[str]:
        joined = f"_{'_'.join(_WORD.findall(text.lower()))}_"
        return {stem for stem in self._stems[kind] if stem in joined}

    def plain(self, text: str) -> str:
        """The words that matter, in lower case. What a page only quotes, it doesn't say."""
        text = _QUOTED.sub(" ", text).lower()
        if "." in text:
            text = " ".join([DOMAIN.sub(" _domain_ ", word) if "." in word[:-1] else word for word in text.split()])
        words = _WORD.findall(text)
        return " ".join(filter(None, map(self._spellings.get, words, words)))


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def pattern(name: str) -> re.Pattern[str]:
    return re.compile(_read("patterns")[name].replace("\n", ""), re.IGNORECASE)


signs, gate_signs = cache(lambda: Signs("signs")), cache(lambda: Signs("gates"))
