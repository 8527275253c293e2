"""Encoders on torch, in half precision on a GPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from extraction.arrays import Floats
from extraction.encoder.model import Model, Sequence, by_length
from extraction.encoder.torch_bert import TorchBert

# From a batch's ids, types, positions and mask, stacked, to its final states.
Network = Callable[[torch.Tensor], torch.Tensor]

# Not cuDNN's, which compiles a kernel for each new shape of batch and so starts six times slower.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class LibraryNetwork:
    """Any encoder that transformers has."""

    def __init__(self, model: Model, device: str = "cpu", precision: torch.dtype = torch.float32) -> None:
        from transformers import AutoModel
        from transformers.utils import logging

        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self.module = AutoModel.from_pretrained(model.folder, use_safetensors=True, dtype=precision).to(device).eval()

    def __call__(self, tokens: torch.Tensor) -> Any:
        ids, types, positions, mask = tokens
        # Other families count positions in their own way, and only the adapter's training, on BERT, needs ours.
        ours = {"token_type_ids": types, "position_ids": positions} if self.module.config.model_type == "bert" else {}
        return self.module(input_ids=ids, attention_mask=mask, **ours).last_hidden_state


def pooled_states(network: Network, sequences: list[Sequence], device: str = "cpu") -> torch.Tensor:
    """Run one padded batch. The result is sequences by spans by width, with zeros for spans that a sequence lacks."""
    tokens = np.zeros((4, len(sequences), max(sequence.length for sequence in sequences)), np.int64)
    spans = np.zeros((len(sequences), max(len(sequence.spans) for sequence in sequences), 2), np.int64)
    for row, sequence in enumerate(sequences):
        tokens[:3, row, : sequence.length], tokens[3, row, : sequence.length] = sequence.tokens, 1
        spans[row, : len(sequence.spans)] = sequence.spans
    starts, ends = torch.from_numpy(spans).to(device).tensor_split(2, dim=2)
    states = network(torch.from_numpy(tokens).to(device)).float()
    places = torch.arange(tokens.shape[2], device=device)
    means: torch.Tensor = ((starts <= places) & (places < ends)) / (ends - starts).clamp(min=1) @ states
    return means


class TorchEncoder:
    def __init__(self, model: Model, device: str) -> None:
        load = TorchBert if model.is_plain_bert else LibraryNetwork
        self.network: Network = load(model, device, torch.float32 if device == "cpu" else torch.float16)
        self._device = device
        self.batch_tokens = 4096 if device == "cpu" else 65_536

    @torch.inference_mode()
    def pool(self, sequences: list[Sequence]) -> list[Floats]:
        pooled: dict[int, Floats] = {}
        for batch in by_length(sequences, self.batch_tokens, padded=True):
            chosen = [sequences[index] for index in batch]
            pooled.update(zip(batch, self._pool_batch(chosen), strict=True))
        return [pooled[index] for index in range(len(sequences))]

    def _pool_batch(self, sequences: list[Sequence]) -> list[Floats]:
        try:
            with sdpa_kernel(_ATTENTION):
                means = pooled_states(self.network, sequences, self._device).cpu().numpy()
            return [rows[: len(sequence.spans)] for rows, sequence in zip(means, sequences, strict=True)]
        except RuntimeError as error:  # CUDA's OutOfMemoryError is one, and MPS raises a plain one.
            if "out of memory" not in str(error).lower() or len(sequences) == 1:
                raise
        self.batch_tokens = len(sequences) * sequences[-1].length // 2
        return self.pool(sequences)
