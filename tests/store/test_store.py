import gzip
import json
import random
import resource
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from crawler.run.progress import summary
from extraction.errors import SitetagsError
from extraction.files.keyset import KeySet
from extraction.record import STATUSES
from pipelines.store.records import read_records
from tests.store.records import FEBRUARY, JANUARY, MARCH, open_store, record, write_records

NOW = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "tags.jsonl"


def crawl(output, records, finished=True, **options):
    store = open_store(output, **options)
    wanted = [each for each in records if store.wants(each.input)]
    for each in wanted:
        store.write(each)
    store.close(finished=finished)
    return [each.input for each in wanted], store.tally


def test_a_file_cut_at_any_byte_continues_to_the_same_end(output):
    records = [record("a.test", title="Café"), record("b.test", "timeout")]
    whole = write_records(output, records).read_bytes()
    for size in [*range(12), *range(12, len(whole), 9), len(whole) - 1, whole.index(b"\xa9")]:
        output.write_bytes(whole[:size])
        assert list(read_records(output)) == records[: (whole[: size + 1] if size else b"").count(b"\n")]
        crawl(output, records)
        assert output.read_bytes() == whole


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.test", "not a file of sitetags records"),
        (b"a.test\nb.test\n", "not a file of sitetags records"),
        (b'{"input": "a.test", "label": 1}', "not a file of sitetags records"),
        (b"{}\n", "not a file of sitetags records"),
        (record("a.test").to_line() + b"notes\n" + b'{"inp', "Line 2 "),
        (record("a.test").to_line() + b'{"status":"ok","tagger":"a","fetched_at":17}\n', "Line 2 .*fetched_at"),
        (record("a.test", tagger="other-version").to_line() + b'{"inp', "other options"),
    ],
)
def test_someone_elses_file_is_refused_untouched(output, content, message):
    output.write_bytes(content)
    with pytest.raises(SitetagsError, match=message):
        open_store(output)
    assert output.read_bytes() == content
    assert list(output.parent.iterdir()) == [output]


def test_a_file_in_use_is_refused_under_any_name(output):
    link = output.with_name("link.jsonl")
    link.symlink_to(output)
    with open_store(output), pytest.raises(SitetagsError, match="in use by another run"):
        open_store(link)
    assert crawl(link, [record("a.test")])[0] == ["a.test"]


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with pytest.raises(SitetagsError, match="the command again"):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_whole_lines_and_loses_nothing(output):
    records = [record(f"{n}.test", "timeout") for n in range(5)]
    with disk_full_at(len(records[0].to_line()) * 2 + 10), open_store(output) as store:
        for each in records:
            store.write(each)
    assert output.read_bytes() == records[0].to_line() + records[1].to_line()
    crawl(output, records)
    with disk_full_at(1000):
        crawl(output, [record("0.test")], retry="timeout")
    assert list(read_records(output)) == records
    assert crawl(output, [record("0.test")], retry="timeout")[0] == []
    assert list(read_records(output)) == [*records[1:], record("0.test")]
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["new"]),
        ({"retry": "http_error, parked"}, ["gone", "busy", "parked", "new"]),
        ({"retry": "temporary"}, ["slow", "busy", "new"]),
        ({"retry": "outdated"}, ["parked", "new"]),
        ({"max_age": "30d"}, ["old", "new"]),
    ],
)
def test_retry_and_max_age_choose_what_is_done_again(output, options, expected):
    old = [
        record("old"),
        record("slow", "timeout", at=NOW),
        record("gone", "http_error", at=NOW, http_status=404),
        record("busy", "http_error", at=NOW, http_status=503),
        record("parked", "parked", at=NOW, tagger="choices-older"),
    ]
    write_records(output, old)
    fetched, tally = crawl(output, [record(each.input, at=NOW) for each in [*old, record("new")]], **options)
    assert fetched == expected
    assert list(read_records(output)) == [r for r in old if r.input not in expected] + [
        record(input, at=NOW) for input in expected if input == "new"
    ] + [record(input, at=NOW) for input in expected if input != "new"]
    assert (tally.fetched, tally.kept) == (len(expected), 6 - len(expected))
    assert tally.outdated == ("parked" not in expected)
    assert tally.oldest == (NOW if "old" in expected else JANUARY)


