"""The real Stanza, on tiny models trained here, since its published ones are large."""

import itertools
import subprocess
import sys

import pytest

from tests.command import json_lines, run_sitetags

pytest.importorskip("stanza")

# The built-in tagger takes "quickly" for an adverb. This one learns it as a noun, which shows whose tags were used.
PHRASES = ["iron/NOUN gates/NOUN", "red/ADJ quickly/NOUN", "fresh/ADJ bread/NOUN", "old/ADJ clocks/NOUN"]
SENTENCES = [
    f"We/PRON {verb}/VERB {first} and/CCONJ {second} ./PUNCT"
    for verb in ("sell", "make", "mend")
    for first, second in itertools.permutations(PHRASES, 2)
]
TRAIN = """
import sys
from stanza.models import tagger, tokenizer
home, data = sys.argv[1:]
shared = ["--lang", "en", "--shorthand", "en_tiny", "--save_name", "tiny.pt", "--cpu", "--seed", "1"]
tokenizer.main([*shared, "--save_dir", f"{home}/en/tokenize", "--txt_file", f"{data}/text", "--label_file",
    f"{data}/labels", "--dev_txt_file", f"{data}/text", "--dev_label_file", f"{data}/labels", "--dev_conll_gold",
    f"{data}/gold.conllu", "--conll_file", f"{data}/out.conllu", "--mwt_json_file", f"{data}/mwt.json",
    "--steps", "120", "--eval_steps", "120", "--hidden_dim", "16", "--emb_dim", "8", "--max_seqlen", "100",
    "--batch_size", "8", "--lr0", "0.02"])
tagger.main([*shared, "--save_dir", f"{home}/en/pos", "--train_file", f"{data}/gold.conllu", "--eval_file",
    f"{data}/gold.conllu", "--output_file", f"{data}/out.conllu", "--no_pretrain", "--no_char", "--max_steps", "80",
    "--eval_interval", "80", "--hidden_dim", "16", "--num_layers", "1", "--word_emb_dim", "16", "--dropout", "0",
    "--word_dropout", "0", "--deep_biaff_hidden_dim", "16", "--composite_deep_biaff_hidden_dim", "8", "--lr", "0.02"])
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home, data = tmp_path_factory.mktemp("stanza"), tmp_path_factory.mktemp("treebank")
    sentences = [[word.split("/") for word in sentence.split()] for sentence in SENTENCES]
    texts = [" ".join(word for word, _ in sentence).replace(" .", ".") for sentence in sentences]
    ends = ["0".join("0" * (len(word) - 1) + "1" for word, _ in sentence[:-1]) + "2" for sentence in sentences]
    (data / "text").write_text("\n\n".join(texts) + "\n\n")
    (data / "labels").write_text("\n\n".join(ends) + "\n\n")
    (data / "mwt.json").write_text("[]")
    rows = [
        [f"{n}\t{word}\t_\t{tag}\t{tag}\t_\t{n - 1}\tdep\t_\t_\n" for n, (word, tag) in enumerate(sentence, 1)]
        for sentence in sentences
    ]
    (data / "gold.conllu").write_text("".join("".join(sentence) + "\n" for sentence in rows))
    (home / "resources.json").write_text("{}")
    done = subprocess.run([sys.executable, "-c", TRAIN, home, data], capture_output=True, text=True, cwd=data)
    assert done.returncode == 0, done.stderr
    return home


def test_stanza_tags_its_languages_and_leaves_the_rest_to_the_built_in_reader(home, tmp_path):
    pages = tmp_path / "pages.jsonl"
    pages.write_text(
        '{"html": "<html lang=en><h1>We sell red quickly and iron gates.</h1><p>We mend old clocks and fresh bread."}\n'
        '{"text": "Wir sind eine kleine Schreinerei und bauen für Sie moderne Küchen und Treppen aus Holz."}\n'
    )
    arguments = ["tag", pages, "--method", "webembedrank", "--pos", "stanza"]
    english, german = json_lines(run_sitetags(*arguments, env={"STANZA_RESOURCES_DIR": str(home)}).stdout)
    assert {tag["text"]: tag["zones"] for tag in english["keyphrases"]} == {
        "red quickly": ["heading"],
        "iron gates": ["heading"],
        "old clocks": ["body"],
        "fresh bread": ["body"],
    }
    assert "moderne Küchen" in [tag["text"] for tag in german["keyphrases"]]


def test_without_models_it_says_how_to_get_them(tmp_path):
    (tmp_path / "a.txt").write_text("Iron gates")
    arguments = ["tag", tmp_path / "a.txt", "--method", "fast", "--pos", "stanza"]
    assert "stanza.download" in run_sitetags(*arguments, code=1, env={"STANZA_RESOURCES_DIR": str(tmp_path)}).stderr
