"""Options are declared once here; the flags, the SITETAGS_* settings and the Python keywords follow from them."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from extraction.errors import SitetagsError

METHODS = ("transformer", "fast", "webembedrank", "wikirank")
DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

Parser = Callable[[Any], Any]


def option(default: Any, parse: Parser, metavar: str | None, help: str) -> Any:
    """Declare an option. `parse` takes typed text or its own result, and raises ValueError saying what is wanted."""
    return field(default=default, metadata={"parse": parse, "metavar": metavar, "help": help})


def number(kind: type[int] | type[float], low: float, high: float = math.inf) -> Parser:
    wanted = "a whole number" if kind is int else "a number"
    wanted += f" from {low:g} to {high:g}" if high < math.inf else f" of {low:g} or more"

    def parse(value: Any) -> float:
        try:
            parsed = kind(str(value))
        except ValueError:
            raise ValueError(wanted) from None
        if not (low <= parsed <= high and math.isfinite(parsed)):
            raise ValueError(wanted)
        return parsed

    return parse


def one_of(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        if value not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return str(value)

    return parse


def switch(value: Any) -> bool:
    return one_of("true", "false", "1", "0")(str(value).lower()) in ("true", "1")


def path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("a path")
    return Path(value).expanduser()


def pruning_steps(value: Any) -> tuple[int, ...]:
    steps = value if isinstance(value, tuple | list) else str(value).replace(",", " ").split()
    return tuple(sorted({int(one_of("1", "2", "3")(str(step))) for step in steps}))


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def setting_name(name: str) -> str:
    return "SITETAGS_" + name.upper()


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options, parsed and checked in the same way wherever the values come from."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            try:
                parsed = declared.default if value is None else declared.metadata["parse"](value)
            except ValueError as wanted:
                # A URL may hold a password.
                given = "" if declared.metadata["metavar"] == "URL" else f", not {value!r}"
                raise SitetagsError(f"{flag_name(declared.name)} must be {wanted}{given}.") from None
            object.__setattr__(self, declared.name, parsed)

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{declared.name: values.get(declared.name) for declared in fields(cls)})

    @classmethod
    def from_settings(cls, settings: Mapping[Any, Any]) -> Self:
        return cls(**{declared.name: settings.get(setting_name(declared.name)) for declared in fields(cls)})

    def to_settings(self) -> dict[str, Any]:
        return {setting_name(declared.name): getattr(self, declared.name) for declared in fields(self)}


@dataclass(frozen=True, kw_only=True)
class TagOptions(Options):
    """tagging"""

    method: str = option("transformer", one_of(*METHODS), "|".join(METHODS), "how phrases are ranked")
    top: int = option(10, number(int, 1, 100), "N", "the most keyphrases for a page")
    min_score: float = option(0.0, number(float, 0), "SCORE", "leave out keyphrases that score less")
    diversity: float | None = option(None, number(float, 0, 1), "0..1", "MMR's 1 - lambda; 0 is the plain ranking")
    no_brand: bool = option(False, switch, None, "leave out the site's own name")
    exclude: Path | None = option(None, path, "FILE", "phrases to leave out, one a line")
    model: str = option(DEFAULT_MODEL, str, "NAME|FOLDER", "the embedding model of webembedrank")
    device: str = option("auto", one_of("auto", "cpu", "cuda", "mps"), "auto|cpu|cuda|mps", "where the model runs")
    workers: int | None = option(None, number(int, 0, 256), "N", "tagging processes; 0 tags in a thread")
    pos: str = option("builtin", one_of("builtin", "stanza"), "builtin|stanza", "the part-of-speech tagger")
    concepts: Path | None = option(None, path, "INDEX", "link keyphrases to Wikipedia with this concept index")
    prune: tuple[int, ...] = option((), pruning_steps, "1,2,3", "the pruning steps that wikirank takes")
    categories: Path | None = option(None, path, "SET|FILE", "naics[:2|:4], iab[:1|:2], nace, or a file of your own")
    vectors: bool = option(False, switch, None, "put the site's vector in each record")
    explain: bool = option(False, switch, None, "show each keyphrase's score parts and place on the page")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_score > 1 and self.method in ("transformer", "fast"):
            raise SitetagsError(f"--min-score must be at most 1, since the scores of {self.method} are probabilities.")
