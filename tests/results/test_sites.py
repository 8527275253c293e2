"""Categories, vectors and `similar`, on the real model."""

import gzip
import json
import subprocess

import numpy as np
import pytest
from msgspec.structs import replace

from extraction.categories.vectors import RECIPE, WIDTH, centred
from extraction.errors import SitetagsError
from extraction.record import Record
from extraction.similarity import unit
from loopback import Web
from pipelines.store.records import read_records
from sitetags import Tagger
from sitetags.results.embedding import Categoriser, SiteEmbedder
from sitetags.results.similar import Similar, indexed
from tests.command import json_lines, run_sitetags

SITES = {
    "crumb.test": ("Sourdough bread and pastries", "We bake sourdough bread, croissants and birthday cakes."),
    "loaf.test": ("Artisan bread", "Fresh baguettes, sourdough bread and cinnamon buns from our ovens."),
    "smile.test": ("Teeth whitening and braces", "We offer fillings, root canals and implants for your teeth."),
    "frost.test": ("Refrigerated warehouses", "Frozen food warehousing and reefer trucks for cold storage."),
    "stars.test": ("Backyard telescopes", "Observe galaxies, comets and nebulae through a telescope."),
    "hleb.test": ("Свежий хлеб", "Наша пекарня печёт свежий хлеб и пироги каждый день."),
    "parked.test": ("parked.test", "This domain is for sale."),
}
PAGES = [
    {"url": f"https://www.{host}/", "html": f"<title>{title}</title><p>{text}</p>"}
    for host, (title, text) in SITES.items()
]
LABELS = 'name,description\nBakery,\nDentist,\n4931,"warehousing, freight"\nLaw firm,\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    (folder / "labels.csv").write_text(LABELS)
    flags = ["--method", "fast", "--categories", "labels.csv", "--vectors", "--workers", 1, "-o", "tags.jsonl"]
    run_sitetags("tag", "-", *flags, input="\n".join([*map(json.dumps, PAGES), "oops"]), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def records(folder):
    return list(read_records(folder / "tags.jsonl"))


@pytest.fixture(scope="module")
def sites():
    return SiteEmbedder("cpu")


def bare(record):
    return replace(record, categories=Record().categories, vector=Record().vector)


def write(path, records):
    path.write_bytes(b"".join(record.to_line() for record in records))
    return path


@pytest.fixture
def crawl(records, tmp_path):
    return write(tmp_path / "tags.jsonl", map(bare, records))


class Counting(SiteEmbedder):
    """Notes what it is given, and may be interrupted."""

    def __init__(self, sites, batches=None):
        self._sites, self._batches, self.given = sites, batches, []

    def vectors(self, records):
        if self._batches is not None and (batches := self._batches) == len(self.given) // 2:
            raise KeyboardInterrupt(batches)
        records = list(records)
        self.given += [record.domain for record in records if record.keyphrases and record.language == "en"]
        return self._sites.vectors(records)


def test_categories(records):
    firsts = [[category.name for category in record.categories][:1] for record in records[:6]]
    assert firsts == [["Bakery"], ["Bakery"], ["Dentist"], ["4931"], [], ["Bakery"]]
    assert [record.categories for record in records[6:]] == [None, None]


def test_vectors(records):
    assert [bool(record.vector) for record in records] == [True] * 6 + [False] * 2
    assert len(records[0].vector) == WIDTH
    assert np.linalg.norm(records[0].vector) == pytest.approx(1, abs=1e-3)


def test_a_released_vector_is_made_again(records, sites):
    released = replace(bare(records[0]), vector=records[2].vector, vector_model=Record().vector_model)
    assert next(sites.vectors([released])).tolist() == pytest.approx(records[0].vector, abs=1e-6)


def test_python_and_a_finished_crawl_give_the_same(folder, records, sites):
    tagger = Tagger(method="fast", categories=folder / "labels.csv", vectors=True)
    alone = tagger.tag(PAGES[2]["html"], url=PAGES[2]["url"])
    assert (alone.categories, alone.vector) == (records[2].categories, records[2].vector)
    assert next(sites.vectors([bare(records[2])])).tolist() == pytest.approx(records[2].vector, abs=1e-6)
    again = Categoriser(folder / "labels.csv")([*map(bare, records * 40)])
    assert [record.categories for record in again] == [record.categories for record in records] * 40


def test_a_crawl_gives_the_same(folder, records, tmp_path):
    (tmp_path / "domains.txt").write_text("www.smile.test\ngone.test\n")
    with Web() as web:
        web.add("www.smile.test", PAGES[2]["html"])
        flags = ["--method", "fast", "--categories", folder / "labels.csv", "--vectors", "--browser", "never"]
        command = web.command(tmp_path / "domains.txt", "-o", tmp_path / "tags.jsonl", *flags)
        subprocess.run(command, env=web.env, check=True, timeout=300)
    gone, smile = sorted(read_records(tmp_path / "tags.jsonl"), key=lambda record: record.input)
    assert (smile.categories, smile.vector, gone.categories) == (records[2].categories, records[2].vector, None)


def test_similar_by_domain_and_by_text(crawl):
    found = json_lines(run_sitetags("similar", crawl, "CRUMB.test").stdout)
    assert [site["domain"] for site in found][:2] == ["www.loaf.test", "www.hleb.test"]
    assert len(found) == 5
    assert "sourdough bread" in found[0]["shared"]
    shown = run_sitetags("similar", crawl, "cold", "storage logistics", "--top", 1, "--format", "table").stdout
    assert [word in shown.splitlines()[1] for word in ("frost.test", "cold storage")] == [True, True]


def test_several_examples_and_their_aliases_are_left_out(crawl, records, sites):
    write(crawl, [*records, replace(records[0], input="alias.test")])
    found = Similar(crawl, sites).search(["crumb.test", "smile.test"], 10)
    assert sorted(site.domain for site in found) == [f"www.{name}.test" for name in ("frost", "hleb", "loaf", "stars")]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("other.test", "no record of"),
        ("customers.csv", "--examples customers.csv"),
        ("parked.test", "is parked"),
        (" ", "in words"),
    ],
)
def test_what_cannot_be_compared(folder, sites, term, message):
    with pytest.raises(SitetagsError, match=message):
        Similar(folder / "tags.jsonl", sites).search([term], 10)


