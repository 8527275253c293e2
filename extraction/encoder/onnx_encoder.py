"""BERT in int8 on ONNX Runtime, built straight from the weights so that a CPU run never imports torch.

Each token's activations get their own int8 scale, so a result never depends on what else is in the batch.
"""

import os
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from extraction.arrays import Floats
from extraction.encoder.model import POSITIONS, TYPES, WORDS, Model, Sequence, by_length, quantised

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import; without it, ONNX Runtime reports to its maker.
import onnxruntime

_MICROSOFT = "com.microsoft"
_BATCH_TOKENS = 256  # Larger batches fall out of the CPU's cache.


class _Graph:
    """BERT's layers, from summed embeddings to final states. States are known by the name of their node."""

    def __init__(self, model: Model) -> None:
        self._weight, self._config = model.weight, model.config
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def build(self, *, first_token_only: bool) -> bytes:
        states, heads = self._normalise("embeddings", "embeddings"), self._config["num_attention_heads"]
        layers = [f"encoder.layer.{number}" for number in range(self._config["num_hidden_layers"])]
        for layer in layers:
            parts = self._linear(states, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
            attended = self._op("MultiHeadAttention", *parts, domain=_MICROSOFT, num_heads=heads)
            if first_token_only and layer == layers[-1]:
                states, attended = (self._op("Gather", own, [0], axis=1) for own in (states, attended))
            states = self._residual(states, attended, f"{layer}.attention.output")
            inner = self._op("Gelu", *self._linear(states, f"{layer}.intermediate.dense"), domain=_MICROSOFT)
            states = self._residual(states, inner, f"{layer}.output")
        shape = ["batch", None, self._config["hidden_size"]]
        ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name in ("embeddings", states))
        graph = helper.make_graph(self._nodes, "bert", next(ends), next(ends), self._constants)
        operators = [helper.make_opsetid("", 18), helper.make_opsetid(_MICROSOFT, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString())

    def _op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input is another node's name, or a constant array."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _linear(self, states: str, *layers: str) -> list[str]:
        """Each named layer's output on the same states."""
        step, zero = np.float32(1 / 127), np.uint8(128)
        peak = self._op("ReduceMax", self._op("Abs", states), [-1])
        rounded = self._op("QuantizeLinear", self._op("Div", states, peak), step, zero)
        outputs = []
        for layer in layers:
            steps, scales = quantised(self._weight(f"{layer}.weight"))
            weight = steps.astype(np.int8).T
            product = self._op("MatMulIntegerToFloat", rounded, weight, step, scales, zero, domain=_MICROSOFT)
            outputs.append(self._op("Add", self._op("Mul", product, peak), self._weight(f"{layer}.bias")))
        return outputs

    def _normalise(self, states: str, layer: str) -> str:
        scale, bias = (self._weight(f"{layer}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self._op("LayerNormalization", states, scale, bias, epsilon=self._config["layer_norm_eps"])

    def _residual(self, states: str, update: str, layer: str) -> str:
        return self._normalise(self._op("Add", *self._linear(update, f"{layer}.dense"), states), layer)


class OnnxEncoder:
    """Each call takes one core, and lets other threads run meanwhile."""

    device = "cpu"

    def __init__(self, model: Model) -> None:
        self._words, self._types = model.stored[WORDS], model.weight(TYPES)
        self._positions = model.weight(POSITIONS)[model.first_position :]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        graph = _Graph(model).build(first_token_only=model.pools_first_token and not model.adapter)
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def pool(self, sequences: list[Sequence]) -> list[Floats]:
        pooled: dict[int, Floats] = {}
        for batch in by_length(sequences, _BATCH_TOKENS, padded=False):
            ids, types, positions = np.stack([sequences[index].tokens for index in batch], axis=1)
            embeddings = self._words[ids].astype(np.float32) + self._types[types] + self._positions[positions]
            for index, states in zip(batch, self._session.run(None, {"embeddings": embeddings})[0], strict=True):
                places, (starts, ends) = np.arange(len(states)), sequences[index].spans.T[..., None]
                shares = ((starts <= places) & (places < ends)) / (ends - starts).clip(min=1)
                pooled[index] = shares.astype(np.float32) @ states
        return [pooled[index] for index in range(len(sequences))]
