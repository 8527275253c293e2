import shutil

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from transformers import AutoModel, AutoTokenizer, DistilBertConfig, DistilBertModel

from extraction.encoder import choose_device, load_encoder
from extraction.encoder.embedder import Embedder
from extraction.encoder.model import Model
from extraction.encoder.torch_model import TorchEncoder
from extraction.options import DEFAULT_MODEL, TagOptions
from extraction.record import Document, Record
from extraction.similarity import similarities
from extraction.tagging import Tagging
from sitetags import Tagger
from tests.extraction.pages import FORGE, shop

TEXTS = ["iron gates", "a family dentist in Leeds", "cold storage logistics", "C++"]


@pytest.fixture(scope="module")
def model():
    return Model.fetch(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def embedder(model):
    return Embedder(model, load_encoder(model, "cpu"))


@pytest.mark.parametrize("load", [load_encoder, TorchEncoder])
def test_our_bert_agrees_with_the_library(model, load):
    embedder = Embedder(model, load(model, "cpu"))
    tokenizer, network = AutoTokenizer.from_pretrained(model.folder), AutoModel.from_pretrained(model.folder)
    for text, ours in zip(TEXTS, embedder.embed(TEXTS), strict=True):
        theirs = network(**tokenizer(text, return_tensors="pt")).last_hidden_state.mean(dim=1).detach().numpy()
        assert similarities(theirs, ours)[0] > 0.99


def test_weights_may_have_the_names_of_the_first_bert(model, embedder, tmp_path):
    shutil.copytree(model.folder, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.safetensors"))
    renamed = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values
        for name, values in model.bert_weights().items()
    }
    save_file(renamed, tmp_path / "model.safetensors")
    old = Model.fetch(str(tmp_path))
    assert np.array_equal(Embedder(old, load_encoder(old, "cpu")).embed(TEXTS), embedder.embed(TEXTS))


def test_a_long_text_is_embedded_whole(embedder):
    opening = "iron gates " * 300
    cut, whole, ending = embedder.embed([opening, opening + "family dentist " * 300, "family dentist"])
    assert similarities(whole[None], ending) > similarities(cut[None], ending) + 0.2


def test_the_batch_halves_when_memory_runs_out(model):
    encoder = TorchEncoder(model, "cpu")
    expected = Embedder(model, encoder).embed(TEXTS * 4)

    def small_memory(tokens, network=encoder.network):
        if tokens.shape[1] > 3:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return network(tokens)

    encoder.network = small_memory
    np.testing.assert_allclose(Embedder(model, encoder).embed(TEXTS * 4), expected, atol=1e-4)


def test_torch_on_the_best_device_gives_the_cpus_tags():
    """On a machine with a GPU, this is the parity test."""
    documents = [Document(Record(url=page["url"]), page["html"]) for page in map(shop, range(40))]
    loaders = (lambda model: load_encoder(model, "cpu"), lambda model: TorchEncoder(model, choose_device("auto")))
    int8, floats = (Tagging(TagOptions(), load).tag(documents) for load in loaders)
    tags = [{(record.url, tag.text) for record in records for tag in record.keyphrases} for records in (int8, floats)]
    assert len(tags[0] & tags[1]) >= 0.98 * len(tags[0]) > 300


def test_webembedrank_takes_a_folder_of_another_family(model, tmp_path):
    DistilBertModel(DistilBertConfig(dim=16, n_layers=1, n_heads=2, hidden_dim=16)).save_pretrained(tmp_path)
    (tmp_path / "tokenizer.json").write_bytes((model.folder / "tokenizer.json").read_bytes())
    record = Tagger(method="webembedrank", model=tmp_path).tag(FORGE)
    assert len(record.keyphrases) == 10
    assert record.tagger != Tagger(method="webembedrank").tag(FORGE).tagger