def test_the_index_is_kept_and_follows_the_records(crawl, records, sites):
    Similar(crawl, sites)
    kept = crawl.with_name("tags.jsonl.similar")
    built = kept.stat().st_ino
    Similar(crawl, sites)
    assert kept.stat().st_ino == built
    new = replace(bare(records[2]), input="molar.test", domain="molar.test", url=None, title="Dental surgery")
    write(crawl, [new, *map(bare, records[1:])])
    counting = Counting(sites)
    assert Similar(crawl, counting).search(["smile.test"], 1)[0].input == "molar.test"
    assert counting.given == ["molar.test"]
    for damaged in (b"", kept.read_bytes()[:-3], kept.read_bytes()[200:]):
        kept.write_bytes(damaged)
        assert Similar(crawl, sites).search(["smile.test"], 1)[0].input == "molar.test"


def test_an_interrupted_build_goes_on(crawl, sites, monkeypatch):
    monkeypatch.setattr(indexed, "BATCH_RECORDS", 2)
    with pytest.raises(KeyboardInterrupt):
        Similar(crawl, Counting(sites, batches=2))
    counting = Counting(sites)
    assert len(Similar(crawl, counting).search(["crumb.test"], 10)) == 5
    assert counting.given == ["www.stars.test"]


def test_it_finds_what_exact_search_finds(tmp_path, sites):
    vectors = unit(np.random.default_rng(0).standard_normal((3000, WIDTH)))
    lines = (
        Record(input=f"s{n}.test", vector=vector, vector_model=RECIPE).to_line()
        for n, vector in enumerate(vectors.tolist())
    )
    (tmp_path / "tags.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines), 1))
    similar, points = Similar(tmp_path / "tags.jsonl.gz", sites), centred(vectors)
    for number in (0, 2999):
        exact = np.argsort(-points @ points[number])[1:12]  # Half precision may swap the tenth and the eleventh.
        found = {site.input for site in similar.search([f"s{number}.test"], 10)}
        assert len(found & {f"s{n}.test" for n in exact}) == 10
