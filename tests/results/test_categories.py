"""The built-in categories, lists of labels and `learn`, on the real model."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

from extraction.categories.categories import Categories, Entry, softmax
from extraction.categories.choice import load_categories
from extraction.categories.learning import allowing_for_outsiders, from_texts, learn
from extraction.errors import SitetagsError
from extraction.record import Keyphrase, Record
from extraction.similarity import unit
from sitetags.results.embedding import SiteEmbedder
from tests.command import json_lines, run_sitetags

SITES = {
    "hospital": "St Anne's Hospital, acute care hospital, emergency room, maternity, heart care, visiting hours",
    "kasino": "Glückspalast, Spielautomaten, Roulette, Blackjack, Willkommensbonus, Echtgeld",
    "bank": "みなと銀行, 住宅ローン, 普通預金, 定期預金, 投資信託",
    "lawyers": "Lefèvre et Associés, avocats, droit du travail, contentieux, conseil juridique",
    "trucks": "Redline Haulage, truckload freight, flatbed trucking, drivers wanted",
    "stars": "Backyard Skies, telescopes, galaxies, comets, nebulae",
}
TRADES = {
    "Tier A": ["sourdough bread", "croissants", "birthday cakes", "baguettes", "pastries", "cinnamon buns"],
    "Tier B": ["teeth whitening", "root canals", "braces", "dental implants", "fillings", "hygienist"],
}


def record(host, text):
    title, *phrases = text.split(", ")
    tags = [Keyphrase(phrase, 0.5, False, []) for phrase in phrases]
    return Record(input=host, domain=host, url=f"https://www.{host}/", title=title, keyphrases=tags)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def embedder():
    return SiteEmbedder("cpu")


@pytest.fixture(scope="module")
def place(embedder):
    vectors = list(embedder.vectors(record(f"{name}.test", text) for name, text in SITES.items()))

    def by_site(choice, part="code"):
        categories = load_categories(Path(choice), embedder.embedder)[0]
        return dict(
            zip(SITES, ([getattr(own, part) for own in categories.best(v, "en")] for v in vectors), strict=True)
        )

    return by_site


@pytest.mark.parametrize(
    ("choice", "codes"),
    [
        ("NAICS:2", "62 71 52 54"),
        ("naics:4", "6221 7132 5221 5411"),
        ("iab:1", "286 150 391 383"),
        ("nace", "86 92 64 69"),
    ],
)
def test_built_in_sets_in_any_language_without_weak_guesses(place, choice, codes):
    assert [found[0] for found in place(choice).values()][:4] == codes.split()
    assert all(score >= 0.25 for scores in place(choice, "score").values() for score in scores[1:])


def test_naics_is_less_sure_outside_english(embedder):
    [vector] = embedder.vectors([record("bank.test", SITES["bank"])])
    naics = load_categories(Path("naics"), embedder.embedder)[0]
    english, other = (naics.best(vector, language)[0] for language in ("en", "ja"))
    assert english.code == other.code and 0.8 < other.score < english.score - 0.03


def test_a_second_tier_is_given_where_there_is_one(place):
    assert [place("iab")[site] for site in ("kasino", "lawyers")] == [["150", "181"], ["383"]]
    assert [place("iab:2")[site] for site in ("kasino", "lawyers")] == [["181"], []]


def test_a_code_has_its_official_title(place):
    assert place("naics", "name")["trucks"] == ["Transportation and Warehousing", "General Freight Trucking"]
    assert place("naics")["trucks"] == ["48-49", "4841"]


def test_a_file_wins_over_a_built_in_name_but_a_folder_does_not(place):
    Path("naics").write_text("Hospitals\nAstronomy\n")
    Path("nace").mkdir()
    assert (place("naics", "name")["stars"], place("nace")["hospital"]) == (["Astronomy"], ["86"])


@pytest.mark.parametrize("labels", ["Gambling,Weapons,Drugs,Adult content", "Азартные игры,Оружие,Порнография"])
def test_labels_in_any_language_need_not_cover_every_site(place, labels):
    Path("unsafe.txt").write_text(labels.replace(",", "\n"), "utf-8")
    assert {site: names for site, names in place("unsafe.txt", "name").items() if names} == {
        "kasino": labels.split(",")[:1]
    }


@pytest.mark.parametrize(
    ("choice", "content", "message"),
    [
        ("naics:3", None, "built-in categories are naics, naics:2"),
        ("auto:5", None, "`export` or `report`"),
        ("a.csv", "domain,category\na.com,Shop\nb.com,Shop\n", "sitetags learn"),
        ("a.csv", "email,segment\njo@acme.com,Shop\nal@bolt.com,Bank\n", "sitetags learn"),
        ("a.csv", "name,site\nAcme,a.com\nBolt,b.com\nCo,\nDot,\nEgg,\n", "sitetags learn"),
        ("a.txt", "Shop, a.com\nShop, https://b.com/\n", "sitetags learn"),
        ("a.csv", "name,website,industry\nAcme,a.com,Shop\nBolt,b.com,Bank\n", "sitetags learn"),
    ],
)
def test_a_wrong_choice_is_told(place, choice, content, message):
    if content:
        Path(choice).write_text(content)
    with pytest.raises(SitetagsError, match=message):
        place(choice)


def test_labels_move_towards_the_sites_of_a_whole_list_that_they_cover():
    trades = {
        "Manufacturing": ["factory", "injection moulding", "toolmaking", "assembly line", "hearing aids"],
        "Healthcare": ["clinic", "patients", "physicians", "hospital", "flu shots"],
        "Education": ["university", "students", "lectures", "degrees", "medical faculty"],
    }
    chance = random.Random(0)
    records = [
        record(f"{trade[0]}{number}.test", ", ".join([f"No. {number}", *chance.sample(others, 2), last]))
        for trade, (*others, last) in trades.items()
        for number in range(20)
    ]
    lines = [own.to_line().decode() for own in [*records, record("ears.test", "Welcome, hearing aids")]]

    def export(labels, source="tags.jsonl", lines=lines):
        Path("labels.txt").write_text("\n".join(labels))
        Path("tags.jsonl").write_text("".join(lines))
        run_sitetags("export", source, "--categories", "labels.txt", "-o", "placed.jsonl", input="".join(lines))
        return {own["input"]: own["categories"] for own in json_lines(Path("placed.jsonl"))}

    alone, together = export(trades, "-"), export(trades)
    assert [own["ears.test"][0]["name"] for own in (alone, together)] == ["Healthcare", "Manufacturing"]
    assert export(trades, lines=lines[::-1]) == together
    assert export(trades, lines=lines[-9:]).items() <= alone.items()
    assert export(["Vaccines", "Gambling"]) == export(["Vaccines", "Gambling"], "-")


@pytest.fixture
def crawl():
    chance = random.Random(0)
    records = [
        record(f"{tier[-1].lower()}{number}.test", ", ".join(["Welcome", *chance.sample(phrases, 3)]))
        for tier, phrases in TRADES.items()
        for number in range(8)
    ]
    records += [record("trucks.test", SITES["trucks"]), Record(input="dead.test", status="dns_error")]
    Path("tags.jsonl").write_bytes(b"".join(own.to_line() for own in records))


def test_learning_from_examples(crawl, place):
    rows = [
        f"Lead;{tier.lower() if n else tier} ;https://WWW.{tier[-1]}{n}.test/{'about' * (n % 2)}"
        for tier in TRADES
        for n in range(7)
    ]
    rows += ["Gone;Tier A;dead.test", "New;Tier B;new.test", "Unsorted;;trucks.test"]
    Path("crm.csv").write_text("\n".join(["Type;Kategorie;Website", *rows]))
    for _ in range(2):  # It may replace its own file.
        done = run_sitetags("learn", "tags.jsonl", "crm.csv", "-o", "my.categories")
    assert "2 categories from 14 examples.\nAccuracy: 100.0% cross-validated, " in done.stdout
    assert "dead.test, new.test" in done.stdout and "1 row(s) without" in done.stderr
    run_sitetags("export", "tags.jsonl", "--categories", "my.categories", "-o", "placed.jsonl")
    found = {own["input"]: own["categories"] for own in json_lines(Path("placed.jsonl"))}
    assert [[own["name"] for own in found[site]] for site in ("a7.test", "b7.test")] == [["Tier A"], ["Tier B"]]
    assert (found["trucks.test"], found["dead.test"]) == ([], None)

    saved = Path("my.categories").read_bytes()
    for content, message in (saved[:-9], "damaged"), (saved.replace(b'format\\":1', b'format\\":2'), "another version"):
        Path("my.categories").write_bytes(content)
        with pytest.raises(SitetagsError, match=message):
            place("my.categories")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a1.test\nb1.test", "needs a column of categories"),
        ("site,industry,segment\na1.test,x,y\nb1.test,z,y", "--category-column: industry, segment"),
        ("a1.test,Shop\nb1.test,shop", "2 to 1,000"),
        ("a1.test,Shop\nnew.test,Bank", "tags for 1 of the 2"),
    ],
)
def test_examples_that_teach_nothing(crawl, table, message):
    Path("examples.csv").write_text(table)
    assert message in run_sitetags("learn", "tags.jsonl", "examples.csv", "-o", "my.categories", code=1).stderr
    assert not Path("my.categories").exists()


def test_examples_outweigh_names_that_mislead(embedder):
    texts = [", ".join(["Welcome", *phrases[n : n + 3]]) for phrases in TRADES.values() for n in range(3)]
    vectors = np.array(list(embedder.vectors(record("site.test", text) for text in texts)))
    start = from_texts({(Entry(name),): [name] for name in ("Dentist", "Bakery")}, embedder.embedder())
    answers = np.repeat([0, 1], 3)
    assert (start.logits(vectors).argmax(axis=1) != answers).all()
    assert (learn(start, vectors, answers)[1].argmax(axis=1) == answers).all()


@pytest.mark.parametrize("noise", [1.5, 3])
def test_learned_scores_are_probabilities(noise):
    chance, width = np.random.default_rng(0), 32
    answers, centres = chance.integers(5, size=2500), chance.normal(size=(5, width))
    vectors = unit(centres[answers] + noise * chance.normal(size=(len(answers), width)))
    blank = (np.zeros(width), np.eye(width), vectors[:20], np.zeros((5, width)), np.zeros(5), np.ones(2))
    categories = learn(Categories([(Entry(str(n)),) for n in range(5)], *blank), vectors[:500], answers[:500])[0]
    firsts = [
        (found[0], answer) for v, answer in zip(vectors, answers, strict=True) if (found := categories.best(v, None))
    ]
    right = np.mean([first.name == str(answer) for first, answer in firsts[500:]])
    assert len(firsts) > 2450
    assert right - 0.07 < np.mean([first.score for first, _ in firsts[500:]]) < right + 0.02


@pytest.mark.parametrize("kinds", [2, 8], ids=["no outsiders", "mostly outsiders"])
@pytest.mark.parametrize("seed", range(3))
def test_learned_scores_allow_for_the_outsiders_in_the_list(kinds, seed):
    chance, width = np.random.default_rng(seed), 32
    centres = chance.normal(size=(8, width))

    def sites(answers):
        return unit(centres[answers] + 1.8 * chance.normal(size=(len(answers), width)))

    taught, answers = np.repeat([0, 1], 30), chance.integers(kinds, size=600)
    blank = (np.zeros(width), np.eye(width), sites(np.arange(80) % 8), np.zeros((2, width)), np.zeros(2), np.ones(2))
    learned, held_out = learn(Categories([(Entry("0"),), (Entry("1"),)], *blank), sites(taught), taught)
    categories = allowing_for_outsiders(learned, held_out, others := sites(answers))
    logits = categories.logits(others)
    scores, are_right = categories.fit(logits) * softmax(logits).max(axis=1), logits.argmax(axis=1) == answers
    assert abs(scores.mean() - are_right.mean()) < 0.15


def test_learn_tells_of_a_list_that_is_mostly_unlike_the_examples(crawl):
    chance = random.Random(0)
    near = ["coffee beans", "espresso", "pizza", "wine", "eye exams", "physiotherapy", "pharmacy", "catering"]
    others = [record(f"o{n}.test", ", ".join(["Welcome", *chance.sample(near, 3)])) for n in range(60)]
    Path("examples.csv").write_text("\n".join(f"{tier[-1]}{n}.test,{tier}" for tier in TRADES for n in range(7)))
    piped = Path("tags.jsonl").read_text() + "".join(own.to_line().decode() for own in others)
    done = run_sitetags("learn", "-", "examples.csv", "-o", "my.categories", input=piped)
    assert re.search(r"About [89]\d% of the other sites are unlike the examples", done.stdout)


def test_learn_names_the_column_that_it_chose_and_takes_no_placeholder_for_a_category(crawl):
    industries = ["Bakery"] * 4 + ["N/A", "-", "Unknown"] + ["Dentist"] * 4 + ["#N/A", "--None--", "?"]
    sites = [f"{tier[-1]}{n}.test" for tier in TRADES for n in range(7)]
    rows = [f"{site},Lead,{industry}" for site, industry in zip(sites, industries, strict=True)]
    Path("crm.csv").write_text("\n".join(["Website,Stage,Industry", *rows]))
    done = run_sitetags("learn", "tags.jsonl", "crm.csv", "-o", "my.categories")
    assert "2 categories from 8 examples" in done.stdout and "from 'Industry'" in done.stderr


def test_learn_finds_the_category_after_a_bare_comma_in_a_name(crawl):
    sites = [(f"{tier[-1]}{n}.test", tier) for tier in TRADES for n in range(6)]
    rows = [f"Firm{', Inc.' * (number % 4 == 1)},{site},{tier}" for number, (site, tier) in enumerate(sites)]
    Path("crm.csv").write_text("\n".join(["Name,Website,Industry", *rows]))
    assert (
        "2 categories from 12 examples" in run_sitetags("learn", "tags.jsonl", "crm.csv", "-o", "my.categories").stdout
    )


def test_no_crawl_adds_its_categories_to_those_of_an_export():
    Path("sites.txt").write_text("n/a\n")  # It gets its record without a fetch.
    crawling = "crawl", "sites.txt", "--method", "fast", "--workers", "0", "--categories", "naics", "-o"
    run_sitetags(*crawling, "tags.jsonl")
    run_sitetags("export", "tags.jsonl", "--categories", "nace", "-o", "nace.jsonl")
    assert "other options" in run_sitetags(*crawling, "nace.jsonl", code=1).stderr
