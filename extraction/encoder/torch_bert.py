"""BERT on torch, straight from the weights: importing transformers takes longer than tagging thousands of pages."""

import torch
from torch import Tensor
from torch.nn import functional

from extraction.encoder.bert import EMBEDDINGS, Bert
from extraction.encoder.model import Model, quantised


class TorchBert(Bert[Tensor]):
    def __init__(self, model: Model, device: str, precision: torch.dtype) -> None:
        super().__init__(model.config)
        self._weights: dict[str, Tensor] = {}
        for name, values in model.bert_weights().items():
            if name.startswith("encoder.") and values.ndim == 2:  # Rounded as on a CPU, so that the tags agree.
                steps, scales = quantised(values)
                values = steps * scales[:, None]
            self._weights[name] = torch.tensor(values).to(device, precision)

    def __call__(self, tokens: Tensor) -> Tensor:
        *rows, mask = tokens
        words, types, positions = map(functional.embedding, rows, (self._weights[table] for table in EMBEDDINGS))
        return self.final_states(words + types + positions, mask.bool()[:, None, None])

    def _parameters(self, layer: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{layer}.weight"], self._weights[f"{layer}.bias"]

    def linear(self, states: Tensor, *layers: str) -> list[Tensor]:
        return [functional.linear(states, *self._parameters(layer)) for layer in layers]

    def normalise(self, states: Tensor, layer: str, update: Tensor | None = None) -> Tensor:
        scale, bias = self._parameters(f"{layer}.LayerNorm")
        summed = states if update is None else states + update
        return functional.layer_norm(summed, scale.shape, scale, bias, self.config["layer_norm_eps"])

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        heads = (self.config["num_attention_heads"], -1)
        queries, keys, values = (torch.unflatten(part, 2, heads).transpose(1, 2) for part in (queries, keys, values))
        return functional.scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2).flatten(2)

    def gelu(self, states: Tensor) -> Tensor:
        return functional.gelu(states)
