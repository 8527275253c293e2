"""Sharing hosts and name servers, a network that goes down, and proxies."""

import asyncio
import socket
import subprocess
import sys
import time
from base64 import b64encode
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from crawler.options import proxy_url
from loopback import Site, Web, reply
from tests.crawl.helpers import (
    arguments,
    by_input,
    crawl,
    lines_in,
    needs_browser,
    page,
    shell,
    slow,
    start_crawl,
)

SITES = [f"site{number}.shops.test" for number in range(60)]
OTHER = "127.0.0.2"


@pytest.fixture
def web():
    with Web(["127.0.0.1", OTHER]) as web:
        for name in SITES:
            web.add(name, page())
        yield web


def statuses(records):
    return Counter(record["status"] for record in records.values())


class Gauge:
    """A slow page that notes the most requests it had at once."""

    def __init__(self, seconds):
        self.now = self.most = 0
        self._page = slow(seconds)

    async def __call__(self, request):
        self.now += 1
        self.most = max(self.most, self.now)
        try:
            return await self._page(request)
        finally:
            self.now -= 1


def test_a_shared_address_is_capped_and_waiting_for_it_costs_no_site_its_time_or_its_turn(web):
    gauge = Gauge(0.5)
    for name in SITES:
        web.add(name, gauge)
    web.add("elsewhere.test", Site(page(), address=OTHER))
    records = crawl(web, [*SITES, "elsewhere.test"], "--timeout", 3, "--concurrency", 20).records
    assert statuses(records) == {"ok": 61} and gauge.most == 8
    assert list(records).index("elsewhere.test") < 30


def test_concurrency_limit_and_user_agent(web):
    gauge, agent = Gauge(0.2), "Mozilla/5.0 (compatible; AcmeBot/2.1)"
    for name in SITES:
        web.add(name, gauge)
    web.add(SITES[0], {"/robots.txt": "User-agent: acmebot\nDisallow: /", "/": page()})
    records = crawl(web, SITES, "--concurrency", 3, "--limit", 10, "--user-agent", agent).records
    assert set(records) == set(SITES[:10]) and statuses(records) == {"ok": 9, "robots_denied": 1}
    assert gauge.most == 3 and {hit.user_agent for hit in web.hits} == {agent}


def test_dead_names_make_no_live_one_fail(web):
    silent = [f"silent{number}.test" for number in range(200)]
    for name in silent:
        web.add(name, Site(None, dns="silent"))
    records = crawl(web, [*silent, *SITES, *(f"dead{number}.test" for number in range(1000))], "--timeout", 3).records
    assert statuses(records) == {"ok": 60, "dns_error": 1200}


