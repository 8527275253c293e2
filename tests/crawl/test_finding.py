"""One crawl of a web with a small site for each behaviour."""

import gzip
from collections import Counter

import brotli
import pytest
from aiohttp.web import Response

from loopback import Site, Web, redirect, reply
from tests.command import json_lines, run_sitetags
from tests.crawl.helpers import crawl, endless, in_turn, page, paths, phrases, raw, shell, slow

PAGE = page()
OTHER = page("web hosting plans")
CLOSED, PRIVATE = "127.0.0.2", "127.0.0.3"
TIMEOUT = 8
CHALLENGE = "<title>Just a moment...</title><p>Checking your browser before accessing the site.</p><script></script>"
LEGACY = page("crème brûlée and café pâtisserie").replace("</p>", " Déjà goûté à Genève, très apprécié.</p>")


def robots(text, **pages):
    return {"/robots.txt": reply(text, content_type="text/plain"), "*": PAGE, **pages}


def refresh(target):
    return f'<meta http-equiv="refresh" content="0; url={target}"><title>Moved</title>'


async def cookie_gate(request):
    if request.cookies.get("seen"):
        return await reply(PAGE)(request)
    return await redirect("/", 302, set_cookie="seen=1")(request)


async def untyped(request):
    return await raw(b"HTTP/1.0 200 OK\r\n\r\n" + PAGE.encode())(request)


async def shows_cookies(request):
    return Response(text=page("stolen cookies") if request.cookies else PAGE, content_type="text/html")


def ok(url, **more):
    return {"status": "ok", "url": url, "http_status": 200, **more}


def fails(status, **more):
    return {"status": status, "keyphrases": [], **more}


