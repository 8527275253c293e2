"""The ways to start a crawl, and what it shows."""

import fcntl
import gzip
import json
import os
import pty
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from loopback import Web
from tests.command import json_lines, run_sitetags
from tests.crawl.helpers import (
    arguments,
    by_input,
    crawl,
    descendants,
    lines_in,
    page,
    paths,
    slow,
    start_crawl,
    wait_until,
)

CHECKOUT = Path(__file__).parents[2]
PAGES = {"gates.test": page(), "tables.test": page("oak tables, pine shelves and garden benches")}


@pytest.fixture
def web():
    with Web() as web:
        for name, html in PAGES.items():
            web.add(name, html)
        yield web


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "list.csv").write_text("rank,domain\n1,gates.test\n2,tables.test\n3,dead.test\n")
    return tmp_path / "list.csv"


def scrapy_crawl(web, *more, **settings):
    flags = [f"--set=SITETAGS_{name.upper()}={value}" for name, value in (web.settings | settings).items()]
    command = [sys.executable, "-m", "scrapy", "crawl", "homepages", *flags, *map(str, more)]
    return subprocess.run(command, env=web.env, cwd=CHECKOUT, capture_output=True, text=True, timeout=120)


def test_default_options_give_the_same_tags_as_tag(web, listed):
    crawled = by_input(run_sitetags("crawl", listed, *web.flags, env=web.env).stdout)
    lines = "".join(json.dumps({"url": f"https://{name}/", "html": html}) + "\n" for name, html in PAGES.items())
    for name, tagged in zip(PAGES, json_lines(run_sitetags("tag", "-", input=lines).stdout), strict=True):
        assert tagged["keyphrases"] and all(crawled[name][key] == tagged[key] for key in ("keyphrases", "tagger"))


def test_scrapy_crawl_takes_the_options_as_settings_and_feeds_work(web, listed, tmp_path):
    output, feed = tmp_path / "tags.jsonl", tmp_path / "feed.jsonl"
    done = scrapy_crawl(web, "-a", f"domains={listed}", "-O", feed, method="fast", top=2, output=output)
    assert (done.returncode, len(done.stderr.splitlines())) == (0, 2), done.stderr
    assert by_input(output) == by_input(feed) and len(by_input(output)["tables.test"]["keyphrases"]) == 2
    assert set(by_input(output)) == {*PAGES, "dead.test"}


@pytest.mark.parametrize("more", [[], ["-a", "domains=missing.txt"], ["-s", "SITETAGS_TIMEOUT=soon"]])
def test_scrapy_crawl_tells_of_bad_input_in_one_sentence(web, more):
    done = scrapy_crawl(web, *more)
    assert done.returncode == 1 and done.stderr.startswith("sitetags: ") and len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    "flags",
    [
        ["--method", "magic"],
        ["--timeout", "0"],
        ["--allow-network", "office"],
        ["--dns", "127.0.0.1:port"],
        ["--proxy", "socks5://me:secret@127.0.0.1"],
        ["--user-agent", "Bot\r\nX-Injected: 1"],
        ["--chromium", "/nonexistent/chromium"],
    ],
)
def test_a_bad_option_is_one_sentence_before_any_crawling(web, flags):
    done = crawl(web, PAGES, *flags, code=1)
    assert done.stderr.startswith(f"sitetags: {flags[0]} ") and len(done.stderr.splitlines()) == 1
    assert "secret" not in done.stderr and not web.dns.asked


def test_verbose_shows_each_request(web):
    done = crawl(web, PAGES, "--verbose")
    assert "Crawled (200) <GET https://gates.test/>" in done.stderr and done.records["gates.test"]["status"] == "ok"


def test_loopback_is_refused_unless_it_is_allowed(web):
    web.allowed.clear()
    records = crawl(web, ["gates.test", "127.0.0.1", "localhost"]).records
    assert {record["status"] for record in records.values()} == {"address_refused"} and not web.hits


def test_the_sites_before_the_damage_in_a_list_get_their_records(web, tmp_path):
    padding = "".join(f"# {os.urandom(40).hex()}\n" for _ in range(20_000))
    (tmp_path / "list.gz").write_bytes(gzip.compress(("gates.test\n" * 2000 + padding).encode())[:-100])
    done = run_sitetags(*arguments(web, tmp_path / "list.gz"), env=web.env, code=1)
    assert by_input(done.stdout)["gates.test"]["status"] == "ok" and "list.gz" in done.stderr.splitlines()[-1]


def test_no_port_is_opened_and_a_closed_pipe_is_quiet(web, listed):
    web.add("tables.test", slow(1))
    process = start_crawl(web, listed, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    wait_until(lambda: "/" in paths(web, "tables.test"))
    for each in [psutil.Process(process.pid), *descendants(process.pid)]:
        assert psutil.CONN_LISTEN not in [connection.status for connection in each.net_connections()]
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (141, b"")


def test_a_terminal_gets_a_bar_with_done_rate_time_left_and_failures(web, listed, tmp_path):
    web.add("tables.test", slow(1))
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    process = start_crawl(web, listed, "-o", tmp_path / "out", stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while data := terminal.read(1000):
            shown += data
    assert process.wait() == 0
    assert all(part in shown for part in (b"3/3 sites", b"/s, 00:00 left, 1 not ok", b"3 records in")), shown


def test_a_stalled_tagger_holds_the_fetches_back_and_none_times_out(web, tmp_path):
    names, output = [f"site{number}.shops.test" for number in range(600)], tmp_path / "tags.jsonl"
    for name in names:
        web.add(name, slow(0.05))
    (tmp_path / "list.txt").write_text("\n".join(names))
    flags = ["-o", output, "--workers", 1, "--timeout", 3, "--concurrency", 16, "--per-address", 16]
    with start_crawl(web, tmp_path / "list.txt", *flags) as process:
        wait_until(lambda: lines_in(output))
        (worker,) = descendants(process.pid, "extraction.runtime.worker")
        worker.suspend()
        time.sleep(4)
        waiting = len({hit.host for hit in web.hits}) - lines_in(output)
        worker.resume()
        assert process.wait(120) == 0
    assert 0 < waiting <= 150
    assert [record["status"] for record in json_lines(output)] == ["ok"] * len(names)


MY_PIPELINES = """
from scrapy.exceptions import DropItem

class Drop:
    def process_item(self, item):
        if item.record.input == "dead.test":
            raise DropItem("Not wanted.", log_level="DEBUG")
        return item

class NoTables:
    def process_item(self, item):
        assert len(item.parts["similarity"]) == len(item.vectors)
        item.candidates = [own for own in item.candidates if "table" not in own.text]
        return item

class Forgetful:
    def process_item(self, item):
        pass
"""


def test_a_pipeline_that_returns_nothing_is_named_as_the_cause(web, listed, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MY_PIPELINES)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    done = scrapy_crawl(web, "-a", f"domains={listed}", "-s", 'ITEM_PIPELINES={"mine.Forgetful": 250}')
    assert done.returncode and "must return the item" in done.stderr


def test_a_users_pipelines_stand_between_the_stages_and_read_change_or_drop_an_item(web, listed, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MY_PIPELINES)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    mine = 'ITEM_PIPELINES={"mine.Drop": 50, "mine.NoTables": 250}'
    done = scrapy_crawl(web, "-a", f"domains={listed}", "-s", mine, "-s", "SITETAGS_METHOD=transformer")
    records = by_input(done.stdout)
    assert done.returncode == 0 and set(records) == set(PAGES), done.stderr
    tags = " | ".join(tag["text"] for tag in records["tables.test"]["keyphrases"])
    assert "benches" in tags and "table" not in tags