@pytest.mark.parametrize("status", STATUSES)
def test_a_refresh_tells_the_latest_attempt_and_keeps_the_tags_until_a_real_page_or_parking(output, status):
    write_records(output, [record("a.test", title="Forge", url="https://a.test/", http_status=200)])
    for at in FEBRUARY, MARCH:
        latest = record("a.test", status, {"bread": 0.5} if status in ("ok", "needs_browser") else {}, at, title="New")
        _, tally = crawl(output, [latest], max_age="1d")
        kept = record("a.test", status, {"iron gates": 0.9}, at, title="Forge", tagged_at=JANUARY)
        is_replaced = status in ("ok", "parked")
        assert list(read_records(output)) == [latest if is_replaced else kept]
        assert (tally.fetched, tally.kept, tally.failed_with_tags) == (1, 0, not is_replaced)
    crawl(output, [back := record("a.test", tags={"soup": 1}, at=NOW)], max_age="1d")
    assert list(read_records(output)) == [back] and b"tagged_at" not in output.read_bytes()


def test_a_page_that_needs_a_browser_replaces_the_tags_of_its_like(output):
    write_records(output, [record("a.test", "needs_browser", {"app": 0.5})])
    crawl(output, [latest := record("a.test", "needs_browser", {"shop": 0.5}, FEBRUARY)], max_age="1d")
    assert list(read_records(output)) == [latest]


def test_the_summary_counts_what_the_output_holds_when_a_refresh_fills_the_disk(output):
    write_records(output, [record(f"{n}.test", "timeout") for n in range(5)])
    with disk_full_at(1000), open_store(output, retry="timeout") as store:
        for n in range(5):
            store.write(record(f"{n}.test"))
    said = summary(store.tally, output, 1)
    assert said[0].startswith("5 records") and said[1:2] == ["  5 timeout"] and said[2].startswith("2 record(s)")


def test_an_interrupted_retry_continues_and_a_finished_one_starts_again(output):
    records = [record(name, "timeout") for name in "abc"]
    write_records(output, records)
    crawl(output, records[:1], finished=False, retry="timeout")
    assert crawl(output, records, retry="timeout")[0] == ["b", "c"]
    assert crawl(output, records, finished=False, retry="timeout")[0] == ["a", "b", "c"]
    assert crawl(output, records, max_age="1d")[0] == ["a", "b", "c"]
    assert list(read_records(output)) == records


REFRESH = """
import sys
from tests.store.records import open_store, record
with open_store(sys.argv[1], save_pages=sys.argv[1] + ".warc.gz", retry="timeout") as store:
    for n in range(1500):
        if store.wants(f"{n}.test"):
            store.write(record(f"{n}.test"))
            print(flush=True)
"""


def test_kills_at_random_moments_leave_one_record_for_each_input(output, pytestconfig):
    write_records(output, [record(f"{n}.test", "timeout") for n in range(0, 1500, 2)])
    chance = random.Random(4)
    for lines in [*(chance.randrange(1, 400) for _ in range(5)), 1501]:
        command = [sys.executable, "-c", REFRESH, output]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=pytestconfig.rootpath) as process:
            process.stdout.read(lines)
            process.kill()
        inputs = [each.input for each in read_records(output)]
        assert len(inputs) == len(set(inputs)) >= 750
    assert sorted(inputs) == sorted(f"{n}.test" for n in range(1500))
    assert {each.status for each in read_records(output)} == {"ok"}


def test_standard_output_gets_each_record_at_once(capfd):
    with open_store("-") as store:
        store.write(record("a.test"))
        assert json.loads(capfd.readouterr().out)["input"] == "a.test"
    with pytest.raises(SitetagsError, match="name their file with -o"):
        open_store("-", retry="timeout")


def test_records_are_read_after_compression_and_a_windows_editor(output):
    output.write_bytes(gzip.compress(b"\xef\xbb\xbf" + record("a.test").to_line().replace(b"\n", b"\r\n\r\n")))
    assert list(read_records(output)) == [record("a.test")]


def test_a_key_set_is_exact_and_small():
    keys = KeySet()
    tracemalloc.start()
    assert all(keys.add(f"{n}.test") for n in range(100_000))
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert used < 12 * 100_000
    assert [n for n in range(99_000, 120_000) if f"{n}.test" in keys] == list(range(99_000, 100_000))


def test_a_side_file_is_private_like_its_output_and_never_replaces_someone_elses(output):
    write_records(output, [record("a.test", "timeout")]).chmod(0o600)
    crawl(output, [record("a.test")], finished=False, retry="timeout")
    side = output.with_suffix(".jsonl.redo")
    assert side.stat().st_mode == output.stat().st_mode == 0o100600
    output.unlink()
    side.write_text("to redo: everything")
    with pytest.raises(SitetagsError, match="untouched"):
        open_store(output)
    assert side.read_text() == "to redo: everything"
