import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from transformers import AutoModel, AutoTokenizer, DistilBertConfig, DistilBertModel

from extraction.encoder.embedder import Embedder
from extraction.encoder.model import GRANITE, MINILM, Model
from extraction.encoder.torch_encoder import TorchEncoder
from extraction.options import TagOptions
from extraction.record import Document, Record
from extraction.runtime.runner import StageRunner
from extraction.similarity import similarities
from sitetags import SitetagsError, Tagger
from tests.extraction.pages import FORGE, shop

TEXTS = ["iron gates", "a family dentist in Leeds", "Zahnarzt in Köln", "C++"]


@pytest.fixture(scope="module")
def model():
    return Model.fetch(MINILM)


@pytest.fixture(scope="module")
def embedder(model):
    return Embedder(model)


def on_torch(model):
    embedder = Embedder(model)
    embedder.encoder = TorchEncoder(model, "cpu")
    return embedder


@pytest.mark.parametrize(("name", "pooled"), [(MINILM, slice(None)), (GRANITE, slice(1))])
def test_our_encoders_agree_with_the_library(name, pooled):
    model = Model.fetch(name)
    tokenizer, network = AutoTokenizer.from_pretrained(model.folder), AutoModel.from_pretrained(model.folder).float()
    for text, *ours in zip(TEXTS, Embedder(model).embed(TEXTS), on_torch(model).embed(TEXTS), strict=True):
        states = network(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, pooled]
        assert similarities(np.array(ours), states.mean(dim=0).detach().numpy()).min() > 0.99


def test_weights_may_have_the_names_of_the_first_bert(model, embedder, tmp_path):
    shutil.copytree(model.folder, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.safetensors"))
    renamed = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values
        for name, values in model.stored.items()
    }
    save_file(renamed, tmp_path / "model.safetensors")
    assert np.array_equal(Embedder.load(str(tmp_path), "cpu").embed(TEXTS), embedder.embed(TEXTS))


@pytest.mark.parametrize(
    ("pooling", "is_first"),
    [
        ({"pooling_mode": "cls"}, True),
        ({"pooling_mode": "mean"}, False),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, True),
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, False),
    ],
)
def test_both_ways_to_state_the_pooling(pooling, is_first, tmp_path):
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(pooling))
    assert Model(tmp_path).pools_first_token == is_first


def test_a_long_text_is_embedded_whole(embedder):
    opening = "iron gates " * 300
    cut, whole, ending = embedder.embed([opening, opening + "family dentist " * 300, "family dentist"])
    assert similarities(whole[None], ending) > similarities(cut[None], ending) + 0.2


def test_the_batch_halves_when_memory_runs_out(model):
    embedder = on_torch(model)
    expected = embedder.embed(TEXTS * 4)

    def small_memory(module, arguments, named):
        if len(named["input_ids"]) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    embedder.encoder.module.register_forward_pre_hook(small_memory, with_kwargs=True)
    np.testing.assert_allclose(embedder.embed(TEXTS * 4), expected, atol=1e-4)


def test_torch_on_the_best_device_gives_the_cpus_tags_and_its_failure_ends_the_run():
    """On a machine with a GPU, this is the parity test."""

    def tags():
        return {(record.url, tag.text) for record in runner.map(documents) for tag in record.keyphrases}

    def fail(*_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered\nMore advice.")

    documents = [Document(Record(url=page["url"]), page["html"]) for page in map(shop, range(40))]
    with StageRunner(TagOptions(device="cpu")) as runner:
        int8 = tags()
        runner.embedder.encoder = TorchEncoder(runner.embedder.model, "cuda" if torch.cuda.is_available() else "cpu")
        assert len(int8 & tags()) >= 0.98 * len(int8) > 150
        runner.embedder.encoder.module.register_forward_pre_hook(fail)
        with pytest.raises(SitetagsError, match=r"illegal memory access was encountered\); try --device cpu"):
            tags()


def test_auto_takes_the_cpu_if_the_gpu_fails_its_trial(model, monkeypatch, caplog):
    def no_kernels(*_):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.nn.Module, "to", no_kernels)
    monkeypatch.setattr("extraction.encoder.LONG_JOB_SECONDS", 0)
    embedder = Embedder(model, "auto")
    before = embedder.embed(["gates"])
    assert embedder.encoder.mover.ident is None  # A short job never starts a GPU.
    embedder.embed(["gates"] * 1000)
    embedder.encoder.mover.join()
    assert embedder.encoder.device == "cpu" and (embedder.embed(["gates"]) == before).all()
    assert "Using the CPU. The model failed on cuda (CUDA error: no kernel image" in caplog.text


def test_without_torch_a_gpu_gets_one_sentence():
    script = "import sys, sitetags; sys.modules['torch'] = None; sitetags.Tagger(device='cuda')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "--device cuda needs torch and transformers: pip install '.[torch]'" in done.stderr


def test_webembedrank_takes_a_folder_of_another_family(model, tmp_path):
    DistilBertModel(DistilBertConfig(dim=16, n_layers=1, n_heads=2, hidden_dim=16)).save_pretrained(tmp_path)
    (tmp_path / "tokenizer.json").write_bytes((model.folder / "tokenizer.json").read_bytes())
    record = Tagger(method="webembedrank", model=tmp_path).tag(FORGE)
    assert len(record.keyphrases) == 10
    assert record.tagger != Tagger(method="webembedrank").tag(FORGE).tagger
