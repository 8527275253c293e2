"""Transformer encoders: int8 on ONNX Runtime for BERT models on a CPU, and torch for all else."""

import platform
import shutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from extraction.errors import SitetagsError

if TYPE_CHECKING:
    from extraction.encoder.model import Encoder, Model

LoadEncoder = Callable[["Model"], "Encoder"]


def choose_device(wanted: str) -> str:
    """Resolve "auto" and check a named GPU, without importing torch on a machine that can't have one."""
    apple = sys.platform == "darwin" and platform.machine() == "arm64"
    if wanted == "cpu" or (wanted == "auto" and not apple and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return next(device for device, there in present.items() if there)
    if not present[wanted]:
        raise SitetagsError(f"torch finds no {wanted} GPU on this machine; use --device cpu.")
    return wanted


def load_encoder(model: "Model", device: str, threads: int = 1) -> "Encoder":
    if device == "cpu" and model.is_plain_bert:
        from extraction.encoder.onnx_bert import OnnxEncoder

        return OnnxEncoder(model, threads)
    from extraction.encoder.torch_model import TorchEncoder

    return TorchEncoder(model, device)
