import os
import re
import shutil
import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from crawler.browser.needless import is_needless
from loopback import Site, Web, redirect, reply
from tests.crawl.helpers import (
    body,
    by_input,
    crawl,
    descendants,
    in_turn,
    is_gone,
    lines_in,
    needs_browser,
    page,
    paths,
    phrases,
    shell,
    slow,
    start_crawl,
    wait_until,
)

DEBIANS = Path("/usr/lib/chromium/chromium-headless-shell")
BUSY = reply("Slow down", 429, retry_after="1", content_type="text/plain")
PRIVATE = "127.0.0.3"
PRYING = """
    const tries = ["http://private.test/a", "https://private.test/b", "http://127.0.0.3:HTTP/c", "/bounce"].map(
        url => fetch(url, {mode: "no-cors"}));
    tries.push(new Promise(done => new WebSocket("ws://127.0.0.3:HTTP/d").onerror = done));
    document.body.append(Object.assign(document.createElement("iframe"), {src: "http://private.test/e"}));
    window.open("http://private.test/f");
    const peer = new RTCPeerConnection({iceServers: [{urls: "stun:127.0.0.3:UDP"}]});
    peer.createDataChannel("");
    tries.push(peer.setLocalDescription());
    Promise.allSettled(tries).then(show);
"""
HEAVY = """<style>@font-face {font-family: f; src: url(/font.woff2)} body {font-family: f}</style>
    <img src=/photo.png><video src=/film.mp4 autoplay></video><link rel=prefetch href=/later.js>
    <iframe src=https://cdn.test/advert></iframe><iframe src=/login-check></iframe>"""
HIDING = """<style>.closed {display: none}</style><div class=closed><h1>Garden sheds</h1><p>Buy garden sheds.</div>"""
LAZY = """root.style.cssText = 'margin-top: 2000px; height: 50px';
    new IntersectionObserver(([seen]) => seen.isIntersecting && show()).observe(root)"""
SLOTTING = """show(); root.innerHTML += '<h1 slot=unused>Garden sheds</h1>';
    root.attachShadow({mode: 'open'}).innerHTML = '<main><slot><h1>Garden sheds</h1></slot></main>'"""


def goes_to(url):
    """Only a browser can tell where."""
    return f"<script>location.replace(atob('{b64encode(url.encode()).decode()}'))</script>"


async def english_if_asked(request):
    is_asked = "en" in request.headers.get("Accept-Language", "")
    return await reply(shell("navigator.languages.join().includes('en') || show()" if not is_asked else ";"))(request)


SITES = {
    "busy.test": in_turn(reply(shell()), BUSY, reply(shell())),
    "busy-script.test": {
        "/": shell(";") + "<script src=/app.js></script>",
        "/app.js": in_turn(BUSY, reply("show()", content_type="text/javascript")),
    },
    "bilingual.test": english_if_asked,
    "by-language.test": {
        "/": "<script>location.replace(`/${navigator.language.slice(0, 2)}/`)</script>",
        "/en/": page(),
    },
    "by-region.test": shell("navigator.language.split('-')[1].length && show()"),
    "banner-first.test": shell("setTimeout(show, 1500)") + f"<div id=cookie-banner>{'We use cookies. ' * 10}</div>",
    "lazy.test": shell(LAZY),
    "busy-api.test": shell("fetch('//api.busy-api.test/', {mode: 'cors'}).then(reply => reply.ok && show())"),
    "app.test": {"/": shell("") + HEAVY + "<script src=https://cdn.test/app.js></script>"},
    "late.test": shell("root.textContent = 'Loading'; setTimeout(show, 1200)"),
    "api.test": {
        "/": shell("fetch('/text', {method: 'POST', body: 'x'}).then(r => r.text()).then(t => root.innerHTML = t)"),
        "/text": slow(1, body()),
    },
    "polls.test": {"/": shell("fetch('/forever'); show()"), "/forever": slow(300)},
    "component.test": shell(
        "show(); const html = root.innerHTML; root.innerHTML = ''; root.attachShadow({mode: 'open'}).innerHTML = html"
    ),
    "old-library.test": shell("Array.from = window.Map = Array.prototype.toJSON = () => 0; show()"),
    "slots.test": shell(SLOTTING),
    "hides.test": shell() + HIDING,
    "veiled.test": shell() + "<style>body {display: none}</style>",
    "pops-up.test": shell("open('/pop-up'); show()"),
    "expired.test": Site(shell(), certificate="expired"),
    "http-app.test": Site(None, shell()),
    "script.test": goes_to("https://static.test/"),
    "static.test": page(),
}
FAILING = {
    "swells.test": (shell("show(); root.dataset.filler = 'a'.repeat(11e6)"), "too_large"),
    "blank.test": (shell(";"), "no_text"),
    "to-private.test": (goes_to("http://private.test/"), "address_refused"),
    "via-redirect.test": ({"/": goes_to("/out"), "/out": redirect("http://private.test/")}, "address_refused"),
    "to-denied.test": (goes_to("https://denied.test/"), "robots_denied"),
    "to-gone.test": (goes_to("/gone"), "http_error"),
    "to-dead.test": (goes_to("https://dead.test/"), "dns_error"),
    "to-pdf.test": ({"/": goes_to("/a.pdf"), "/a.pdf": reply(b"%PDF", content_type="application/pdf")}, "not_html"),
    "loop.test": ("<script>location.href = '/?' + Math.random()</script>", "redirect_error"),
}


