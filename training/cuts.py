"""Find the words that no tag may part, and verbs that pass for plurals: python -m training.cuts HOMEPAGES WORDS"""

import re
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

import numpy as np

from extraction.arrays import Hashes, text_hashes
from extraction.page.markup import html_page
from extraction.text.candidates import phrase_hash
from extraction.text.languages import detect_language, language
from extraction.text.tokens import BREAK, Words, lower, split
from sitetags.inputs.lines import read_json_lines
from training.weights import ship

_FILES = ("train", "background", "directory-train")
_LEAST_PAGES = 4
_LEAST_SHARE = 0.4
_ENGLISH = language("en")

_WORDS = Words(_ENGLISH)
_TONE = re.compile("([ou])([\u0300\u0301\u0303\u0309\u0323]?)([aey])([\u0300\u0301\u0303\u0309\u0323]?)(?= |$)")
_OBJECTS = {"the", "a", "an", "its", "their", "them", "us"}

Pair = tuple[str, ...]


@cache
def _key(word: str) -> str:
    return _WORDS.key(lower(word))


def bound_pairs(pages: list[list[str]]) -> set[Pair]:
    """Pairs of which one word mostly stands in the pair ("New Jersey"), or that often take a hyphen ("real time")."""
    pages_with: Counter[Pair] = Counter()
    shares: defaultdict[tuple[Pair, str], float] = defaultdict(float)
    for words in (list(map(_key, page)) for page in pages):
        counts, pairs = Counter(words), Counter(pairwise(words))
        pages_with.update([*pairs, *((word,) for word in counts)])
        for pair, count in pairs.items():
            if all(word[0].isalpha() and word not in _ENGLISH.stop_words for word in pair):
                for word in pair:
                    shares[pair, word] += count / counts[word]
    common = {words for words, count in pages_with.items() if count >= _LEAST_PAGES}
    bound = {pair for (pair, word), share in shares.items() if share > _LEAST_SHARE * pages_with[word,]}
    hyphenated = {tuple(words[0].split("-")): pages_with[words] for words in common if len(words) == 1}
    return (bound & common) | {
        pair
        for pair, count in hyphenated.items()
        if len(pair) == 2 and all(map(str.isalpha, pair)) and pair[1] not in _ENGLISH.stop_words
        if count > pages_with[pair] * 0.7
    }


def idioms(pages: list[list[str]]) -> set[Pair]:
    """Longer runs that are often joined by hyphens, as "state of the art" and "end to end" are."""
    pages_with = Counter(word for page in pages for word in {lower(word) for word in page if word.count("-") in (2, 3)})
    common = (word.split("-") for word, count in pages_with.items() if count >= _LEAST_PAGES)
    return {tuple(map(_key, words)) for words in common if not _ENGLISH.stop_words.isdisjoint(words[1:-1])}


def verbs(pages: list[list[str]]) -> set[Pair]:
    """Words in -s that an object often follows: "powers the", but not "services the"."""
    seen: Counter[str] = Counter()
    with_object: Counter[str] = Counter()
    for page in pages:
        pairs = [pair for pair in pairwise(page) if pair[0].islower() and pair[0][-1] == "s" and pair[1].isalpha()]
        seen.update({word for word, _ in pairs if _key(word) != word})
        with_object.update({word for word, following in pairs if following in _OBJECTS})
    return {(_key(word),) for word, count in seen.items() if with_object[word] >= max(3, 0.08 * count)}


def syllables(words: list[str]) -> set[Pair]:
    """The neighbours in Vietnamese words, with the tone on either vowel: "hòa" and "hoà". Longer words are idioms."""
    moved = (normalize("NFC", _TONE.sub(r"\1\4\3\2", normalize("NFD", word))) for word in words)
    spellings = (lower(word).split() for word in (*words, *moved))
    return {pair for word in spellings if len(word) < 4 for pair in pairwise(word)}


def _table(phrases: Iterable[Pair]) -> Hashes:
    return np.array(sorted({0, *(phrase_hash(text_hashes(keys)) for keys in phrases)}), np.uint32)


def _english_pages(folder: Path) -> Iterator[list[str]]:
    for name in _FILES:
        for _, row in read_json_lines(folder / f"{name}.jsonl.xz"):
            page = html_page(row["html"])
            if detect_language(page) == "en":
                yield split(BREAK.join(dict.fromkeys(page.fragments)), _ENGLISH)[1::2]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("homepages", type=Path, help="the folder of train, background and directory-train")
    parser.add_argument("words", type=Path, help="Vietnamese words, one a line: pyvi's models/words.txt")
    arguments = parser.parse_args()
    pages = list(_english_pages(arguments.homepages))
    found = {"pairs": bound_pairs(pages), "idioms": idioms(pages), "verbs": verbs(pages)}
    found["syllables"] = syllables(arguments.words.read_text("utf-8").splitlines())
    ship("cuts", {name: _table(phrases) for name, phrases in found.items()})


if __name__ == "__main__":
    main()
