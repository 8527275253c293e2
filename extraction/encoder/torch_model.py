"""Any transformers encoder on torch, in half precision on a GPU."""

from typing import Any

import numpy as np
import torch
from transformers import AutoModel, BertConfig, BertModel
from transformers.utils import logging

from extraction.arrays import Floats
from extraction.encoder.model import Model, Sequence, by_length


def load_network(model: Model) -> Any:
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    if not model.adapter:
        return AutoModel.from_pretrained(model.folder, use_safetensors=True, dtype=torch.float32)
    network = BertModel(BertConfig.from_dict(model.config), add_pooling_layer=False)  # type: ignore[no-untyped-call]
    weights = model.bert_weights()
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    return network


def pooled_states(network: Any, sequences: list[Sequence]) -> torch.Tensor:
    """Run one padded batch. The result is sequences by groups by width, with zeros for groups that a sequence lacks."""
    padded = np.zeros((5, len(sequences), max(len(sequence.ids) for sequence in sequences)), np.int64)
    padded[3] = -1
    for row, sequence in enumerate(sequences):
        padded[:4, row, : len(sequence.ids)] = sequence
        padded[4, row, : len(sequence.ids)] = 1
    ids, types, positions, groups, mask = torch.from_numpy(padded).to(network.device)
    # Other families count positions in their own way, and only the adapter, on BERT, needs ours.
    ours = {"token_type_ids": types, "position_ids": positions} if isinstance(network, BertModel) else {}
    states = network(input_ids=ids, attention_mask=mask, **ours).last_hidden_state.float()
    members = (groups[:, None] == torch.arange(padded[3].max() + 1, device=ids.device)[:, None]).float()
    means: torch.Tensor = members / members.sum(dim=2, keepdim=True).clamp(min=1) @ states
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
            means = pooled_states(self.network, sequences).cpu().numpy()
            return [rows[: sequence.groups.max() + 1] for rows, sequence in zip(means, sequences, strict=True)]
        except RuntimeError as error:  # CUDA's OutOfMemoryError is one, and MPS raises a plain one.
            if "out of memory" not in str(error).lower() or len(sequences) == 1:
                raise
        self.batch_tokens = len(sequences) * len(sequences[-1].ids) // 2
        return self.pool(sequences)