@pytest.fixture(scope="module")
def udp():
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind((PRIVATE, 0))
        listener.setblocking(False)
        yield listener


@pytest.fixture(scope="module")
def web(udp):
    with Web(["127.0.0.1", PRIVATE]) as web:
        web.allowed.remove(PRIVATE)
        for name, site in (SITES | {name: site for name, (site, _) in FAILING.items()}).items():
            web.add(name, site)
        prying = PRYING.replace("HTTP", str(web.http_port)).replace("UDP", str(udp.getsockname()[1]))
        web.add("prying.test", Site(None, {"/": shell(prying), "/bounce": redirect("http://private.test/g")}))
        web.add("private.test", Site({"*": page()}, address=PRIVATE))
        web.add("cdn.test", {"/app.js": reply("show()", content_type="text/javascript")})
        anyone = {"access_control_allow_origin": "*", "content_type": "text/plain"}
        web.add("api.busy-api.test", in_turn(reply("Busy", 503, **anyone), reply("Here", **anyone)))
        web.add("denied.test", {"/robots.txt": "User-agent: *\nDisallow: /", "/": page()})
        yield web


@pytest.fixture(scope="module")
def records(web):
    return crawl(web, [*FAILING, *SITES, "prying.test"], "--timeout", 40).records


@needs_browser
class TestOneCrawl:
    @pytest.mark.parametrize("name", [*SITES, "prying.test"])
    def test_only_pages_that_need_it_are_rendered(self, records, name):
        record = records[name]
        assert (record["status"], record["rendered"]) == ("ok", name != "static.test"), record["detail"]
        assert "wrought iron gates" in phrases(record)

    @pytest.mark.parametrize("name", FAILING)
    def test_a_failure_has_its_own_status(self, records, name):
        assert records[name]["status"] == FAILING[name][1], records[name]["detail"]

    def test_the_record_tells_of_the_page_that_the_browser_ended_on(self, records):
        assert (records["script.test"]["url"], records["script.test"]["offsite"]) == ("https://static.test/", True)
        assert [records[f"{name}.test"]["tls"] for name in ("app", "expired", "http-app")] == [
            "valid",
            "invalid",
            "none",
        ]

    def test_what_the_text_does_not_need_is_not_loaded(self, records, web):
        assert set(paths(web, "app.test")) == {"/robots.txt", "/", "/login-check"}
        assert paths(web, "cdn.test") == ["/app.js"]
        assert "/pop-up" not in paths(web, "pops-up.test")

    @pytest.mark.parametrize("name", ["hides.test", "slots.test"])
    def test_text_that_is_not_shown_gives_no_tag(self, records, name):
        assert "sheds" not in str(phrases(records[name]))

    def test_nothing_that_a_page_loads_reaches_a_refused_address(self, records, web, udp):
        assert "/bounce" in paths(web, "prying.test")
        assert paths(web, "private.test") == paths(web, PRIVATE) == []
        with pytest.raises(BlockingIOError):
            udp.recv(100)

    def test_a_script_leads_to_no_page_that_robots_txt_forbids(self, records, web):
        assert paths(web, "denied.test") == ["/robots.txt"]

    def test_the_browser_is_honest_and_makes_no_calls_of_its_own(self, records, web):
        assert {hit.user_agent for hit in web.hits} == {"sitetags (keyphrase crawler)"}
        assert [name for name in web.dns.asked if not name.endswith(".test")] == []


