import csv
import random
from collections import Counter

import pytest

from extraction.record import STATUSES, Category, Keyphrase, Record
from extraction.tables.writing import TableOutput
from sitetags.results import report
from sitetags.results.report.rows import REASONS
from tests.command import run_sitetags
from tests.results.browser import browser

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- $data $script"
FORMULAS = ["=1+1", " @SUM(A1)", "a;=1+1", "a\t-2+3", 'a;"=1"', "b\n+cmd", "＝1", "\t=1", 'say "hi", twice', "\x00=1"]


def site(input, phrases, category=None, **fields):
    keyphrases = [Keyphrase(text, 0.5, text.istitle() and text.lower() in input, ["body"]) for text in phrases]
    categories = [Category(category, 0.5)] if category else []
    fields = {"domain": input, "url": f"https://{input}/", "language": "en", "categories": categories} | fields
    return Record(input=input, keyphrases=keyphrases, **fields)


RECORDS = [
    site("forge.test", ["Iron Gates", "railings", "Forge"], "Metalwork", name="Harrow & Sons", title="Joe’s AI repair"),
    site("smithy.test", ["iron gates", "e-commerce", "C++"], "Metalwork", url="https://www.new.test/en", offsite=True),
    site(
        "cafe.test", ["crème brûlée", "iron gates", "Złoto"], "Food", language="fr", title="Gates of iron, in the air"
    ),
    site(MARKUP, [MARKUP, "__proto__"], MARKUP, url="javascript:alert(1)", language=MARKUP, name=MARKUP),
    site("social.test/tea", ["東京の緑茶", "water pumps"], language="ja", categories=[Category("Tea", 1, "3119")]),
    site(
        "social.test/gone",
        ["ecommerce", "car box", "news bakeries"],
        status="timeout",
        tagged_at="2026-05-01T00:00:00Z",
        categories=None,
    ),
    site("dead.test", [], status="dns_error", detail="No such name.", url=None, language=None, categories=None),
    site("wall.test", [], status="blocked", language=None),
    *(site(f"filler{n}.test", ["x" * 300, "padding"], language="de") for n in range(60)),
]


@pytest.fixture(scope="module")
def chromium():
    with browser() as started:
        yield started


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "tags.jsonl").write_bytes(b"".join(record.to_line() for record in RECORDS))
    run_sitetags("report", "tags.jsonl", "-o", "report.html", cwd=folder)
    return folder / "report.html"


@pytest.fixture
def visit(chromium):
    """Opens a report, which must then neither fetch anything nor log an error."""
    faults, pages = [], []

    def visit(path, **device):
        page = chromium.new_page(**device)
        pages.append(page)
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


def names(page):
    return page.locator("tbody .site").all_text_contents()


def bars(page, chart):
    return page.locator(f"#{chart} button").all_text_contents()


def is_focus_seen(page):
    box = page.locator(":focus").bounding_box()
    return 0 <= box["y"] < page.viewport_size["height"] - box["height"]


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_status_has_plain_words():
    assert set(REASONS) >= set(STATUSES)


def test_the_counts_add_up_and_each_is_a_filter(visit, written):
    page = visit(written)
    assert bars(page, "outcome") == ["66 tagged", "2 not tagged"]
    assert bars(page, "reason") == ["Domain not found 1", "Blocks crawlers 1"]
    assert bars(page, "category")[-2:] == ["No category fits 60", "Not assessed 3"]
    assert bars(page, "language")[:3] == ["German 60", "English 3", "French 1"]
    assert bars(page, "phrase")[2] == "iron gates 3"
    for bar in page.locator("#outcome button, .bar").all():
        count = bar.text_content().split()[0 if bar.get_attribute("data-facet") == "outcome" else -1]
        bar.click()
        assert page.text_content("#count") == f"{count} of 68 sites"
        page.click("#clear")


def test_a_row_shows_the_name_the_redirect_and_the_age_of_kept_tags(visit, written):
    rows = visit(written).locator("tbody tr").all_text_contents()
    assert "Harrow & Sons" in rows[0] and "→" not in rows[0] and "→ www.new.test" in rows[1]
    assert "Tags from 2026-05-01. Now: Took too long." in rows[5]


def test_charts_follow_the_filters_which_live_in_the_address(visit, written):
    page = visit(written)
    page.click("tbody .chip:has-text('Iron Gates')")
    assert bars(page, "category") == ["Metalwork 2", "Food 1"]
    page.click("#category .bar:has-text('Metalwork')")
    page.locator("#search").press_sequentially("sons")
    page.reload()
    assert (names(page), page.input_value("#search")) == (["forge.test"], "sons")
    page.go_back()
    assert (names(page), page.input_value("#search")) == (["forge.test", "smithy.test"], "")
    page.go_back()
    assert names(page) == ["forge.test", "smithy.test", "cafe.test"]
    page.fill("#search", "padding")
    assert page.is_visible("#nothing")
    page.click("#clear")
    assert (page.text_content("#count"), page.is_visible("#nothing")) == ("68 sites", False)


