"""Any transformers encoder on torch, in half precision on a GPU."""

from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModel, BertConfig, BertModel
from transformers.utils import logging

from extraction.arrays import Floats
from extraction.encoder.model import Model, Sequence, by_length, quantised

# Not cuDNN's, which compiles a kernel for each new shape of batch, in the time of ten batches.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def load_network(model: Model) -> Any:
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    if not model.adapter:
        return AutoModel.from_pretrained(model.folder, use_safetensors=True, dtype=torch.float32)
    network = BertModel(BertConfig.from_dict(model.config), add_pooling_layer=False)
    weights = model.bert_weights()
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Linear):  # Rounded as on a CPU, so that the tags agree.
            steps, scales = quantised(weights[f"{name}.weight"])
            weights[f"{name}.weight"] = steps * scales[:, None]
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    return network


def pooled_states(network: Any, sequences: list[Sequence]) -> torch.Tensor:
    """Run one padded batch. The result is sequences by spans by width, with zeros for spans that a sequence lacks."""
    tokens = np.zeros((4, len(sequences), max(sequence.length for sequence in sequences)), np.int64)
    spans = np.zeros((len(sequences), max(len(sequence.spans) for sequence in sequences), 2), np.int64)
    for row, sequence in enumerate(sequences):
        tokens[:3, row, : sequence.length], tokens[3, row, : sequence.length] = sequence.tokens, 1
        spans[row, : len(sequence.spans)] = sequence.spans
    ids, types, positions, mask = torch.from_numpy(tokens).to(network.device)
    starts, ends = torch.from_numpy(spans).to(network.device).tensor_split(2, dim=2)
    # Other families count positions in their own way, and only the adapter, on BERT, needs ours.
    ours = {"token_type_ids": types, "position_ids": positions} if isinstance(network, BertModel) else {}
    states = network(input_ids=ids, attention_mask=mask, **ours).last_hidden_state.float()
    places = torch.arange(ids.shape[1], device=ids.device)
    means: torch.Tensor = ((starts <= places) & (places < ends)) / (ends - starts).clamp(min=1) @ states
    return means


class TorchEncoder:
    def __init__(self, model: Model, device: str) -> None:
        self.network = load_network(model).to(device, torch.float32 if device == "cpu" else torch.float16).eval()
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
                means = pooled_states(self.network, sequences).cpu().numpy()
            return [rows[: len(sequence.spans)] for rows, sequence in zip(means, sequences, strict=True)]
        except RuntimeError as error:  # CUDA's OutOfMemoryError is one, and MPS raises a plain one.
            if "out of memory" not in str(error).lower() or len(sequences) == 1:
                raise
        self.batch_tokens = len(sequences) * sequences[-1].length // 2
        return self.pool(sequences)