@needs_browser
def test_a_brief_page_is_read_once_though_a_script_and_a_side_request_fail(web):
    brief = f"<nav>{'<a href=/>Menu item</a> ' * 10}</nav><h1>Wrought iron gates, made by hand in York</h1>"
    web.add("brief.test", {"/": shell(f"root.innerHTML = '{brief}'; fetch('/feed'); oops()"), "/feed": reply("", 500)})
    record = crawl(web, ["brief.test"]).records["brief.test"]
    assert record["status"] == "ok" and paths(web, "brief.test").count("/feed") == 1


@needs_browser
def test_a_script_that_never_ends_is_a_timeout(web):
    web.add("spins.test", shell("setTimeout(() => { for (;;); }, 50)"))
    assert crawl(web, ["spins.test"], "--timeout", 3).records["spins.test"]["status"] == "timeout"


@needs_browser
def test_always_renders_a_page_that_has_text_already(web):
    web.add("swaps.test", page("garden sheds") + f"<script>document.body.innerHTML = `{body()}`</script>")
    record = crawl(web, ["swaps.test"], "--browser", "always").records["swaps.test"]
    assert record["rendered"] and "wrought iron gates" in phrases(record)


@pytest.mark.parametrize(
    ("url", "page_url", "expected"),
    [
        ("https://www.googletagmanager.com/gtm.js", "https://acme.test/", True),
        ("https://static.hotjar.com/c.js", "https://www.hotjar.com/", False),
        ("https://cdn.test/hotjar.com.js", "https://acme.test/", False),
    ],
)
def test_a_tracker_is_needless_but_on_its_own_site(url, page_url, expected):
    assert is_needless(SimpleNamespace(url=url, resource_type="script", headers={}), page_url) == expected


@needs_browser
def test_no_storage_reaches_the_next_site(web):
    script = """const seen = () => fetch(`/seen?${localStorage.mark}&${document.cookie}`);
        seen().then(() => { localStorage.mark = 1; document.cookie = 'mark=1'; }).then(seen).then(show)"""
    web.add("stores.test", {"/": shell(script), "/seen": ""})
    for name in ("first.test", "second.test"):
        web.add(name, goes_to("https://stores.test/"))
    crawl(web, ["first.test", "second.test"], "--concurrency", 1)
    assert [paths(web, "stores.test").count(path) for path in ("/seen?undefined&", "/seen?1&mark=1")] == [2, 2]


@needs_browser
@pytest.mark.skipif(os.geteuid() != 0, reason="Only root changes user.")
def test_a_script_that_only_root_may_run_is_not_run(web, tmp_path):
    (program := tmp_path / "chromium").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran")
    program.chmod(0o700)
    done = crawl(web, ["late.test"], "--chromium", program)
    assert done.records["late.test"]["status"] == "needs_browser" and not (tmp_path / "ran").exists()
    assert "as the user nobody" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0 or not DEBIANS.exists(), reason="Only root changes user.")
def test_playwrights_own_browser_runs_as_nobody_from_roots_closed_home(web, tmp_path):
    env = {"HOME": tmp_path, "TMPDIR": tmp_path, "PATH": tmp_path, "PLAYWRIGHT_BROWSERS_PATH": tmp_path / "browsers"}
    revision = re.search(r"chromium_headless_shell-\d+", playwright_would_install(env))[0]
    (installed := tmp_path / "browsers" / revision / "linux").mkdir(0o700, parents=True)
    for file in (DEBIANS, *(file for file in DEBIANS.parent.iterdir() if file.suffix)):
        shutil.copy(file, installed)
    (installed / "icudtl.dat").chmod(0o600)
    users = set()

    async def note_the_user(request):
        users.update(each.uids().real for each in descendants(os.getpid(), "--type=renderer"))
        return await reply("")(request)

    web.add("closed.test", {"/": shell("fetch('/note').then(show)"), "/note": note_the_user})
    assert crawl(web, ["closed.test"], env=env).records["closed.test"]["status"] == "ok"
    assert users == {65534}
    shutil.rmtree(installed)


