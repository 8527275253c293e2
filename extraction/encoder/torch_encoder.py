"""Any encoder that transformers has, in half precision on a GPU."""

import threading
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModel
from transformers.utils import logging

from extraction.arrays import Floats
from extraction.encoder.model import WORDS, Model, Sequence, by_length, quantised
from extraction.errors import SitetagsError

# Not cuDNN's, which compiles a kernel for each new shape of batch and so starts six times slower.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class TorchEncoder:
    """Runs a trial batch at once, since torch may find a GPU that it has no kernels for."""

    def __init__(self, model: Model, device: str) -> None:
        self._model, self.device = model, device
        self._batch_tokens = 4096 if device == "cpu" else 65_536
        self._one_at_a_time = threading.RLock()
        if device != "cpu" and not getattr(torch, device).is_available():
            raise SitetagsError(f"torch finds no {device} GPU on this machine; use --device cpu.")
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self.module = AutoModel.from_pretrained(model.folder, use_safetensors=True, dtype=torch.float32).eval()
        if model.is_plain_bert:
            self._take_the_cpus_weights()
        self.pool([Sequence(np.zeros((3, 2), int), np.array([[0, 2]]))])

    def _take_the_cpus_weights(self) -> None:
        """With the adapter merged in, and rounded alike, so that the tags agree."""
        del self.module.encoder.layer[self._model.config["num_hidden_layers"] :]
        for name, parameter in self.module.named_parameters():
            if name.startswith("encoder.") and parameter.ndim == 2:
                steps, scales = quantised(self._model.weight(name))
                parameter.data = torch.tensor(steps * scales[:, None])
            elif name in self._model.stored and name != WORDS:
                parameter.data = torch.tensor(self._model.weight(name))

    def pool(self, sequences: list[Sequence]) -> list[Floats]:
        pooled: dict[int, Floats] = {}
        for batch in by_length(sequences, self._batch_tokens, padded=True):
            pooled.update(zip(batch, self._pool_batch([sequences[index] for index in batch]), strict=True))
        return [pooled[index] for index in range(len(sequences))]

    def _pool_batch(self, sequences: list[Sequence]) -> list[Floats]:
        try:
            with self._one_at_a_time, torch.inference_mode(), sdpa_kernel(_ATTENTION):
                if self.module.device.type != self.device:
                    self.module.to(self.device, torch.float16)
                means = pooled_states(self.module, self._model, sequences).cpu().numpy()
            return [rows[: len(sequence.spans)] for rows, sequence in zip(means, sequences, strict=True)]
        except Exception as error:  # MPS has no class of its own for running out of memory.
            if "out of memory" not in str(error).lower() or len(sequences) == 1:
                cause = str(error).strip().partition("\n")[0]
                raise SitetagsError(f"The model failed on {self.device} ({cause}); try --device cpu.") from error
        self._batch_tokens = len(sequences) * sequences[-1].length // 2
        return self.pool(sequences)


def pooled_states(module: Any, model: Model, sequences: list[Sequence]) -> torch.Tensor:
    """Run one padded batch. The result is sequences by spans by width, with zeros for spans that a sequence lacks."""
    longest = max(sequence.length for sequence in sequences)
    # On a CPU, torch keeps a kernel for each shape that it meets, and so many shapes take gigabytes.
    tokens = np.zeros((4, len(sequences), longest + -longest % 8), np.int64)
    spans = np.zeros((len(sequences), max(len(sequence.spans) for sequence in sequences), 2), np.int64)
    for row, sequence in enumerate(sequences):
        tokens[:3, row, : sequence.length], tokens[3, row, : sequence.length] = sequence.tokens, 1
        spans[row, : len(sequence.spans)] = sequence.spans
    ids, types, positions, mask = torch.from_numpy(tokens).to(module.device)
    # Other families count positions in their own way, and only adapters, which are for BERT, need ours.
    ours = {"token_type_ids": types, "position_ids": positions + model.first_position} if model.is_plain_bert else {}
    states = module(input_ids=ids, attention_mask=mask, **ours).last_hidden_state.float()
    starts, ends = torch.from_numpy(spans).to(module.device).tensor_split(2, dim=2)
    places = torch.arange(tokens.shape[2], device=module.device)
    means: torch.Tensor = ((starts <= places) & (places < ends)) / (ends - starts).clamp(min=1) @ states
    return means