def test_no_lookup_outlives_the_crawl(web):
    """One that ends after Python has shut down would crash the process, which here lingers as on a busy machine."""
    script = (
        "import ctypes; from sitetags.cli import main; code = main(); print('over', flush=True); "
        "libc = ctypes.CDLL(None); libc.__cxa_atexit(libc.sleep, 4, None); raise SystemExit(code)"
    )
    silent = [f"silent{number}.test" for number in range(30)]
    for name in silent:
        web.add(name, Site(None, dns="silent"))
    command = [sys.executable, "-c", script, *map(str, arguments(web, "-", "--timeout", 3))]
    with subprocess.Popen(command, env=web.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write("\n".join([SITES[0], *silent]))
        process.stdin.close()
        assert "over\n" in process.stdout
        time.sleep(0.5)
        web.sites.clear()  # Now the names get their answer.
    assert process.returncode == 0


def go_down_at(web, name, outage):
    async def handle(request):
        web.dns.outage = outage
        web.add(name, page())
        return await reply(page())(request)

    web.add(name, handle)


@pytest.mark.parametrize("outage", ["nxdomain", "silent"])
def test_the_crawl_pauses_while_our_network_is_down(web, tmp_path, outage):
    go_down_at(web, SITES[10], outage)
    (tmp_path / "list").write_text("\n".join(SITES))
    flags = ["--concurrency", 2, "--timeout", 2]
    process = start_crawl(web, tmp_path / "list", "-o", tmp_path / "out", *flags, stderr=subprocess.PIPE, text=True)
    assert "Pausing" in process.stderr.readline()
    assert lines_in(tmp_path / "out") < 20
    web.dns.outage = None
    assert process.wait(60) == 0
    assert statuses(by_input(tmp_path / "out")) == {"ok": 60}


def test_a_long_outage_stops_the_crawl_and_writes_off_nothing(web):
    go_down_at(web, SITES[10], "servfail")
    done = crawl(web, SITES, "--concurrency", 2, "--max-outage", 1, code=1)
    assert set(statuses(done.records)) == {"ok"} and "network seems to be down" in done.stderr.splitlines()[-1]


def test_a_certified_reply_that_is_no_page_needs_no_check_of_the_network(web):
    async def last_reply(request):
        web.dns.outage = "servfail"
        return await reply(b"%PDF-1.7", content_type="application/pdf")(request)

    web.add(SITES[9], last_reply)
    done = crawl(web, SITES[:10], "--concurrency", 1, "--max-outage", 1)
    assert statuses(done.records) == {"ok": 9, "not_html": 1}


def test_a_name_server_that_never_worked_writes_off_nothing(web):
    web.dns.outage = "servfail"
    done = crawl(web, SITES, code=1)
    assert not done.records and "name server does not answer" in done.stderr


class Proxy:
    """An HTTP proxy that wants a password, and leads only to the loopback web."""

    def __init__(self, web, ssl=None):
        self._web = web
        self.targets = []
        self.outage = None  # When set, its reply to everything.
        server = web.call(asyncio.start_server(self._serve, "127.0.0.1", ssl=ssl))
        self.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def _serve(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = head.decode().split(" ", 2)
        if b64encode(b"me:s3cr@t") not in head:
            writer.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            return writer.close()
        if self.outage is not None:
            writer.write(self.outage)
            return writer.close()
        self.targets.append(target)
        port = self._web.https_port if method == "CONNECT" else self._web.http_port
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n") if method == "CONNECT" else far_writer.write(head)
        return await asyncio.gather(self._pipe(reader, far_writer), self._pipe(far_reader, writer))

    async def _pipe(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()


@needs_browser
def test_the_crawler_and_the_browser_go_through_the_proxy(web):
    web.allowed.remove(OTHER)
    loads = "fetch('/seen').then(() => fetch('//private.test/')).catch(show)"
    web.add("app.test", shell(loads))
    web.add("http-app.test", Site(None, shell(loads)))
    web.add("private.test", Site(page(), address=OTHER))
    proxy = Proxy(web)
    with socket.socket() as held:  # Nothing listens here, so only the proxy can reach the sites.
        held.bind(("127.0.0.1", 0))
        ports = [f"--{scheme}-port={held.getsockname()[1]}" for scheme in ("http", "https")]
        inputs = [SITES[0], "app.test", "http-app.test", "private.test"]
        records = crawl(web, inputs, "--proxy", f"http://me:s3cr%40t@{proxy.address}", *ports).records
    assert [records[text]["status"] for text in inputs] == ["ok", "ok", "ok", "address_refused"]
    assert "http://http-app.test/seen" in proxy.targets and records["app.test"]["rendered"]
    assert {urlsplit(target if "/" in target else f"//{target}").hostname for target in proxy.targets} == set(
        inputs[:3]
    )


def test_the_environments_proxies_are_used_but_not_for_its_exceptions(web):
    proxy = Proxy(web)
    named = dict.fromkeys(["https_proxy", "http_proxy"], f"me:s3cr%40t@{proxy.address}") | {"no_proxy": SITES[2]}
    assert statuses(crawl(web, [SITES[0], f"http://{SITES[1]}", SITES[2]], env=named).records) == {"ok": 3}
    assert set(proxy.targets) == {f"{SITES[0]}:443", f"http://{SITES[1]}/robots.txt"}
    done = crawl(web, SITES, env={"https_proxy": f"socks5://me:s3cret@{proxy.address}"}, code=1)
    assert "HTTPS_PROXY must be" in done.stderr and "s3cret" not in done.stderr and not done.records


def test_a_proxy_that_refuses_us_or_is_not_there_writes_off_nothing(web, tmp_path):
    (tmp_path / "list").write_text("\n".join(SITES))
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        for address in (Proxy(web).address, f"127.0.0.1:{held.getsockname()[1]}"):
            flags = ["--method", "fast", "--proxy", f"http://me:wr0ng@{address}", "--verbose"]
            done = subprocess.run(web.command(tmp_path / "list", *flags), env=web.env, capture_output=True, text=True)
            assert (done.returncode, done.stdout) == (1, "")
            assert done.stderr.splitlines()[-1].startswith("sitetags: The proxy") and "wr0ng" not in done.stderr


def test_a_proxy_s_refusal_is_not_taken_for_the_site_s(web):
    (proxy := Proxy(web)).outage = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n"
    flags = "--proxy", f"me:s3cr@t@{proxy.address}"
    [record] = crawl(web, SITES[:1], *flags).records.values()
    assert (record["status"], record["detail"]) == ("connection_error", f"The proxy answered 403 for {SITES[0]}.")
    done = crawl(web, SITES, *flags, code=1)
    assert not done.records and "The proxy may refuse them" in done.stderr


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("proxy.test", "http://proxy.test:80"),  # libcurl would take port 1080.
        ("https://[::1]/", "https://[::1]:443"),
        ("CORP\\me:p@ß %:@proxy.test:3128", "http://CORP%5Cme:p%40%C3%9F%20%25:@proxy.test:3128"),
    ],
)
def test_a_proxy_has_one_spelling(given, used):
    assert proxy_url(given) == proxy_url(used) == used


def test_an_https_proxy_is_used_if_its_certificate_is_valid_and_else_writes_off_nothing(web):
    def through(certificate, **options):
        proxy = Proxy(web, web.context_for("127.0.0.1", certificate))
        return crawl(web, SITES[:2], "--proxy", f"https://me:s3cr@t@{proxy.address}", **options)

    assert statuses(through("valid").records) == {"ok": 2}
    done = through("untrusted", code=1)
    assert not done.records and "has no valid certificate" in done.stderr


@pytest.mark.parametrize(
    "outage", [b"", b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"], ids=["drops", "502"]
)
def test_the_crawl_pauses_while_the_proxy_has_lost_its_network(web, tmp_path, outage):
    proxy = Proxy(web)

    async def go_down(request):
        proxy.outage = outage
        web.add(SITES[10], page())
        return await reply(page())(request)

    web.add(SITES[10], go_down)
    web.add(SITES[20], reply("Gone", 410))
    (tmp_path / "list").write_text("\n".join(f"http://{name}" if name == SITES[20] else name for name in SITES))
    flags = ["--concurrency", 2, "--proxy", f"me:s3cr@t@{proxy.address}"]
    process = start_crawl(web, tmp_path / "list", "-o", tmp_path / "out", *flags, stderr=subprocess.PIPE, text=True)
    assert "Pausing" in process.stderr.readline()
    proxy.outage = None
    assert process.wait(60) == 0
    assert statuses(by_input(tmp_path / "out")) == {"ok": 59, "http_error": 1}
