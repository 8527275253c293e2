"""`similar` with several examples, and `--categories auto`, on the real model."""

import csv
import random
from itertools import combinations

import pytest
from msgspec.structs import replace
from openpyxl import load_workbook

from extraction.errors import SitetagsError
from extraction.record import Keyphrase, Record
from sitetags.results.embedding import SiteEmbedder
from sitetags.results.segments import categoriser_for
from sitetags.results.similar import Similar
from tests.command import json_lines, run_sitetags
from tests.store.records import FEBRUARY, JANUARY

TRADES = {
    "bakery": ["sourdough bread", "croissants", "birthday cakes", "baguettes", "pastries"],
    "dentist": ["teeth whitening", "dental implants", "root canals", "braces", "fillings"],
    "lawyer": ["divorce attorney", "personal injury", "estate planning", "criminal defense", "legal advice"],
}


def site(host, phrases):
    keyphrases = [Keyphrase(phrase, 0.5, False, []) for phrase in phrases]
    return Record(input=host, url=f"https://{host}/", language="en", title=phrases[0], keyphrases=keyphrases)


RECORDS = [
    site(f"{trade}{number}.test", phrases)
    for trade, all_phrases in TRADES.items()
    for number, phrases in enumerate(combinations(all_phrases, 3))
]
RECORDS += [
    replace(RECORDS[1], input="WWW.Bakery1.test/"),
    replace(RECORDS[2], input="old-name.test", url="https://www.bakery2.test/en-GB/?from=old"),
    Record(input="gone.test", status="dns_error"),
]


def write(path, records):
    path.write_bytes(b"".join(record.to_line() for record in records))
    return path


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    return write(tmp_path_factory.mktemp("lookalikes") / "tags.jsonl", RECORDS)


@pytest.fixture(scope="module")
def similar(crawl):
    return Similar(crawl, SiteEmbedder("cpu"))


def test_each_example_gets_its_own_neighbours(similar):
    found = similar.search(["bakery0.test", "dentist0.test", "lawyer0.test"], 6)
    assert sorted(site.matched for site in found) == sorted([f"{trade}0.test" for trade in TRADES] * 2)
    assert all(site.input[:5] == site.matched[:5] and site.shared for site in found)
    assert [site.score for site in found] == sorted((site.score for site in found), reverse=True)


def test_a_site_is_shown_once_however_it_was_spelled(similar):
    found = [site.input for site in similar.search(["bakery0.test"], 100)]
    assert sorted(found) == sorted(record.input for record in RECORDS[1:30])


@pytest.mark.parametrize("spelling", ["bakery2.test", "http://WWW.bakery2.test/contact", "old-name.test"])
def test_an_exclusion_holds_for_all_of_a_sites_names(similar, spelling):
    found = {site.input for site in similar.search(["bakery0.test"], 100, excluded=[spelling])}
    assert len(found) == 28
    assert not found & {"bakery2.test", "old-name.test"}


def test_an_exclusion_holds_for_a_domain_that_forwards_to_an_inner_page(tmp_path):
    bought = replace(RECORDS[1], url="https://www.bigbakers.test/brands/crumbs")
    similar = Similar(write(tmp_path / "tags.jsonl", [RECORDS[0], bought]), SiteEmbedder("cpu"))
    assert similar.search(["bakery0.test"], 5)
    assert not similar.search(["bakery0.test"], 5, excluded=["bigbakers.test"])


def test_sites_in_one_argument_and_a_word_with_a_dot(similar):
    assert {site.matched for site in similar.search(["bakery0.test,lawyer0.test"], 2)} == {
        "bakery0.test",
        "lawyer0.test",
    }
    assert similar.search(["node.js", "developers"], 1)[0].matched == "node.js developers"


def test_a_column_is_named_for_the_list_that_needs_it(crawl, tmp_path):
    (tmp_path / "won.txt").write_text("bakery0.test\n")
    (tmp_path / "crm.csv").write_text("Own,Parent\n" + "".join(f"bakery{n}.test,group.test\n" for n in range(9)))
    lists = ["--examples", "won.txt", "--except", "crm.csv", "--column", "Own"]
    [lead] = json_lines(run_sitetags("similar", crawl, *lists, "--top", 1, cwd=tmp_path).stdout)
    assert lead["input"] == "bakery9.test"


def test_lists_in_and_a_workbook_out(crawl, similar, tmp_path):
    (tmp_path / "won.csv").write_text("Company,Website\nA,www.bakery0.test\nB,dentist0.test\nC,gone.test\nD,new.test\n")
    (tmp_path / "crm.txt").write_text("".join(f"bakery{number}.test\n" for number in range(9)))
    lists = ["--examples", "won.csv", "--except", "crm.txt"]
    done = run_sitetags("similar", crawl, *lists, "--top", 2, "-o", "leads.xlsx", cwd=tmp_path)
    header, *rows = load_workbook(tmp_path / "leads.xlsx").active.values
    leads = {row[header.index("matched")]: row[0] for row in rows}
    assert (leads["bakery0.test"], leads["dentist0.test"][:7]) == ("bakery9.test", "dentist")
    assert "gone.test, new.test" in done.stderr
    assert len(json_lines(run_sitetags("similar", crawl, "--top", 3, "lawyer0.test").stdout)) == 3
    with pytest.raises(SitetagsError, match="none of the examples"):
        similar.search([], 10, ["gone.test"])


