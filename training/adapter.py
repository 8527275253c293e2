"""Fitting the transformer's adapter, and a head like the ranker of `fast`, to score shortlists in context."""

import random
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel

from extraction.arrays import Tensors
from extraction.encoder.model import Model
from extraction.encoder.pieces import Pieces
from extraction.encoder.torch_encoder import pooled_states
from extraction.item import Excerpt
from extraction.ranking.excerpt import TYPES
from extraction.ranking.networks import OUTPUTS, compare, interpret
from extraction.stages.embed import unpacked
from training.fitting import COMPARE_WIDTH, Named, Scaler, fit, label_loss, layers, trainable
from training.weights import parameter, to_arrays


class Recipe(NamedTuple):
    model: str
    layers: int
    rank: int = 16
    epochs: int = 1
    batch: int = 16
    rate: float = 1e-3


class LowRank(torch.nn.Module):
    """A frozen linear layer plus a trained low-rank update (LoRA)."""

    def __init__(self, frozen: torch.nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen.bfloat16()
        self.down = torch.nn.Parameter(parameter(frozen.in_features, rank).detach().T.contiguous())
        self.up = torch.nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, states: Tensor) -> Any:
        rows = states.flatten(end_dim=1)
        return torch.addmm(self.frozen(rows), rows @ self.down.T, self.up.T).view(*states.shape[:2], -1)


def adaptable(model: Model, recipe: Recipe) -> Any:
    """The model's first layers, frozen but for low-rank updates and a token type for each zone."""
    # In bfloat16 on a CPU, torch's fused attention is six times as slow.
    network = AutoModel.from_pretrained(model.folder, dtype=torch.float32, attn_implementation="eager")
    network.eval().requires_grad_(False)
    network.pooler, network.encoder.layer = None, network.encoder.layer[: recipe.layers]
    types = network.embeddings.token_type_embeddings.weight[:1].repeat(len(TYPES), 1)
    network.embeddings.token_type_embeddings = torch.nn.Embedding(len(types), types.shape[1], _weight=types)
    for name, module in list(network.named_modules()):
        if isinstance(module, torch.nn.Linear):
            network.set_submodule(name, LowRank(module, recipe.rank))
    return network


class Rescorer:
    """`excerpts` has one for each page of `lessons`. The head starts as the ranker of `fast`."""

    def __init__(self, recipe: Recipe, fast: Tensors, lessons: Named, excerpts: list[Excerpt]) -> None:
        self._recipe, self._model, self._lessons = recipe, Model.fetch(recipe.model), lessons
        self._sequences = list(map(Pieces(self._model).sequence, excerpts))
        self._network, self._scaler = adaptable(self._model, recipe), Scaler(lessons["facts"], "own")
        vector, ends = (0.2 * parameter(3 * self._model.width, COMPARE_WIDTH)).tensor_split([self._model.width])
        meaning = to_arrays({"vector": vector, "ends": ends, "similarity": parameter(COMPARE_WIDTH)})
        self._head = trainable(self._scaler.unfolded(fast) | meaning)

    def train(self, pages: Tensor) -> None:
        # A second loss, on the transformer alone, stops it from leaning on the features.
        alone = trainable(layers(out=(COMPARE_WIDTH, OUTPUTS)))

        def loss(batch: Tensor) -> Tensor:
            (logits, meaning), targets = self._forward(batch, 0.15), self._lessons["targets"][batch]
            unaided = meaning.relu() @ alone["out"] + alone["out_bias"] - 2
            return label_loss(logits, targets) + 0.5 * label_loss(unaided, targets)

        groups = [
            {"params": [own for own in self._network.parameters() if own.requires_grad], "lr": self._recipe.rate},
            {"params": [*self._head.values(), *alone.values()], "lr": 1e-3, "weight_decay": 0.1},
        ]
        fit(groups, [batch for _ in range(self._recipe.epochs) for batch in self._like_lengths(pages)], loss)

    @torch.no_grad()
    def logits(self, is_wanted: Tensor) -> Tensor:
        """NaN for the other pages."""
        found = torch.full_like(self._lessons["targets"], torch.nan)
        for batch in self._like_lengths(is_wanted.nonzero()[:, 0]):
            found[batch] = self._forward(batch, 0)[0]
        return found

    def head(self) -> Tensors:
        return self._scaler.folded(self._head)

    def adapter(self) -> Tensors:
        updates = {
            name.replace(".down", ".weight.down").replace(".up", ".weight.up"): values.half()
            for name, values in self._network.encoder.named_parameters("encoder")
            if values.requires_grad
        }
        types = self._network.embeddings.token_type_embeddings.weight
        return to_arrays(updates | {"types": types, "layers": [self._recipe.layers]})

    def _like_lengths(self, pages: Tensor) -> list[Tensor]:
        """One epoch's batches, with little padding."""
        ordered = sorted(pages.tolist(), key=lambda page: self._sequences[page].length + random.gauss(0, 4))
        batches = torch.tensor(ordered).split(self._recipe.batch)  # type: ignore[no-untyped-call]
        return random.sample(batches, len(batches))

    def _forward(self, batch: Tensor, dropout: float) -> tuple[Tensor, Tensor]:
        drop = partial(functional.dropout, p=dropout)
        facts, relations = self._lessons["facts"][batch], self._lessons["relations"][batch].float()
        with torch.autocast("cpu", torch.bfloat16):
            states = pooled_states(self._network, self._model, [self._sequences[page] for page in batch.tolist()])
        states = functional.pad(states.float(), (0, 0, 0, 1 + 3 * facts.shape[1] - states.shape[1]))
        page, vectors, ends = unpacked(states)
        similarity = functional.cosine_similarity(vectors, page[:, None], dim=2)
        meaning = interpret(self._head, drop(vectors), drop(ends), similarity)
        return compare(self._head, drop(self._scaler(facts)), relations, meaning, drop), meaning
