import random
import subprocess
import sys
from dataclasses import fields
from types import SimpleNamespace

import pytest

from extraction.options import TagOptions
from extraction.record import Document, Record
from extraction.stages.read import PageReader
from sitetags import SitetagsError, Tagger
from sitetags.keywords import TagKeywords
from sitetags.results.evaluate import repeats
from tests.extraction.pages import FORGE, FORGE_URL, shop

LEARNED = ["fast", "transformer"]


@pytest.fixture(scope="module", params=[*LEARNED, "webembedrank"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def tagger(method):
    with Tagger(method=method) as tagger:
        yield tagger


def texts(record):
    return [keyphrase.text.lower() for keyphrase in record.keyphrases]


def forge(**options):
    with Tagger(**options) as tagger:
        return tagger.tag(FORGE, FORGE_URL)


def test_a_homepage_gets_its_topics_and_name(tagger, method):
    record = tagger.tag(FORGE, FORGE_URL)
    assert (record.status, record.language, record.method) == ("ok", "en", method)
    assert 7 <= len(record.keyphrases) <= 10
    assert any("iron gates" in text for text in texts(record)[:5])
    assert "spiral staircases" in texts(record)
    assert {keyphrase.text for keyphrase in record.keyphrases if keyphrase.brand} <= {
        "Harrow Forge",
        "Harrow Forge Ltd",
    }
    assert record.keyphrases[texts(record).index("harrow forge")].brand
    scores = [keyphrase.score for keyphrase in record.keyphrases]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("method", LEARNED)
def test_no_junk_even_far_down_the_list(method):
    found = " | ".join(texts(forge(method=method, top=100)))
    for junk in ("cookie", "privacy", "terms", "contact", "quote", "555", "@", "january", "most", "yorkshire's |"):
        assert junk not in found


@pytest.mark.parametrize("method", LEARNED)
def test_a_thin_page_gets_few_tags_and_no_stems_twice(method):
    record = Tagger(method=method).tag("<title>Web design</title><p>Hello. We do web designing.</p><a>Contact</a>")
    assert texts(record)[0] == "web design"
    assert len(record.keyphrases) < 5
    assert "web designing" not in texts(record)


def test_tags_are_the_same_alone_in_a_batch_and_in_workers(tagger, method):
    pages = [shop(seed) for seed in range(24)]
    alone = [tagger.tag(**page) for page in reversed(pages)][::-1]
    with Tagger(method=method, workers=2) as fresh:
        assert list(fresh.tag_many(pages)) == alone


@pytest.mark.parametrize("method", LEARNED)
def test_nothing_of_a_page_reaches_its_neighbours_in_a_batch(method):
    pages = [
        {"html": FORGE, "url": FORGE_URL},
        {"html": "<title>Cookies by post</title><p>We bake ginger cookies.</p>"},
        {"html": "<p>Of the</p>"},
        {
            "html": "<p>Harrow Forge uses tracking cookies.</p><p>Iron gates and 3 ginger cookies</p>",
            "url": "iron.test",
        },
        {"text": "Wir sind eine kleine Schreinerei und bauen für Sie moderne Küchen und Treppen aus Holz."},
        *map(shop, range(20)),
    ]
    documents = [Document(Record(url=page.get("url")), page.get("html"), text=page.get("text")) for page in pages]
    reader = PageReader(TagOptions(method=method, explain=True))

    def read(documents):
        arrays = ((item, [*item.features.values(), *item.parts.values()]) for item in reader.read(documents))
        return [(item.candidates, item.record, [values.tolist() for values in own]) for item, own in arrays]

    alone = [read([document])[0] for document in documents]
    assert [bool(candidates) for candidates, *_ in alone[:5]] == [True, True, False, True, True]
    for seed in range(5):
        order = random.Random(seed).sample(range(len(pages)), len(pages))
        assert read([documents[index] for index in order]) == [alone[index] for index in order]


def test_bad_pages_get_a_status_and_cost_the_others_nothing(tagger):
    pages = ["", bytes(range(256)) * 9, None, "<div>" * 200_000 + "gates", "x" * 10_000_001, "<p>" + "a" * 5_000_000]
    *bad, good = tagger.tag_many([*pages, {"html": FORGE, "url": FORGE_URL}])
    assert [record.status for record in bad[:5]] == ["no_text", "not_html", "invalid_input", "too_large", "too_large"]
    assert not any(record.keyphrases for record in bad)
    assert good == tagger.tag(FORGE, FORGE_URL)


def test_a_damaged_model_is_told_at_once(tmp_path):
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).write_text("damaged")
    with pytest.raises(SitetagsError, match="Can't use the model"):
        Tagger(method="webembedrank", model=tmp_path)


def test_plain_text(tagger):
    record = tagger.tag_text("Our bakery makes sourdough bread every morning.", title="Sourdough bread")
    assert texts(record)[0] == "sourdough bread"


def test_a_table_is_not_taken_for_its_headings(tagger):
    with pytest.raises(TypeError, match="rows of a table"):
        next(tagger.tag_many(SimpleNamespace(columns=["html", "url"])))


def test_tag_many_streams(tagger):
    endless = (shop(seed) for seed in range(10**9))
    assert next(tagger.tag_many(endless)).url == "https://shop0.test/"


def test_options_filter_and_refill_without_changing_the_rest(method, tmp_path):
    (tmp_path / "mine.txt").write_text('# gates\r\n"SPIRAL staircase", teapots;\r\n\r\n', encoding="utf-16")
    plain = forge(method=method, top=15)
    filtered = forge(method=method, no_brand=True, exclude=tmp_path / "mine.txt")
    kept = [tag for tag in plain.keyphrases if not tag.brand and tag.text.lower() != "spiral staircases"]
    assert filtered.keyphrases == kept[:10]
    assert filtered.tagger != plain.tagger
    assert forge(method=method, top=15, min_score=0.5).keyphrases == [
        tag for tag in plain.keyphrases if tag.score >= 0.5
    ]


def test_diversity_keeps_the_best_and_repeats_less(method):
    plain, usual, varied = (texts(forge(method=method, diversity=diversity)) for diversity in (0, None, 0.8))
    assert varied[0] == usual[0] == plain[0]
    assert repeats([varied]) < repeats([plain])
    assert repeats([usual]) < repeats([plain]) if method in LEARNED else usual == plain


def test_explain_shows_the_papers_equation():
    for keyphrase in forge(method="webembedrank", explain=True).keyphrases:
        parts = keyphrase.explain.parts
        assert keyphrase.score == pytest.approx((1 + parts["bonus"]) * parts["similarity"], abs=1e-3)
        assert keyphrase.text.lower()[:-1] in keyphrase.explain.context.lower()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "--method must be one of transformer, fast"),
        ({"top": 0}, "--top must be a whole number from 1 to 100"),
        ({"min_score": 30}, "--min-score must be at most 1"),
        ({"diversity": "nan"}, "--diversity must be a number"),
        ({"model": "other/model"}, "can't use another --model"),
        ({"method": "webembedrank", "model": "./no/such/folder"}, "Can't get the model"),
        ({"method": "fast", "exclude": "missing.txt", "workers": 1}, "Can't read missing.txt"),
        ({"device": "mps" if sys.platform != "darwin" else "cuda"}, "GPU on this machine"),
    ],
)
def test_bad_options_are_told_at_once(options, message):
    with pytest.raises(SitetagsError, match=message):
        Tagger(**options)