def playwright_would_install(env):
    command = [sys.executable, "-m", "playwright", "install", "--dry-run", "--only-shell", "chromium"]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def test_with_no_browser_the_crawl_goes_on_and_says_once_how_to_get_one(web, tmp_path):
    done = crawl(
        web, ["late.test", "script.test", "static.test"], env={"PATH": tmp_path, "PLAYWRIGHT_BROWSERS_PATH": tmp_path}
    )
    assert [done.records[name]["status"] for name in sorted(done.records)] == ["needs_browser"] * 2 + ["ok"]
    assert done.stderr.count("No browser was found") == done.stderr.count("playwright install chromium") == 1


def start_on_a_held_page(web, tmp_path, name):
    """A crawl whose first page is open in the browser, waiting for a reply that comes only when it is asked again."""

    async def wait(request):
        return await slow(300 if paths(web, name).count("/wait") == 1 else 0)(request)

    web.add(name, {"/": shell("fetch('/wait').then(show)"), "/wait": wait})
    (tmp_path / "list").write_text(f"{name}\nlate.test\n")
    process = start_crawl(web, tmp_path / "list", "-o", tmp_path / "out", "--concurrency", 1, "--timeout", 60)
    wait_until(lambda: "/wait" in paths(web, name))
    return process


@needs_browser
@pytest.mark.parametrize("victim", ["--remote-debugging-pipe", "run-driver"])
def test_a_killed_browser_or_driver_costs_no_page(web, tmp_path, victim):
    process = start_on_a_held_page(web, tmp_path, f"{victim.strip('-')}.test")
    started = descendants(process.pid)
    for each in descendants(process.pid, victim)[:2]:  # The first may be a script that started it.
        each.kill()
    assert process.wait(100) == 0
    assert [record["status"] for record in by_input(tmp_path / "out").values()] == ["ok", "ok"]
    wait_until(lambda: all(map(is_gone, started)))


@needs_browser
def test_a_crashed_page_costs_that_page_alone(web, tmp_path):
    process = start_on_a_held_page(web, tmp_path, "crashes.test")
    for renderer in descendants(process.pid, "--type=renderer"):
        with suppress(psutil.NoSuchProcess):
            renderer.kill()
    assert process.wait(100) == 0
    assert [record["status"] for record in by_input(tmp_path / "out").values()] == ["failed", "ok"]


@needs_browser
@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_the_browser_is_confined_and_never_left_behind(web, tmp_path, stop):
    process = start_on_a_held_page(web, tmp_path, f"{stop}.test")
    started = descendants(process.pid)
    for renderer in descendants(process.pid, "--type=renderer"):
        assert 0 not in (*renderer.uids(), *renderer.gids())
        is_sandboxed = "--no-sandbox" not in " ".join(renderer.cmdline())
        assert is_sandboxed or subprocess.run(["unshare", "--user", "true"], user=renderer.uids().real).returncode
    getattr(process, stop)()
    process.wait(30)
    wait_until(lambda: all(map(is_gone, started)))
    assert lines_in(tmp_path / "out") == 0


@needs_browser
def test_browsers_are_recycled(web, tmp_path):
    browsers = []

    def is_main(process):
        return "--type=" not in str(process.cmdline())

    async def note_the_browser(request):
        browsers.append({each.pid for each in descendants(os.getpid(), "--remote-debugging-pipe") if is_main(each)})
        return await reply("")(request)

    for n in range(3):
        web.add(f"worn{n}.test", {"/": shell("fetch('/note').then(show)"), "/note": note_the_browser})
    (tmp_path / "list").write_text("worn0.test\nworn1.test\nworn2.test\n")
    settings = web.settings | {"method": "fast", "workers": 0, "concurrency": 1, "browser_pages": 2}
    flags = [f"--set=SITETAGS_{name.upper()}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "scrapy", "crawl", "homepages", "-a", f"domains={tmp_path / 'list'}", *flags]
    done = subprocess.run(command, env=web.env, capture_output=True, text=True, timeout=120, check=True)
    assert [record["status"] for record in by_input(done.stdout).values()] == ["ok"] * 3
    assert browsers[0] == browsers[1] and browsers[2] and not browsers[2] & browsers[0]