def test_search(visit, written):
    page = visit(written)
    expected = {
        "AI": "forge",
        "rail": "",
        "rail*": "forge",
        "pump": "social",
        "repairs": "forge",
        "cars boxes bakery": "social",
        "news": "social",
        "new bakery": "",
        "BRULEE cafe": "cafe",
        "zloto": "cafe",
        "joe's": "forge",
        "joes": "forge",
        "French": "cafe",
        '"gates of iron"': "cafe",
        "“gates iron”": "",
        '"gates railings"': "",
        "iron-gates": "forge smithy cafe",
        "e-commerce": "smithy social",
        "ecommerce": "smithy social",
        "c++": "smithy",
        "緑茶": "social",
        "3119": "social",
        "not found": "dead",
        "https": "",
        "forge.test": "forge",
        "HTTPS://WWW.forge.test/about?from=mail#top": "forge",
        "http://new.test": "smithy",
        "https://social.test/tea/": "social",
        "https://[": "",
        "( forge \\": "forge",
    }
    found = {}
    for query in expected:
        page.fill("#search", query)
        found[query] = " ".join(name.partition(".")[0] for name in names(page))
    assert found == expected


def test_the_download_has_all_matching_rows(visit, written):
    page = visit(written)
    page.click("#language .bar:has-text('German')")
    rows = downloaded(page)
    assert (len(names(page)), [row["input"] for row in rows]) == (50, [f"filler{n}.test" for n in range(60)])
    assert (rows[0]["keyphrases"], rows[0]["category"]) == ("x" * 300 + "; padding", "No category fits")


def test_the_download_guards_formulas_as_an_export_does(visit, tmp_path):
    records = [site("acme.test", ["anvils", text], title=text) for text in FORMULAS]
    (tmp_path / "report.html").write_bytes(report.render(records, "tags.jsonl"))
    export = TableOutput(str(tmp_path / "export.csv"), "an export", "")
    export.write(["title", "keyphrases"], ([text, ["anvils", text]] for text in FORMULAS))
    with export.path.open(encoding="utf-8-sig", newline="") as file:
        expected = list(csv.reader(file))[1:]
    assert [[row["title"], row["keyphrases"]] for row in downloaded(visit(tmp_path / "report.html"))] == expected
    assert expected[0] == ["'=1+1", "anvils; '=1+1"]


def test_strangers_text_stays_text(visit, written):
    page = visit(written)
    assert (names(page)[3], page.locator("img").count()) == (MARKUP, 0)
    assert page.title() == "tags.jsonl: sitetags report"
    links = page.eval_on_selector_all("tbody a", "links => links.map(link => link.protocol)")
    assert links == ["https:"] * 49
    page.click("tbody .chip:has-text('__proto__')")
    assert names(page) == [MARKUP]


@pytest.mark.parametrize(
    "target", ["tbody .chip:has-text('railings')", "#phrase .bar >> nth=2", "tbody .chip >> nth=-2"]
)
def test_a_double_click_is_one_filter_and_the_focus_stays_in_sight(visit, written, target):
    page = visit(written)
    page.dblclick(target)
    assert page.locator("#filters .chip").count() == 1 and is_focus_seen(page)


def test_by_keyboard(visit, written):
    page = visit(written)
    for _ in range(11):
        page.keyboard.press("Tab")
    assert page.get_attribute(":focus", "id") == "more"
    for key in ("Enter", *["ArrowDown"] * 16, "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    assert len(names(page)) == 68
    page.keyboard.press("Space")
    assert names(page) == ["dead.test"]
    assert page.get_attribute(":focus", "aria-pressed") == "true" and is_focus_seen(page)


def test_on_a_phone_in_the_dark(visit, written):
    page = visit(written, viewport={"width": 320, "height": 568}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 28)"
    assert page.locator("#search").bounding_box()["y"] < 100
    page.click("summary")
    page.click("#reason .bar")
    assert 0 < page.locator("tbody tr").first.bounding_box()["y"] < 400 and is_focus_seen(page)


def test_past_the_limit_the_charts_count_everything(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_ROWS", 3)
    (tmp_path / "report.html").write_bytes(report.render(RECORDS, "tags.jsonl"))
    page = visit(tmp_path / "report.html")
    assert (bars(page, "outcome")[0], len(names(page))) == ("66 tagged", 3)
    assert "leave out the other 65" in page.inner_text("#left-out")


def test_no_records(visit, tmp_path):
    (tmp_path / "report.html").write_text(run_sitetags("report", "-", input="").stdout)
    assert visit(tmp_path / "report.html").text_content("#count") == "0 sites"


def test_forgetting_rare_phrases_keeps_the_commonest_counts(monkeypatch):
    monkeypatch.setattr(report, "_COUNTED_PHRASES", 500)
    chance = random.Random(0)
    records = [site(f"{n}.test", [f"rare {n}", f"common {chance.randrange(5)}"]) for n in range(3000)]
    counts = Counter(record.keyphrases[1].text for record in records)
    assert dict(report._summary(records, "")["charts"]["phrase"][:5]) == counts


def test_it_writes_over_only_a_report(written):
    (own := written.parent / "own.html").write_text("<!doctype html>Mine")
    assert "not a report" in run_sitetags("report", "tags.jsonl", "-o", own, cwd=written.parent, code=1).stderr
    assert own.read_text() == "<!doctype html>Mine"
    run_sitetags("report", "tags.jsonl", "-o", "report.html", cwd=written.parent)
