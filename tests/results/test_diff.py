import csv
import gzip
import random

import pytest

from extraction.errors import SitetagsError
from extraction.record import STATUSES
from sitetags.results import diff
from sitetags.results.diff import Diff
from tests.command import json_lines, run_sitetags
from tests.store.records import FEBRUARY, JANUARY, record, write_records

# Each topic in two wordings that share no word.
TOPICS = [
    ("family dentist, teeth whitening, implants", "oral exams, healthy smiles, dental care"),
    ("bookkeeping, payroll, VAT returns", "chartered accountants, tax filing, financial statements"),
    ("online casino, slots, roulette", "poker, jackpots, real money gambling"),
    ("грузоперевозки, доставка грузов, складские услуги", "транспортная компания, логистика, фуры"),
    ("pain au levain, boulangerie, viennoiseries", "craft bakery, sourdough bread, pastries"),
    ("数控机床, 数控车床, 加工中心, 铣床, 金属切削", "CNC machine tools, lathes, milling machines, metal cutting"),
]


def site(status="ok", topic=None, input="a.test", url="https://a.test/", **fields):
    return record(input, status, topic and dict.fromkeys(topic.split(", "), 0.5), url=url, **fields)


def changes(old, new):
    return [tuple(change) for change in Diff(old, new)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (site(), site("dns_error", "iron gates", tagged_at=JANUARY), ("died", "ok", "dns_error")),
        (site(), site("http_error", http_status=404), ("died", "ok", "http_error 404")),
        (site(), site("placeholder"), ("died", "ok", "placeholder")),
        (site("timeout", url=None), site(), ("revived", "timeout", "ok")),
        (site("parked"), site(), ("revived", "parked", "ok")),
        (site(), site("parked", url="https://sale.test/"), ("parked", "ok", "parked")),
        (site("dns_error"), site("parked"), ("parked", "dns_error", "parked")),
        (site(), site(url="https://b.test/a"), ("moved", "https://a.test/", "https://b.test/a")),
        (site(), site(url="http://shop.a.test/de/"), None),
        (site(), site(input="HTTPS://www.A.test/"), None),
        (site(), site("blocked", url="https://check.test/"), None),
        (site("blocked", url="https://check.test/"), site(), None),
        (site("blocked"), site(url="https://b.test/"), ("moved", "https://a.test/", "https://b.test/")),
        (site(), site("http_error", http_status=403), None),
        (site(), site("robots_denied"), None),
        (site(), site("failed"), None),
        (site(), site("needs_browser", "loading"), None),
        (site("timeout"), site("dns_error"), None),
    ],
)
def test_each_kind_of_change(old, new, expected):
    assert changes([old], [new]) == ([("a.test", *expected)] if expected else [])


def test_of_several_crawls_in_one_file_the_newest_record_counts():
    months = [site(), site("parked", at=FEBRUARY)]
    for both in (months, months[::-1]):
        assert changes(both, both) == []
        assert changes([site()], both) == [("a.test", "parked", "ok", "parked")]
        assert changes(both, []) == [("a.test", "removed", "parked", None)]


def test_order_does_not_matter_and_each_input_changes_at_most_once():
    chance = random.Random(1)
    old, new = ([site(chance.choice(STATUSES), input=f"{n}.test") for n in range(at, at + 300)] for at in (0, 40))
    assert changes(old, old[::-1]) == []
    found = changes(old, new)
    assert sorted(found) == sorted(changes(chance.sample(old, 300), chance.sample(new, 300)))
    assert len({change[0] for change in found}) == len(found)
    assert [sum(change[1] == kind for change in found) for kind in ("added", "removed")] == [40, 40]


def crawls():
    """Each site is reworded, and each of a second set takes up another topic, some under their old name."""
    old, new = [], []
    for number, (topic, reworded) in enumerate(TOPICS):
        for input, later in (f"same{number}.test", reworded), (f"other{number}.test", TOPICS[number - 2][1]):
            old.append(site(topic=topic, input=input, title="Harrow"))
            new.append(site(topic=later, input=input, title="Harrow" if number < 3 else "Vale"))
    return old, new


def test_other_words_or_another_language_are_no_other_topic():
    assert [change[:2] for change in changes(*crawls())] == [(f"other{n}.test", "topic") for n in range(len(TOPICS))]


@pytest.mark.parametrize("lack", ["time", "model"])
def test_words_alone_judge_where_the_model_cannot_and_it_is_told(monkeypatch, lack):
    def offline(_):
        raise SitetagsError

    monkeypatch.setattr(diff, *{"time": ("MOST_SECOND_LOOKS", 0), "model": ("likeness", offline)}[lack])
    old = [site(topic="forged iron gates, railings", input=name) for name in ("a.test", "b.test")]
    new = [site(topic="iron gate makers, railing", input="a.test"), site(topic="online casino", input="b.test")]
    found = Diff(old, new)
    assert list(found) == [("b.test", "topic", "forged iron gates; railings", "online casino")]
    assert "words alone" in found.note


def test_the_command(tmp_path):
    old = write_records(tmp_path / "old.jsonl", [site(), site(input="=gone.test")])
    new, output = tmp_path / "new.jsonl.gz", tmp_path / "changes.csv"
    new.write_bytes(gzip.compress(site("timeout").to_line() + site(input="new.test").to_line()))
    done = run_sitetags("diff", old, new)
    assert json_lines(done.stdout)[0] == {"input": "a.test", "change": "died", "old": "ok", "new": "timeout"}
    assert done.stderr == "Changes: 1 died, 1 added, 1 removed.\n"
    for _ in range(2):
        run_sitetags("diff", old, new, "-o", output)
    rows = list(csv.reader(output.read_text("utf-8-sig").splitlines()))
    assert rows[2:] == [["new.test", "added", "", "ok"], ["'=gone.test", "removed", "ok", ""]]
    assert "is not a sitetags record" in run_sitetags("diff", old, output, code=1).stderr
    assert "also the input" in run_sitetags("diff", old, new, "-o", old, code=1).stderr
