import json
import lzma
import re
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

from extraction.arrays import MODELS, shipped, text_hash
from extraction.encoder.model import GRANITE, MINILM
from extraction.page.markup import html_page
from extraction.ranking.features import Counts
from extraction.text.languages import language
from extraction.text.tokens import Words
from tests.extraction.pages import shop
from training import pages, ranker, weights
from training.pages import FILES
from training.written_pages import written_pages


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Trains one layer on shops labelled with their first three headings, which only the labels can teach."""
    for number, name in enumerate(FILES):
        with lzma.open(tmp_path / f"{name}.jsonl.xz", "wt") as lines:
            for page in map(shop, range(25 * number, 25 * number + 25)):
                labels = {} if name == "background" else {"keyphrases": re.findall("<h2>(.*?)</h2>", page["html"])[:3]}
                print(json.dumps(page | labels), file=lines)
    (tmp_path / "fr.txt").write_text((pages.WRITTEN_PAGES / "fr.txt").read_text("utf-8").split("\n\n")[0], "utf-8")
    monkeypatch.setattr(pages, "WRITTEN_PAGES", tmp_path)
    for name in ("WORLD_TEACHER", "ENGLISH_TEACHER", "STUDENT"):
        model = GRANITE if name == "STUDENT" else MINILM
        monkeypatch.setattr(ranker, name, getattr(ranker, name)._replace(model=model, layers=1))
    monkeypatch.setattr(weights, "MODELS", tmp_path)

    def run(*flags):
        monkeypatch.setattr(sys, "argv", ["ranker", str(tmp_path), *flags])
        ranker.main()
        return {path.stem: load_file(path) for path in tmp_path.glob("*.safetensors")}

    return run


def test_training_learns_the_labels_and_holding_out_writes_nothing(train, capsys):
    assert train("--hold-out") == {}
    scores = re.findall(r"(\w+): F1@10 (\S+) .* of (?!written)", capsys.readouterr().out)
    assert {name for name, _ in scores} == {"teachers", "fast", "transformer"}
    assert min(float(f1) for _, f1 in scores) > 36  # Three labels in ten tags score 46 at best.


def test_training_writes_weights_like_the_shipped_ones(train):
    written = train()
    assert set(written) == {"counts", "fast", "adapter", "head"}
    for name in ("fast", "head"):
        assert {key: own.shape for key, own in written[name].items()} == {
            key: own.shape for key, own in shipped(name).items()
        }
    assert set(written["adapter"]) < set(shipped("adapter"))


def test_every_written_page_shows_its_keyphrases():
    for row in (row for path in pages.WRITTEN_PAGES.iterdir() for row in written_pages(path)):
        shown = " ".join(html_page(row["html"]).fragments).lower()
        assert 2 <= len(row["keyphrases"]) <= 10
        assert [phrase for phrase in row["keyphrases"] if phrase.lower() not in shown] == []


@pytest.mark.parametrize(
    ("code", "boilerplate", "topic"),
    [
        ("en", "login", "forklift"),
        ("fr", "accueil", "grue"),
        ("de", "hauptnavigation", "gabelstapler"),
        ("ru", "пароль", "погрузчик"),
    ],
)
def test_each_language_has_its_own_counts(code, boilerplate, topic):
    counts, keys = Counts(shipped("counts")), map(Words(language(code)).key, (boilerplate, topic))
    hashes = np.array(list(map(text_hash, keys)), np.uint32)
    common, rare = counts.of(hashes, code)[0][:, Counts.COLUMNS.index("pages")]
    assert common > rare
    assert not counts.of(hashes, "und")[0][:, Counts.COLUMNS.index("pages")].any()


def test_shipped_weights_are_small_and_no_pickles():
    assert {path.suffix for path in MODELS.iterdir()} == {".safetensors"}
    assert sum(path.stat().st_size for path in MODELS.iterdir()) < 25_000_000
    assert max(path.stat().st_size for path in MODELS.glob("pos-*")) < 1_500_000
