"""A pretrained model: its files, and all that differs from one model to the next."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from huggingface_hub import constants
from ml_dtypes import bfloat16
from tokenizers import Tokenizer

from extraction.arrays import Floats, Ints, Tensors, shipped
from extraction.errors import SitetagsError

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GRANITE = "ibm-granite/granite-embedding-107m-multilingual"
WORDS, TYPES, POSITIONS = (f"embeddings.{table}_embeddings.weight" for table in ("word", "token_type", "position"))

# What we ship was trained on these exact weights.
_REVISIONS = {MINILM: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", GRANITE: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"}
_NEEDED = ("config.json", "tokenizer.json")
_USUAL = (*_NEEDED, "model.safetensors", "sentence_bert_config.json", "1_Pooling/config.json")
_FLOATS = {"F32": np.float32, "F16": np.float16, "BF16": bfloat16}


class Sequence(NamedTuple):
    """Tokens for the model, and the spans of them whose states are wanted."""

    tokens: Ints  # Three rows: ids, types and positions.
    spans: Ints  # A row for each: its start and its end.

    @property
    def length(self) -> int:
        return int(self.tokens.shape[1])


class Encoder(Protocol):
    device: str

    def pool(self, sequences: list[Sequence]) -> list[Floats]:
        """For each sequence, the mean final state of each of its spans. Any thread may call it."""


def quantised(weight: Floats) -> tuple[Floats, Floats]:
    """A matrix as whole numbers and a scale for each row. Seven bits: with eight, sums overflow on older processors."""
    scales = np.abs(weight).max(axis=1).clip(min=1e-9) / 63
    return np.rint(weight / scales[:, None]), scales


def by_length(sequences: list[Sequence], most_tokens: int, *, padded: bool) -> Iterator[list[int]]:
    """Batches of indexes, of sequences with the same length or, if they will be padded, with like lengths."""
    batch: list[int] = []
    for index in sorted(range(len(sequences)), key=lambda index: sequences[index].length):
        length = sequences[index].length
        if batch and ((len(batch) + 1) * length > most_tokens or (not padded and length != sequences[batch[0]].length)):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@dataclass(frozen=True)
class Model:
    folder: Path
    adapter: str | None = None  # The name of shipped weights to merge in.

    @classmethod
    def fetch(cls, name: str, adapter: str | None = None) -> "Model":
        """A folder, or a hub name, which is downloaded unless the cache has it."""
        folder = Path(name).expanduser()
        if not folder.is_dir():
            folder = _from_hub(name)
        if not (all((folder / name).exists() for name in _NEEDED) and any(folder.glob("model*.safetensors"))):
            raise SitetagsError(f"The model {name} needs config.json, tokenizer.json and safetensors weights.")
        return cls(folder.resolve(), adapter)

    def _json(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    @cached_property
    def config(self) -> dict[str, Any]:
        layers = {"num_hidden_layers": int(shipped(self.adapter)["layers"][0])} if self.adapter else {}
        return self._json("config.json") | layers

    @property
    def width(self) -> int:
        return int(self.config["hidden_size"])

    @property
    def is_plain_bert(self) -> bool:
        """XLM-R counts: it differs only in its `first_position` and its special tokens."""
        return (
            self.config.get("model_type") in ("bert", "xlm-roberta")
            and self.config.get("hidden_act") == "gelu"
            and self.config.get("position_embedding_type", "absolute") == "absolute"
            and (self.folder / "model.safetensors").exists()
        )

    @property
    def first_position(self) -> int:
        """The row of the position table that position 0 uses."""
        return int(self.config["pad_token_id"]) + 1 if self.config.get("model_type") == "xlm-roberta" else 0

    @cached_property
    def max_tokens(self) -> int:
        positions = min(self.config.get("max_position_embeddings", 512), 512) - 2
        return int(self._json("sentence_bert_config.json").get("max_seq_length") or positions)

    @cached_property
    def pools_first_token(self) -> bool:
        """Otherwise a text is the mean of its tokens. Older sentence-transformers write a switch for each mode."""
        pooling = self._json("1_Pooling/config.json")
        modes = pooling.get("pooling_mode") or [name for name in pooling if "mode" in name and pooling[name]]
        return "cls" in str(modes)

    @property
    def tokenizer(self) -> Tokenizer:
        return _tokenizer(self.folder)

    @cached_property
    def special_tokens(self) -> tuple[list[int], list[int]]:
        """The ids that open a sequence, and those that close it."""
        marked = self.tokenizer.encode("a")
        opening = marked.special_tokens_mask.index(0)
        return marked.ids[:opening], marked.ids[opening + marked.special_tokens_mask.count(0) :]

    def ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def digest(self) -> str:
        """Tells one set of weights from another, wherever they lie, from samples all through them."""
        samples = (np.memmap(path, mode="r")[:: 1 << 16] for path in sorted(self.folder.glob("model*.safetensors")))
        return hashlib.sha256(b"".join(sample.tobytes() for sample in samples)).hexdigest()

    @property
    def stored(self) -> Tensors:
        """A plain BERT's weights by name, in the file's own type."""
        return _mapped(self.folder / "model.safetensors")

    def weight(self, name: str) -> Floats:
        """With the adapter merged in. They are made one at a time, since all together would take much memory."""
        adapter = shipped(self.adapter) if self.adapter else {}
        values = (adapter["types"] if adapter and name == TYPES else self.stored[name]).astype(np.float32)
        if f"{name}.up" in adapter:
            values += adapter[f"{name}.up"].astype(np.float32) @ adapter[f"{name}.down"].astype(np.float32)
        return values


@cache
def _tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" on a page is only text.
    return tokenizer


@cache
def _mapped(path: Path) -> Tensors:
    """A safetensors file, mapped and not copied: few rows of a vocabulary are ever read, and processes share those."""
    data = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        _usual(name): data[start:][slice(*tensor["data_offsets"])].view(kind).reshape(tensor["shape"])
        for name, tensor in json.loads(data[8:start].tobytes()).items()
        if (kind := _FLOATS.get(tensor.get("dtype")))
    }


def _usual(name: str) -> str:
    """Models that were saved with a head have a prefix, and Google's own BERT has older names."""
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _from_hub(name: str) -> Path:
    # Importing the hub's client takes longer than loading the model, so a pinned model is looked for first.
    revision = _REVISIONS.get(name)
    cached = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", revision or "")
    if revision and all((cached / part).exists() for part in _USUAL):
        return cached
    from huggingface_hub import snapshot_download

    try:
        wanted = [*_USUAL, "model-*.safetensors", "model.safetensors.index.json"]
        return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    except Exception as error:
        raise SitetagsError(
            f"Can't get the model {name} from a folder or the Hugging Face hub ({type(error).__name__}); "
            "check the name and the network, or use --method fast, which needs no download."
        ) from error
