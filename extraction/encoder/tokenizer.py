"""Text to a model's token ids, as its tokenizer.json says."""

import math
from array import array
from functools import lru_cache
from itertools import count
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import tokenizers
from msgspec import Raw, Struct, json

_CACHED_WORDS = 20_000
_UNKNOWN_PENALTY = 10  # SentencePiece's.


class _Splitter(Struct):
    type: str = ""
    vocab: Raw = Raw()
    unk_id: int | None = None
    byte_fallback: bool = False


class _Piece(Struct, array_like=True, gc=False):
    text: str
    score: float


class _Unigram:
    """SentencePiece's choice of the likeliest pieces of a word, from a dict.

    The libraries build a trie for this, which for a multilingual vocabulary takes a second and up to 270 MB.
    """

    def __init__(self, vocabulary: list[_Piece], unknown: int) -> None:
        self.ids, self._unknown = dict(zip(map(attrgetter("text"), vocabulary), count())), unknown
        self._scores = array("d", map(attrgetter("score"), vocabulary))
        self._longest, self._unknown_score = max(map(len, self.ids)), min(self._scores) - _UNKNOWN_PENALTY
        self.split = lru_cache(_CACHED_WORDS)(self._split)

    def _split(self, word: str) -> list[int]:
        # For each prefix, its best score, and the start and the id of its last piece.
        best, find = [(0.0, 0, 0)] + [(-math.inf, 0, 0)] * len(word), self.ids.get
        for start, letter in enumerate(word):
            so_far, text = best[start][0], ""
            if letter not in self.ids and (score := so_far + self._unknown_score) > best[start + 1][0]:
                best[start + 1] = score, start, self._unknown
            for end, following in enumerate(word[start : start + self._longest], start + 1):
                text += following
                if (piece := find(text)) is not None and (score := so_far + self._scores[piece]) > best[end][0]:
                    best[end] = score, start, piece
        pieces, end = list[int](), len(word)
        while end:
            _, end, piece = best[end]
            if piece != self._unknown or pieces[-1:] != [piece]:  # Unknown characters in a row are one token.
                pieces.append(piece)
        return pieces[::-1]


class Tokenizer:
    """Threads may share one. `opening` and `closing` are the ids that stand around a sequence."""

    def __init__(self, path: Path) -> None:
        parts = json.decode(path.read_bytes(), type=dict[str, Raw])
        splitter, self._unigram = json.decode(parts["model"], type=_Splitter), None
        adds_words = not all(token["special"] for token in json.decode(parts.get("added_tokens", b"[]")))
        if splitter.type == "Unigram" and splitter.unk_id is not None and not (splitter.byte_fallback or adds_words):
            self._unigram = _Unigram(json.decode(splitter.vocab, type=list[_Piece]), splitter.unk_id)
            parts["model"] = Raw(b'{"type": "Unigram", "vocab": [["<unk>", 0]], "unk_id": 0}')
        self._library = library = tokenizers.Tokenizer.from_buffer(json.encode(parts))
        library.no_padding()
        library.no_truncation()
        library.encode_special_tokens = True  # "[SEP]" on a page is only text.
        marked = library.encode("a")
        first = marked.special_tokens_mask.index(0)
        self.opening: list[int] = marked.ids[:first]
        self.closing: list[int] = marked.ids[first + marked.special_tokens_mask.count(0) :]
        self.bare_space = self._unigram.ids.get("▁") if self._unigram else library.token_to_id("▁")

    def normalised(self, text: str) -> str:
        return str(normaliser.normalize_str(text)) if (normaliser := self._library.normalizer) else text

    def ids(self, text: str) -> list[int]:
        if not self._unigram:
            return list(self._library.encode(text, add_special_tokens=False).ids)
        text, cutter = self.normalised(text), self._library.pre_tokenizer
        words = cutter.pre_tokenize_str(text) if cutter else [(text, None)]
        return [piece for word, _ in words for piece in self._unigram.split(word)]

    def encode(self, text: str, add_special_tokens: bool) -> SimpleNamespace:
        return SimpleNamespace(ids=self.ids(text))
