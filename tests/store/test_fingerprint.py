import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from benchmarks import resume
from extraction import fingerprint as module
from extraction.fingerprint import differing_flags, fingerprint, has_same_choices
from extraction.options import TagOptions, option
from pipelines.store.records import read_records

RICH = {"method": "fast", "top": 4, "explain": True, "vectors": True, "categories": "categories.txt"}


def test_only_choices_that_change_records_count():
    @dataclass(frozen=True, kw_only=True)
    class LaterOptions(TagOptions):
        new: int = option(1, int, "N", "an option of a later release")

    plain = fingerprint(TagOptions(), [])
    assert fingerprint(LaterOptions(top=10, workers=3, device="cpu"), []) == plain
    assert fingerprint(TagOptions(exclude="a"), ["gates"]) == fingerprint(TagOptions(exclude="b"), ["gates"])
    others = [
        fingerprint(TagOptions(top=3), []),
        fingerprint(LaterOptions(new=2), []),
        fingerprint(TagOptions(), ["a"]),
    ]
    choices, versions = zip(*(each.split("-") for each in [plain, *others]), strict=True)
    assert (len(set(choices)), len(set(versions))) == (4, 1)


def test_changed_code_or_weights_change_only_the_version(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "__file__", shutil.copy(module.__file__, tmp_path))
    taggers = []
    for name in "__pycache__/a.pyc", "__pycache__/b.pyc", "page/markup.py", "models/fast.safetensors":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("changed")
        taggers.append(fingerprint(TagOptions(), []).split("-"))
    choices, versions = zip(*taggers, strict=True)
    assert len(set(choices)) == 1 and versions[0] == versions[1] and len(set(versions)) == 3


@pytest.mark.parametrize(
    ("name", "same", "others"),
    [
        ("records", {}, [{"method": "fast"}, {"top": 20}, {"diversity": 0.9}, {"exclude": "a"}, {"vectors": True}]),
        ("records-fast-top-3", {"method": "fast", "top": 3}, [{"top": 10}, {"top": 2}, {"no_brand": True}]),
        ("vectors", RICH, [{"explain": False}, {"vectors": False}, {"categories": None}, {"min_score": 0.7}]),
    ],
)
def test_released_records_show_their_choices(name, same, others):
    records = list(read_records(Path(__file__).parents[1] / f"released/{name}.jsonl"))
    for change in {}, *others:
        options = TagOptions(**same | change)
        assert all(has_same_choices(each, options, "choices-version") for each in records) == (not change), change


def test_the_flag_that_differs_is_named():
    records = read_records(Path(__file__).parents[1] / "released/records-fast-top-3.jsonl")
    record = next(own for own in records if len(own.keyphrases) == 3)
    assert differing_flags(record, TagOptions(method="fast", top=3, categories="naics")) == ["--categories"]
    assert differing_flags(record, TagOptions(top=2)) == ["--method fast", "--top"]


def test_the_benchmark_of_resuming_resumes(capfd):
    resume.main(50)
    assert "second run" in capfd.readouterr().out