def test_auto_finds_and_names_the_segments(crawl, similar):
    exported = run_sitetags("export", crawl, "--categories", "auto").stdout.removeprefix("\ufeff")
    rows = list(csv.DictReader(exported.splitlines()))
    for trade, phrases in TRADES.items():
        [name] = {row["categories"] for row in rows if row["input"].startswith(trade)}
        assert set(name.split(", ")) < set(phrases)
    assert name in run_sitetags("report", crawl, "--categories", "auto:3").stdout


def test_segments_do_not_depend_on_the_files_order(crawl, similar, tmp_path):
    shuffled = write(tmp_path / "tags.jsonl", random.Random(0).sample(RECORDS, len(RECORDS)))
    one, other = (list(categoriser_for("auto:5", str(path))(RECORDS)) for path in (crawl, shuffled))
    assert [record.categories for record in one] == [record.categories for record in other]
    assert len({record.categories[0].name for record in one[:-1]}) == 5
    assert one[-1].categories is None


@pytest.mark.parametrize(
    ("choice", "message"), [("auto:1", "2 to 200"), ("auto:x", "2 to 200"), ("auto:31", "too few")]
)
def test_a_wrong_number_of_segments(crawl, similar, choice, message):
    with pytest.raises(SitetagsError, match=message):
        categoriser_for(choice, str(crawl))


@pytest.mark.parametrize("count", [1, 2, 12])
def test_sites_that_are_all_alike_are_one_segment(tmp_path, count):
    records = [site(f"twin{number}.test", TRADES["bakery"]) for number in range(count)]
    found = categoriser_for("auto", str(write(tmp_path / "tags.jsonl", records)))(records)
    [(name, score)] = {(own.name, own.score) for record in found for own in record.categories}
    assert score == 1 and set(name.split(", ")) < set(TRADES["bakery"])


def test_a_name_speaks_for_a_whole_mixed_segment(tmp_path):
    kinds = [TRADES["dentist"], TRADES["lawyer"], ["bicycle repair"], ["mountain bikes"], ["bike hire"], ["e-bikes"]]
    records = [site(f"site{number}.test", phrases) for number, phrases in enumerate(kinds)]
    found = [own.categories[0] for own in categoriser_for("auto:2", str(write(tmp_path / "t.jsonl", records)))(records)]
    assert found[0].name == found[1].name and found[0].score < 0.9
    assert all(set(found[0].name.split(", ")) & set(phrases) for phrases in kinds[:2])


def test_sites_without_keyphrases_have_numbered_segments(tmp_path):
    titles = ["Fresh bread and cakes daily", "Your family law attorneys"]
    records = [replace(site(f"site{number}.test", [title]), keyphrases=[]) for number, title in enumerate(titles)]
    found = categoriser_for("auto", str(write(tmp_path / "tags.jsonl", records)))(records)
    assert {record.categories[0].name for record in found} == {"Segment 1", "Segment 2"}


@pytest.mark.parametrize("step", [1, -1])
def test_of_several_crawls_in_one_file_the_last_word_on_a_site_counts(tmp_path, step):
    january = [replace(record, fetched_at=JANUARY) for record in RECORDS[:4]]
    february = [
        Record(input="bakery1.test", status="parked", fetched_at=FEBRUARY),
        Record(input="bakery2.test", status="timeout", fetched_at=FEBRUARY),
        replace(site("bakery3.test", TRADES["dentist"]), fetched_at=FEBRUARY),
    ]
    similar = Similar(write(tmp_path / "tags.jsonl", (january + february)[::step]), SiteEmbedder("cpu"))
    found = [(own.input, own.keyphrases[0]) for own in similar.search(["bakery0.test"], 5)]
    assert found == [("bakery2.test", "sourdough bread"), ("bakery3.test", "teeth whitening")]
    assert similar.search(["bakery3.test"], 1)[0].shared == []
    with pytest.raises(SitetagsError, match="its status is parked"):
        similar.search(["bakery1.test"], 5)


def test_a_site_is_left_out_when_an_example_or_exclusion_forwards_to_an_inner_page_of_it(tmp_path):
    forwarding = replace(RECORDS[1], input="old.test", url="https://bakery1.test/welcome")
    similar = Similar(write(tmp_path / "tags.jsonl", [*RECORDS[:3], forwarding]), SiteEmbedder("cpu"))
    assert {own.input for own in similar.search(["old.test"], 5)} == {"bakery0.test", "bakery2.test"}
    assert [own.input for own in similar.search(["bakery0.test"], 5, excluded=["old.test"])] == ["bakery2.test"]


def test_every_site_in_a_cell_is_excluded_and_a_list_without_sites_is_refused(similar, crawl, tmp_path):
    assert len(similar.search(["bakery0.test"], 100, excluded=["lawyer1.test, lawyer2.test"])) == 27
    (names := tmp_path / "names.txt").write_text("Acme Tools\nHarrow Forge\n")
    assert "names no site" in run_sitetags("similar", crawl, "bakery0.test", "--except", names, code=1).stderr


def test_leads_are_replaced_unless_they_have_gained_a_column(crawl, tmp_path):
    for _ in range(2):
        run_sitetags("similar", crawl, "bakery0.test", "-o", leads := tmp_path / "leads.csv")
    leads.write_bytes(leads.read_bytes().replace(b"\r\n", b",Notes\r\n", 1))
    assert "untouched" in run_sitetags("similar", crawl, "bakery0.test", "-o", leads, code=1).stderr
