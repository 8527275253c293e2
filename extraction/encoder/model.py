"""A pretrained model's files, and what an encoder does with them."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from huggingface_hub import constants
from safetensors import safe_open
from tokenizers import Tokenizer

from extraction.arrays import Floats, Ints, shipped
from extraction.errors import SitetagsError
from extraction.options import DEFAULT_MODEL

# The adapter and the site vectors belong to these exact weights.
_REVISIONS = {DEFAULT_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}
_NEEDED = ("config.json", "tokenizer.json")
_WANTED = [*_NEEDED, "model.safetensors", "model-*.safetensors", "model.safetensors.index.json"]
_WANTED += ["sentence_bert_config.json", "1_Pooling/config.json"]


class Sequence(NamedTuple):
    """Tokens for the model, and the spans of them whose states are wanted."""

    tokens: Ints  # Three rows: ids, types and positions.
    spans: Ints  # A row for each: its start and its end.

    @property
    def length(self) -> int:
        return int(self.tokens.shape[1])

    def pooling(self) -> Floats:
        """The matrix that turns the tokens' states into the spans' means."""
        starts, ends, places = self.spans[:, :1], self.spans[:, 1:], np.arange(self.length)
        return np.asarray(((starts <= places) & (places < ends)) / (ends - starts).clip(min=1), np.float32)


class Encoder(Protocol):
    def pool(self, sequences: list[Sequence]) -> list[Floats]:
        """For each sequence, the mean final state of each of its spans."""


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
        if not _is_whole(folder):
            raise SitetagsError(f"The model {name} needs config.json, tokenizer.json and safetensors weights.")
        return cls(folder.resolve(), adapter)

    def _json(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    @cached_property
    def config(self) -> dict[str, Any]:
        config = self._json("config.json")
        if self.adapter:
            config["num_hidden_layers"] = int(shipped(self.adapter)["layers"][0])
        return config

    @property
    def is_plain_bert(self) -> bool:
        kind = [self.config.get(key) for key in ("model_type", "hidden_act")]
        absolute = self.config.get("position_embedding_type", "absolute") == "absolute"
        return kind == ["bert", "gelu"] and absolute and (self.folder / "model.safetensors").exists()

    @property
    def max_tokens(self) -> int:
        positions = min(self.config.get("max_position_embeddings", 512), 512) - 2
        return int(self._json("sentence_bert_config.json").get("max_seq_length") or positions)

    @property
    def pools_first_token(self) -> bool:
        return bool(self._json("1_Pooling/config.json").get("pooling_mode_cls_token"))

    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" on a page is only text.
        return tokenizer

    def digest(self) -> str:
        """Tells one set of weights from another, wherever they lie, from samples all through them."""
        digest = hashlib.sha256()
        for path in sorted(self.folder.glob("model*.safetensors")):
            digest.update(np.memmap(path, mode="r")[:: 1 << 16].tobytes())
        return digest.hexdigest()

    def bert_weights(self) -> dict[str, Floats]:
        """A BERT model's weights by name, with the adapter merged in."""
        with safe_open(self.folder / "model.safetensors", "numpy") as stored:
            names = stored.keys()
            weights = {_usual(name): stored.get_tensor(name).astype(np.float32, copy=False) for name in names}
        adapter = shipped(self.adapter) if self.adapter else {}
        for name, values in adapter.items():
            if name.endswith(".down"):
                target = name.removesuffix(".down")
                weights[target] += adapter[f"{target}.up"].astype(np.float32) @ values.astype(np.float32)
            elif name == "types":
                weights["embeddings.token_type_embeddings.weight"] = values
        return weights


def _usual(name: str) -> str:
    """Google's own BERT models, among others, have older names for their weights."""
    return name.removeprefix("bert.").replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _is_whole(folder: Path) -> bool:
    return all((folder / name).exists() for name in _NEEDED) and any(folder.glob("model*.safetensors"))


def _from_hub(name: str) -> Path:
    # Importing the hub's client takes longer than loading the model, so a pinned model is looked for first.
    revision = _REVISIONS.get(name)
    cached = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", revision or "")
    if revision and all((cached / part).exists() for part in (*_NEEDED, "model.safetensors", *_WANTED[-2:])):
        return cached
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=_WANTED))
    except Exception as error:
        raise SitetagsError(
            f"Can't get the model {name} from a folder or the Hugging Face hub ({type(error).__name__}); "
            "check the name and the network, or use --method fast, which needs no download."
        ) from error
