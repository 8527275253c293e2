"""BERT in int8 on ONNX Runtime, built straight from the weights so that a CPU run never imports torch.

Each token's activations get their own int8 scale, so a result never depends on what else is in the batch.
"""

import os
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from extraction.arrays import Floats
from extraction.encoder.bert import EMBEDDINGS, Bert
from extraction.encoder.model import Model, Sequence, by_length, quantised

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import; without it, ONNX Runtime reports to its maker.
import onnxruntime

_MICROSOFT = "com.microsoft"
_BATCH_TOKENS = 256  # Larger batches fall out of the CPU's cache.


class _Graph(Bert[str]):
    def __init__(self, weights: dict[str, Floats], config: dict[str, Any]) -> None:
        super().__init__(config)
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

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

    def linear(self, states: str, *layers: str) -> list[str]:
        step, zero = np.float32(1 / 127), np.uint8(128)
        peak = self._op("ReduceMax", self._op("Abs", states), [-1])
        rounded = self._op("QuantizeLinear", self._op("Div", states, peak), step, zero)
        outputs = []
        for layer in layers:
            steps, scales = quantised(self._weights[f"{layer}.weight"])
            weight = steps.astype(np.int8).T
            product = self._op("MatMulIntegerToFloat", rounded, weight, step, scales, zero, domain=_MICROSOFT)
            outputs.append(self._op("Add", self._op("Mul", product, peak), self._weights[f"{layer}.bias"]))
        return outputs

    def normalise(self, states: str, layer: str, update: str | None = None) -> str:
        scale, bias = (self._weights[f"{layer}.LayerNorm.{part}"] for part in ("weight", "bias"))
        summed = self._op("Add", update, states) if update else states
        return self._op("LayerNormalization", summed, scale, bias, epsilon=self.config["layer_norm_eps"])

    def attend(self, queries: str, keys: str, values: str, mask: str | None) -> str:
        assert mask is None  # Batches here are never padded.
        heads = self.config["num_attention_heads"]
        return self._op("MultiHeadAttention", queries, keys, values, domain=_MICROSOFT, num_heads=heads)

    def gelu(self, states: str) -> str:
        return self._op("Gelu", states, domain=_MICROSOFT)

    def build(self) -> bytes:
        states = self.final_states("embeddings")
        shape = ["batch", "tokens", self.config["hidden_size"]]
        ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name in ("embeddings", states))
        graph = helper.make_graph(self._nodes, "bert", next(ends), next(ends), self._constants)
        operators = [helper.make_opsetid("", 18), helper.make_opsetid(_MICROSOFT, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString())


class OnnxEncoder:
    def __init__(self, model: Model, threads: int) -> None:
        weights = model.bert_weights()
        self._words, self._types, self._positions = (weights[table] for table in EMBEDDINGS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        graph = _Graph(weights, model.config).build()
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def pool(self, sequences: list[Sequence]) -> list[Floats]:
        pooled: dict[int, Floats] = {}
        for batch in by_length(sequences, _BATCH_TOKENS, padded=False):
            ids, types, positions = np.stack([sequences[index].tokens for index in batch], axis=1)
            embeddings = self._words[ids] + self._types[types] + self._positions[positions]
            for index, states in zip(batch, self._session.run(None, {"embeddings": embeddings})[0], strict=True):
                pooled[index] = sequences[index].pooling() @ states
        return [pooled[index] for index in range(len(sequences))]
