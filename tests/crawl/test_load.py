"""Our own load must never make a live site look dead."""

import asyncio
import gc
import time
import tracemalloc
from collections import Counter
from contextlib import aclosing, closing

import pytest
from scrapy import Request

from crawler.fetch.connection import Connection, Curl, Hop
from crawler.fetch.limits import Address, Limits
from crawler.fetch.pace import Pace
from crawler.fetch.robots import allows
from crawler.fetch.tls import Trust
from crawler.options import CrawlOptions
from loopback import RateLimit, Site, Web, redirect, reply
from tests.crawl.helpers import by_input, crawl, lines_in, page, raw, slow, start_crawl, wait_until

SHARED, SILENT = "127.0.0.2", "127.0.0.3"
LIVE = [f"127.0.1.{number}" for number in range(1, 21)]
CLOSED = [f"127.0.2.{number}" for number in range(1, 41)]


@pytest.fixture
def web():
    with Web([SHARED, *LIVE], CLOSED, [SILENT]) as web:
        yield web


def add(web, zone, count, pages, addresses):
    names = [f"site{number}.{zone}.test" for number in range(count)]
    for number, name in enumerate(names):
        web.add(name, Site(pages, address=addresses[number % len(addresses)]))
    return names


def statuses(records):
    return Counter(record["status"] for record in records.values())


@pytest.mark.parametrize("refusal", [None, reply("Busy", 503), raw(b"")], ids=["429", "503", "dropped"])
def test_every_site_on_a_rate_limited_address_is_tagged(web, refusal, count=70):
    limit = RateLimit(20)
    names = add(web, "shops", count, {"*": limit.guard(reply(page()), refusal)}, [SHARED])
    assert statuses(crawl(web, names, "--timeout", 4).records) == {"ok": count}
    assert 0 < limit.refused < count


def test_the_pace_drops_to_what_passed_and_rises_again(monkeypatch):
    clock = [1000.0]
    monkeypatch.setattr("crawler.fetch.pace.monotonic", lambda: clock[0])
    pace = Pace()

    def turns_in_a_second():
        turns = 0
        for _ in range(1000):
            clock[0] += 0.001
            turns += pace.go_now()
        return turns

    for number in range(200):
        pace.passed(failed_at=999 if number >= 190 else None)
    rates = [turns_in_a_second() for _ in range(25)]
    assert 75 < rates[0] < 85 and 150 < rates[10] < 200 and rates[-1] == 1000


def test_retry_after_is_honoured_and_charged_to_no_site(web):
    asked = []

    async def handle(request):
        asked.append(time.monotonic())
        return await (reply("Later", 429, retry_after="5") if asked[-1] < asked[0] + 5 else reply(page()))(request)

    names = add(web, "shops", 30, {"*": handle}, [SHARED])
    assert statuses(crawl(web, names, "--timeout", 3).records) == {"ok": 30}
    assert sum(moment < asked[0] + 5 for moment in asked) <= 8  # Those that were on their way.


def test_an_address_that_refuses_everyone_is_left_alone_in_the_end():
    address = Address(SHARED, CrawlOptions(), 0)
    for _ in range(64):
        address.note(is_lost=True, was_reached=False)
    assert [address.patience() for _ in range(3)] == [None, 0, 0]  # One site still tries.
    address.note(is_lost=False, was_reached=True)
    assert address.patience() is None


def test_sites_that_always_refuse_get_their_records_and_cost_their_neighbours_nothing(web):
    names = add(web, "shops", 40, page(), [SHARED])
    web.add(names[5], Site(reply("No", 429), address=SHARED))
    web.add(names[9], Site({"*": reply("Maintenance", 503, retry_after="600")}, address=SHARED))
    assert statuses(crawl(web, names).records) == {"ok": 38, "http_error": 2}


@pytest.mark.parametrize("kind", ["silent", "slow", "redirected"])
def test_a_crowd_on_one_address_holds_up_no_other_site(web, tmp_path, kind, crowd=400, others=60):
    web.add("lander.test", Site({"*": slow(3600)}, address=SHARED))
    pages, addresses = {
        "silent": (page(), [SILENT]),
        "slow": ({"*": slow(3600)}, [SHARED]),
        "redirected": (redirect("https://lander.test/"), LIVE),
    }[kind]
    names = add(web, "crowd", crowd, pages, addresses) + add(web, "shops", others, page(), LIVE)
    (tmp_path / "list").write_text("\n".join(names))
    process = start_crawl(web, tmp_path / "list", "-o", tmp_path / "out", "--timeout", 3000, "--concurrency", 20)
    try:
        wait_until(lambda: lines_in(tmp_path / "out") == others)
    finally:
        process.kill()
        process.wait()
    assert statuses(by_input(tmp_path / "out")) == {"ok": others}


@pytest.mark.parametrize(("page_bytes", "most"), [(1000, 64), (9_000_000, 12)])
def test_fetching_runs_only_so_far_ahead_of_tagging(page_bytes, most):
    async def is_stuck(task):
        return not (await asyncio.wait([task], timeout=0.2))[0]

    async def run_ahead():
        limits, slots = Limits(CrawlOptions(concurrency=1)), []
        for _ in range(most):
            slots.append(await limits.admit())
            slots[-1].rest(page_bytes)
        admitting = asyncio.create_task(limits.admit())
        assert await is_stuck(admitting)
        slots.pop().leave()
        slots.append(await admitting)
        resuming = asyncio.create_task(slots[0].resume())  # A second page needs a place.
        assert await is_stuck(resuming)
        slots.pop().leave()
        await resuming
        for slot in slots:
            slot.leave()
        assert limits.started == limits.page_bytes == 0

    asyncio.run(asyncio.wait_for(run_ahead(), 60))