# By input: the site of that name, if there is one, and what its record must hold.
CASES = {
    "plain.test": (PAGE, ok("https://plain.test/", tls="valid", offsite=False, rendered=False, detail=None)),
    "Plain.Test.": (None, ok("https://plain.test/", domain="plain.test")),
    "https://deep.test/en/home?x=1": (None, ok("https://deep.test/en/home?x=1")),
    "http://plain.test": (None, ok("http://plain.test/", tls="none")),
    "bücher.test": (None, ok("https://xn--bcher-kva.test/", offsite=False)),
    "xn--a.test": (Site(None, PAGE), ok("http://xn--a.test/")),
    "under_score.test": (Site(None, PAGE), ok("http://under_score.test/")),
    "www-only.test": (None, ok("https://www.www-only.test/", offsite=False)),
    "www.bare-only.test": (None, ok("https://bare-only.test/", offsite=False)),
    "http-only.test": (Site(None, PAGE), ok("http://http-only.test/", tls="none")),
    "www-http-only.test": (None, ok("http://www.www-http-only.test/")),
    "ipv6.test": (Site(PAGE, address="::1"), ok("https://ipv6.test/")),
    "apex-404.test": (reply("No", 404), ok("https://www.apex-404.test/")),
    "silent-https.test": (Site({"*": slow(60)}, PAGE), ok("http://silent-https.test/")),
    "slow.test": (slow(TIMEOUT * 0.55), ok("https://slow.test/")),
    # Certificates
    "expired.test": (Site(PAGE, certificate="expired"), ok("https://expired.test/", tls="invalid")),
    "expired.test:443": (None, ok("https://expired.test/", tls="invalid")),
    "untrusted.test": (Site(PAGE, certificate="untrusted"), ok("https://untrusted.test/", tls="invalid")),
    "valid-www.test": (Site(PAGE, certificate="expired"), ok("https://www.valid-www.test/", tls="valid")),
    "shared-host.test": (Site(OTHER, PAGE, "another name"), ok("http://shared-host.test/", tls="none")),
    "misnamed.test": (Site(PAGE, {"*": raw(b"")}, "another name"), ok("https://misnamed.test/", tls="invalid")),
    "to-expired.test": (redirect("https://expired.test/"), ok("https://expired.test/", tls="invalid")),
    # Redirects
    "moved.test": ({"/": redirect("/en"), "/en": PAGE}, ok("https://moved.test/en", offsite=False)),
    **{f"sold{n}.test": ({"*": redirect("//plain.test")}, ok("https://plain.test/", offsite=True)) for n in range(5)},
    "accent.test": ({"/": redirect("/café"), "/café": PAGE}, ok("https://accent.test/caf%C3%A9")),
    "password.test": (redirect("https://me:secret@plain.test/#top"), ok("https://plain.test/")),
    "refresh.test": ({"/": refresh("home.html"), "/home.html": PAGE}, ok("https://refresh.test/home.html")),
    "frames.test": (
        '<title>F</title><frameset rows="100%"><frame name="main" src="https://plain.test/"></frameset>',
        ok("https://plain.test/", offsite=True),
    ),
    "cookie.test": (cookie_gate, ok("https://cookie.test/")),
    "sets-cookie.test": (redirect("https://cookies.test/", set_cookie="a=1"), ok("https://cookies.test/")),
    "loop.test": (redirect("/"), fails("redirect_error")),
    "refresh-loop.test": ({"/": refresh("/a"), "/a": refresh("/")}, fails("redirect_error")),
    "to-file.test": (redirect("file:///nonexistent"), fails("redirect_error")),
    "to-ftp.test": (redirect("ftp://plain.test/"), fails("redirect_error")),
    "to-nonsense.test": (redirect("http://[::"), fails("redirect_error")),
    "to-latin1.test": ({"/": raw(b"HTTP/1.0 302 OK\r\nLocation: /caf\xe9\r\n\r\n"), "/caf%E9": PAGE}, {"status": "ok"}),
    "to-idn.test": (redirect("https://bücher.test/"), ok("https://xn--bcher-kva.test/")),
    "to-long.test": (redirect(f"http://{'a' * 70}.test/"), fails("dns_error")),
    "to-nowhere.test": (reply(status=302), fails("redirect_error")),
    "to-dead.test": (redirect("https://dead.test/"), fails("dns_error")),
    # Bodies
    "gzip.test": (reply(gzip.compress(PAGE.encode()), content_encoding="gzip"), ok("https://gzip.test/")),
    "brotli.test": (reply(brotli.compress(PAGE.encode()), content_encoding="br"), ok("https://brotli.test/")),
    "untyped.test": (untyped, ok("https://untyped.test/")),
    "long-header.test": (reply(PAGE, content_security_policy="a" * 20_000), ok("https://long-header.test/")),
    "pdf.test": (reply(b"%PDF-1.7", content_type="application/pdf"), fails("not_html", http_status=200)),
    "radio.test": (endless("audio/mpeg", b"\xff" * 100, 0.1), fails("not_html")),
    "untyped-radio.test": (endless("", b"\xfb" * 600, 0.1), fails("not_html")),
    "drip.test": (endless("text/html", b" ", 0.2), fails("timeout")),
    "flood.test": (endless("text/html", b"<p>a" * 100_000, 0), fails("too_large")),
    "bomb.test": (reply(gzip.compress(b" " * 200_000_000, 1), content_encoding="gzip"), fails("too_large")),
    "empty.test": (reply(""), fails("no_text")),
    "shell.test": (shell(), {"status": "needs_browser", "rendered": False}),
    "script.test": ("<script>location.href = 'https://plain.test/'</script>", ok("https://plain.test/")),
    # Failures
    "dead.test": (None, fails("dns_error", url=None, tls=None)),
    "servfail.test": (Site(PAGE, dns="servfail"), fails("dns_error")),
    "no-answer.test": (Site(PAGE, dns="silent"), fails("dns_error")),
    "refused.test": (Site(PAGE, address=CLOSED), fails("connection_error")),
    "hangs.test": ({"*": slow(60)}, fails("timeout")),
    "garbage.test": ({"*": raw(b"SSH-2.0-OpenSSH\r\n\r\n")}, fails("connection_error")),
    "cut.test": (
        raw(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 999\r\n\r\n<p>"),
        fails("connection_error"),
    ),
    "gone.test": (reply(PAGE, 404), fails("http_error", http_status=404)),
    "furthest.test": (Site(None, reply("No", 410)), fails("http_error", http_status=410, tls="none")),
    "challenge.test": (reply(CHALLENGE, 403), fails("blocked", http_status=403)),
    "hiccup.test": (in_turn(reply("Busy", 503), reply(PAGE)), ok("https://hiccup.test/")),
    "http-hiccup.test": (Site(None, in_turn(reply("Busy", 503), reply(PAGE))), ok("http://http-hiccup.test/")),
    "come-later.test": (reply("Later", 429, retry_after="3600"), fails("http_error", http_status=429)),
    "ftp://plain.test": (None, fails("invalid_input", domain=None)),
    # Addresses
    "private.test": (Site(PAGE, address=PRIVATE), fails("address_refused")),
    "www-private.test": (None, fails("address_refused")),
    PRIVATE: (None, fails("address_refused")),
    "to-private.test": (redirect("http://private.test/"), fails("address_refused")),
    "to-literal.test": (redirect(f"http://{PRIVATE}/"), fails("address_refused")),
    "to-mapped.test": (redirect(f"http://[::ffff:{PRIVATE}]/"), fails("address_refused")),
    "to-number.test": (redirect("http://2130706435/"), fails("address_refused")),
    "to-hex.test": (redirect("http://0x7f.3/"), fails("address_refused")),
    "refresh-private.test": (refresh("http://private.test/"), fails("address_refused")),
    "robots-private.test": ({"/robots.txt": redirect("http://private.test/"), "/": PAGE}, fails("address_refused")),
    # robots.txt
    "denied.test": (robots("User-agent: *\nDisallow: /"), fails("robots_denied")),
    "denied-us.test": (robots("\ufeffUser-agent: SiteTags\nDisallow: /"), fails("robots_denied")),
    "denied-others.test": (robots("User-agent: crawler\nDisallow: /"), ok("https://denied-others.test/")),
    "allowed.test": (robots("User-agent: *\nDisallow: /\nAllow: /$"), ok("https://allowed.test/")),
    "to-denied.test": (redirect("https://denied.test/"), fails("robots_denied")),
    "robots-moved.test": ({"/robots.txt": redirect("//denied.test/robots.txt"), "/": PAGE}, fails("robots_denied")),
    "robots-403.test": (
        {"/robots.txt": reply("User-agent: *\nDisallow: /", 403), "/": PAGE},
        ok("https://robots-403.test/"),
    ),
    "robots-500.test": ({"/robots.txt": reply("Oops", 500), "/": PAGE}, fails("http_error", http_status=500)),
    "robots-cut.test": (Site({"/robots.txt": raw(b""), "/": PAGE}, PAGE), ok("http://robots-cut.test/")),
    "robots-loop.test": ({"/robots.txt": redirect("/robots.txt"), "/": PAGE}, ok("https://robots-loop.test/")),
    "robots-endless.test": (
        {"/robots.txt": endless("text/plain", b"# comment\n" * 10_000, 0), "/": PAGE},
        ok("https://robots-endless.test/"),
    ),
}
ALSO = {
    "deep.test": {"/en/home": PAGE},
    "xn--bcher-kva.test": PAGE,
    "www.www-only.test": PAGE,
    "bare-only.test": PAGE,
    "www.www-http-only.test": Site(None, PAGE),
    "www.apex-404.test": PAGE,
    "www.valid-www.test": PAGE,
    "www.denied.test": PAGE,
    "www.www-private.test": Site(PAGE, address=PRIVATE),
    "www.no-answer.test": Site(PAGE, dns="silent"),
    "cookies.test": shows_cookies,
    "legacy.test": reply(LEGACY.encode("cp1252")),
    "port.test": Site(None, PAGE),
}


@pytest.fixture(scope="module")
def web():
    with Web(["127.0.0.1", "::1", PRIVATE], closed=[CLOSED]) as web:
        web.allowed.remove(PRIVATE)
        for name, site in ({name: site for name, (site, _) in CASES.items() if site} | ALSO).items():
            web.add(name, site)
        web.add(PRIVATE, PAGE)
        yield web


@pytest.fixture(scope="module")
def run(web):
    inputs = [*CASES, "legacy.test", f"port.test:{web.http_port}", "plain.test"]
    return crawl(web, inputs, "--timeout", TIMEOUT, "--browser", "never", "--per-address", 100)


@pytest.mark.parametrize("text", CASES)
def test_record(run, text):
    record, expected = run.records[text], CASES[text][1]
    assert {key: record[key] for key in expected} == expected, record["detail"]
    assert record["method"] == "fast" and record["tagger"] and record["fetched_at"].endswith("Z")
    if record["status"] == "ok":
        assert "wrought iron gates" in phrases(record)
    else:
        assert record["detail"].endswith(".")


def test_the_summary_accounts_for_every_input_and_nothing_else_is_printed(run):
    first, statuses = run.stderr.splitlines()
    assert len(run.records) == len(CASES) + 2
    assert first.startswith(f"{len(run.records)} records: {len(run.records)} fetched")
    counts = Counter(record["status"] for record in run.records.values())
    assert set(statuses.strip().split(", ")) == {f"{count} {status}" for status, count in counts.items()}


def test_a_port_is_fetched_as_given(run, web):
    assert run.records[f"port.test:{web.http_port}"]["url"] == f"http://port.test:{web.http_port}/"


def test_no_request_reaches_a_refused_address(run, web):
    assert not {hit.host for hit in web.hits} & {PRIVATE, "private.test", "www.www-private.test", "2130706435"}


@pytest.mark.parametrize("host", ["denied.test", "www.denied.test", "denied-us.test", "robots-500.test"])
def test_a_forbidden_page_is_not_fetched_by_any_spelling(run, web, host):
    assert set(paths(web, host)) <= {"/robots.txt"}


def test_only_what_may_pass_is_asked_for_twice(run, web):
    assert Counter(hit.scheme for hit in web.hits if hit[1:3] == ("gone.test", "/")) == {"https": 1, "http": 1}
    assert paths(web, "come-later.test") == paths(web, "pdf.test") == ["/robots.txt", "/"]
    assert paths(web, "hiccup.test").count("/") == 2


def test_the_user_agent_names_the_crawler(run, web):
    assert {hit.user_agent for hit in web.hits} == {"sitetags (keyphrase crawler)"}


def test_an_undeclared_encoding_reads_as_it_does_in_tag(run, tmp_path):
    saved = tmp_path / "page.html"
    saved.write_bytes(LEGACY.encode("cp1252"))
    [tagged] = json_lines(run_sitetags("tag", saved, "--method", "fast").stdout)
    assert run.records["legacy.test"]["title"] == tagged["title"] == "Crème brûlée and café pâtisserie"
