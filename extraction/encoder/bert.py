"""BERT's layers, over the few operations that ONNX Runtime and torch each supply."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

States = TypeVar("States")

EMBEDDINGS = tuple(f"embeddings.{table}_embeddings.weight" for table in ("word", "token_type", "position"))


class Bert(ABC, Generic[States]):
    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config

    @abstractmethod
    def linear(self, states: States, *layers: str) -> list[States]:
        """Each named layer's output on the same states."""

    @abstractmethod
    def normalise(self, states: States, layer: str, update: States | None = None) -> States:
        """The layer's norm of the states plus the update."""

    @abstractmethod
    def attend(self, queries: States, keys: States, values: States, mask: States | None) -> States: ...

    @abstractmethod
    def gelu(self, states: States) -> States: ...

    def final_states(self, embeddings: States, mask: States | None = None) -> States:
        states = self.normalise(embeddings, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self.config["num_hidden_layers"])):
            parts = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
            queries, keys, values = self.linear(states, *parts)
            states = self._residual(states, self.attend(queries, keys, values, mask), f"{layer}.attention.output")
            inner = self.gelu(*self.linear(states, f"{layer}.intermediate.dense"))
            states = self._residual(states, inner, f"{layer}.output")
        return states

    def _residual(self, states: States, update: States, layer: str) -> States:
        return self.normalise(states, layer, *self.linear(update, f"{layer}.dense"))
