"""A record's `tagger`: a hash of the user's choices, a dash, and a hash of our code and weights."""

from dataclasses import fields
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec import UNSET

from extraction.options import TagOptions
from extraction.record import Record

_COUNTED_BY_CONTENT = ("model", "exclude", "concepts", "categories")
_NO_CHOICES_IN_0_1 = {"40bbb0f6", "1c6978e7", "6b666155"}  # That release's `tagger` for each method alone.
_MODEL_IN_0_1 = "sentence-transformers/all-MiniLM-L6-v2"


def fingerprint(options: TagOptions, contents: list[str]) -> str:
    """`contents` stands for the user's own files and models, so that it doesn't matter where they lie."""
    choices = sorted(choice for choice in _choices(options).items() if choice[0] not in _COUNTED_BY_CONTENT)
    version = sha256()
    for path in sorted(Path(__file__).parent.rglob("[!.]*.*")):
        if "__pycache__" not in path.parts and path.is_file():
            version.update(path.read_bytes())
    return f"{sha256(repr((choices, contents)).encode()).hexdigest()[:8]}-{version.hexdigest()[:8]}"


def with_other_categories(tagger: str, digest: str) -> str:
    """So that no crawl adds its own categories to a file that `export` gave these."""
    choices, dash, version = tagger.partition("-")
    return f"{sha256((choices + digest).encode()).hexdigest()[:8]}-{version}" if dash else tagger


def has_same_choices(record: Record, options: TagOptions, tagger: str) -> bool:
    """Whether the record may be from the options that now give `tagger`, under any version."""
    if "-" in record.tagger:
        return record.tagger.partition("-")[0] == tagger.partition("-")[0]
    # Release 0.1 hashed choices and weights together, so only what its records show can be compared.
    chosen = [value for name, value in _choices(options).items() if name != "method"]
    chose_more = any(value and value != _MODEL_IN_0_1 for value in chosen)
    return (record.tagger in _NO_CHOICES_IN_0_1) != chose_more and not differing_flags(record, options)


def differing_flags(record: Record, options: TagOptions) -> list[str]:
    """Those that the record itself shows to have been otherwise."""
    phrases = record.keyphrases
    differ = {
        f"--method {record.method}": record.method != options.method,
        "--top": len(phrases) > options.top,
        "--categories": (record.categories is not UNSET) != bool(options.categories),
        "--vectors": record.vector and not options.vectors,
        "--explain": any(bool(phrase.explain) != options.explain for phrase in phrases),
        "--no-brand": options.no_brand and any(phrase.brand for phrase in phrases),
        "--min-score": options.min_score and any(phrase.score < options.min_score for phrase in phrases),
    }
    return [flag for flag in differ if differ[flag]]


def _choices(options: TagOptions) -> dict[str, Any]:
    """Defaults are left out, so that a new option strands no crawl; so is what changes no record."""
    chosen = [each.name for each in fields(options) if getattr(options, each.name) != each.default]
    return {name: getattr(options, name) for name in chosen if name not in ("device", "workers")}