@pytest.mark.parametrize("method", LEARNED)
def test_an_unguarded_script_runs_once_and_loads_neither_torch_nor_scrapy(method, tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, sitetags\n"
        "for workers in 0, 1:\n"
        f"    sitetags.Tagger(method={method!r}, device='cpu', workers=workers).tag_text('Iron gates')\n"
        "print({'torch', 'scrapy', 'crawler', 'pipelines'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")


def test_every_option_is_a_typed_keyword():
    assert set(TagKeywords.__annotations__) == {declared.name for declared in fields(TagOptions)}


@pytest.mark.parametrize(
    ("name", "arguments"), [("extraction", ["-c", "from sitetags import Tagger"]), ("pipelines", ["-m", "sitetags"])]
)
def test_a_module_that_hides_ours_is_named(name, arguments, tmp_path):
    (tmp_path / f"{name}.py").write_text("")
    done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"{name}.py hides the package '{name}' of sitetags; rename it" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("method", LEARNED)
def test_the_list_ends_before_a_menu_fills_it(method):
    menu = "".join(f"<li><a>{item}</a>" for item in ("Our Story", "Careers", "Gallery", "Testimonials", "Locations"))
    html = f"<title>Utility billing | Meterly</title><nav>{menu}</nav><h1>Utility billing system</h1>"
    html += "<p>Our utility billing solution is the utility billing software for water districts.</p>"
    plain, usual = (texts(Tagger(method=method, diversity=own).tag(html, "meterly.test")) for own in (0, None))
    assert 1 <= sum("utility billing" in text for text in usual) <= 2 < sum("utility billing" in text for text in plain)
    assert len(usual) < 8 and not any(text in menu.lower() for text in usual)


def test_other_languages_are_scored_in_context():
    html = "<title>Schreinerei Holzwurm</title><p>Wir bauen für Sie moderne Küchen, Treppen und Möbel aus Holz.</p>"
    record = Tagger(explain=True).tag(html, "https://holzwurm.test/")
    assert record.language == "de" and "treppen" in texts(record)
    assert all("similarity" in keyphrase.explain.parts for keyphrase in record.keyphrases)
