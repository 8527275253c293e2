import random
from collections import Counter

import pytest

from extraction.record import Category, Keyphrase, Record
from sitetags.results import report
from tests.command import run_sitetags
from tests.results.browser import browser

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- $data $script"


def site(name, phrases, category=None, **fields):
    keyphrases = [Keyphrase(text, 0.5, text.istitle() and text.lower() in name, ["body"]) for text in phrases]
    fields = {"url": f"https://{name}/", "language": "en", "title": name} | fields
    return Record(input=name, keyphrases=keyphrases, categories=[Category(category, 0.5)] if category else [], **fields)


RECORDS = [
    site("forge.test", ["Iron Gates", "railings", "Forge"], "Metalwork"),
    site("smithy.test", ["iron gates", "horseshoes"], "Metalwork"),
    site("cafe.test", ["crème brûlée", "iron gates"], "Food", language="fr"),
    site(MARKUP, [MARKUP, "__proto__"], MARKUP, url="javascript:alert(1)", language=MARKUP),
    site("dead.test", [], status="dns_error", detail="No such name.", url=None, language=None),
    *(site(f"filler{n}.test", ["x" * 300], language="de") for n in range(60)),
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
    return page.locator("tbody .name").all_text_contents()


def bars(page, chart):
    return page.locator(f"#{chart} .bar").all_text_contents()


def test_charts_filters_and_search(visit, written):
    page = visit(written)
    assert bars(page, "status") == ["ok 64", "dns_error 1"]
    assert bars(page, "language")[:3] == ["German 60", "English 2", "French 1"]
    assert bars(page, "phrase")[1] == "iron gates 3"
    assert len(names(page)) == 50
    page.click("#more")
    assert len(names(page)) == 65
    page.click("tbody .chip:has-text('Iron Gates')")
    assert names(page) == ["forge.test", "smithy.test", "cafe.test"]
    page.click("#category .bar:has-text('Metalwork')")
    assert (names(page), page.text_content("#count")) == (["forge.test", "smithy.test"], "2 of 65 sites")
    page.click("#filters .chip:has-text('Metalwork')")
    page.fill("#search", "BRULEE cafe")
    assert names(page) == ["cafe.test"]


def test_strangers_text_stays_text(visit, written):
    page = visit(written)
    assert (names(page)[3], page.locator("img").count()) == (MARKUP, 0)
    assert page.title() == "tags.jsonl: sitetags report"
    links = page.eval_on_selector_all("tbody a", "links => links.map(link => link.protocol)")
    assert links == ["https:"] * 49
    page.click("tbody .chip:has-text('__proto__')")
    assert names(page) == [MARKUP]


def test_by_keyboard(visit, written):
    page = visit(written)
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert names(page) == ["dead.test"]
    assert page.get_attribute(":focus", "aria-pressed") == "true"
    page.focus("tbody .chip")
    page.keyboard.press("Space")
    assert len(names(page)) == 50
    assert page.get_attribute(":focus", "id") == "count"


def test_on_a_phone_in_the_dark(visit, written):
    page = visit(written, viewport={"width": 320, "height": 640}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 28)"
    page.click("#status .bar")
    assert 0 < page.locator("tbody tr").first.bounding_box()["y"] < 500


def test_past_the_limit_the_charts_count_everything(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_ROWS", 3)
    (tmp_path / "report.html").write_bytes(report.render(RECORDS, "tags.jsonl"))
    page = visit(tmp_path / "report.html")
    assert (bars(page, "status")[0], len(names(page))) == ("ok 64", 3)
    assert "leave out the other 62" in page.inner_text("#left-out")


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
    before = (written.parent / "tags.jsonl").read_bytes()
    assert "not a report" in run_sitetags("report", "tags.jsonl", "-o", "tags.jsonl", cwd=written.parent, code=1).stderr
    assert (written.parent / "tags.jsonl").read_bytes() == before
    run_sitetags("report", "tags.jsonl", "-o", "report.html", cwd=written.parent)
