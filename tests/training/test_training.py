import json
import lzma
import re
import subprocess
import sys
from pathlib import Path

import pytest

from extraction.arrays import MODELS
from tests.extraction.pages import shop


@pytest.fixture(scope="module")
def homepages(tmp_path_factory):
    """Shops labelled with their first three headings, which a ranker can only learn from the labels."""
    folder = tmp_path_factory.mktemp("homepages")
    for name, seeds in {"train": range(120), "authors-train": range(120, 160), "background": range(160, 170)}.items():
        with lzma.open(folder / f"{name}.jsonl.xz", "wt") as lines:
            for page in map(shop, seeds):
                labels = {} if name == "background" else {"keyphrases": re.findall("<h2>(.*?)</h2>", page["html"])[:3]}
                print(json.dumps(page | labels), file=lines)
    return folder


@pytest.mark.parametrize("module", ["training.ranker", "training.adapter"])
def test_training_learns_the_labels_and_holding_out_writes_nothing(module, homepages):
    before = {path: path.stat().st_mtime_ns for path in MODELS.iterdir()}
    command = [sys.executable, "-m", module, homepages, "--hold-out"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    scores = [float(score) for score in re.findall(r"F1@10 (\S+)", done.stdout)]
    assert scores and min(scores) > 42, done.stdout + done.stderr  # Three labels in ten tags score 46 at best.
    assert before == {path: path.stat().st_mtime_ns for path in MODELS.iterdir()}


def test_shipped_weights_are_small_and_no_pickles():
    assert {path.suffix for path in MODELS.iterdir()} == {".safetensors"}
    assert sum(path.stat().st_size for path in MODELS.iterdir()) < 15_000_000
    assert max(path.stat().st_size for path in MODELS.glob("pos-*")) < 1_500_000