def test_a_page_that_waits_for_the_browser_still_counts():
    async def render():
        limits = Limits(CrawlOptions())
        shell = await limits.admit()
        shell.rest(101_000_000)
        await shell.resume()
        admitting = asyncio.create_task(limits.admit())
        await shell.wait(asyncio.sleep(0.05))
        assert not admitting.done()
        shell.leave()
        await admitting

    asyncio.run(asyncio.wait_for(render(), 60))


def test_an_address_that_has_stopped_answering_is_not_tried_for_each_name(web, count=600):
    names = add(web, "shops", 3, page(), LIVE) + add(web, "crowd", count, page(), [SILENT])
    records = crawl(web, names, "--timeout", 2).records
    assert statuses(records) == {"ok": 3, "timeout": count}
    assert sum("stopped answering" in (record["detail"] or "") for record in records.values()) > count - 100


def test_a_live_site_among_hanging_ones_is_found(web):
    names = add(web, "crowd", 70, {"*": slow(3600)}, [SHARED]) + add(web, "shops", 10, page(), [SHARED])
    assert statuses(crawl(web, names, "--timeout", 2).records) == {"timeout": 70, "ok": 10}


@pytest.mark.parametrize("outage", ["refused", "servfail", "silent"])
def test_a_name_server_that_throttles_makes_no_site_dead(web, outage, count=500):
    web.dns.outage, web.dns.limit = outage, RateLimit(100)
    assert statuses(crawl(web, add(web, "shops", count, page(), LIVE)).records) == {"ok": count}


def test_when_no_connection_works_from_the_start_nothing_is_written_off(web, tmp_path):
    names = add(web, "shops", 100, page(), CLOSED)
    done = crawl(web, names, code=1)
    assert not done.records and "firewall" in done.stderr
    crawl(web, names, "--max-outage", 0, "-o", output := tmp_path / "tags.jsonl")
    assert "100 fetched" in crawl(web, names, "--retry", "temporary", "-o", output).stderr
    assert statuses(by_input(output)) == {"connection_error": 100}


@pytest.mark.parametrize(("dead", "live"), [(5, 0), (100, 1)])
def test_dead_sites_get_their_records_if_they_are_few_or_any_site_works(web, dead, live):
    names = add(web, "dead", dead, page(), CLOSED) + add(web, "shops", live, {"*": slow(1)}, LIVE)
    assert statuses(crawl(web, names).records) == +Counter(connection_error=dead, ok=live)


def test_a_captive_portal_pauses_the_crawl(web):
    names = add(web, "shops", 30, page(), LIVE)
    real = dict(web.sites)

    async def portal_comes(request):
        for name, site in real.items():
            web.add(name, Site(page("hotel wifi"), certificate="another name", address=site.address))
        asyncio.get_running_loop().call_later(4, web.sites.update, real)
        return await reply(page())(request)

    web.add(names[10], Site(portal_comes, address=LIVE[0]))
    # One at a time, or this server would put the portal's page into a certified connection, as no portal can.
    done = crawl(web, names, "--concurrency", 1)
    assert {record["title"] for record in done.records.values()} == {"Wrought iron gates"} and "Pausing" in done.stderr


def test_a_huge_robots_file_takes_memory_in_step_with_its_size():
    agents = "".join(f"User-agent: bot{number}\n" for number in range(10_000))
    rules = f"{agents}User-agent: *\n" + "".join(f"Disallow: /{number}*a$\n" for number in range(12_000))
    tracemalloc.start()
    assert allows(rules.encode(), "sitetags", "/") and not allows(rules.encode(), "sitetags", "/11999/a")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * len(rules)


def test_sites_with_huge_robots_files_are_all_tagged(web):
    rules = "User-agent: *\n" + "".join(f"Disallow: /private/{number}\n" for number in range(18_000))
    names = add(web, "shops", 60, {"/robots.txt": rules, "/": page()}, LIVE)
    assert statuses(crawl(web, names).records) == {"ok": 60}


def test_sites_that_are_done_leave_nothing_behind_in_libcurl(web, monkeypatch):
    monkeypatch.setattr("crawler.fetch.connection.SITES_PER_MULTI", 10)
    web.add("gates.test", Site(page(), address=SHARED))
    hop = Hop("gates.test", [SHARED], web.http_port, Trust.ANY, None, {}, 10, 10, False)

    async def objects_after(curl, count):
        for _ in range(count):
            with closing(Connection(curl)) as connection:
                assert (await connection.send(Request("http://gates.test/"), hop)).status == 200
                connection.hang_up()
        gc.collect()
        return sum(type(each).__module__ == "pycurl" for each in gc.get_objects())

    async def growth():
        async with aclosing(Curl()) as curl:
            return -await objects_after(curl, 25) + await objects_after(curl, 100)

    assert asyncio.run(growth()) < 20
