"""One step further from a homepage that says nothing."""

import time

import pytest

from crawler.onward import onward_link
from extraction.record import Document, Record
from loopback import Web, redirect, reply
from tests.command import run_sitetags
from tests.crawl.helpers import by_input, crawl, page, paths, phrases

MENU = "<nav><a href=/jobs>Careers</a> <a href=/p>Products</a> <a href=/about>About</a> <a href=/news>News</a></nav>"
SLOGAN = f"<title>Anvilry</title>{MENU}<h1>Tomorrow, forged together.</h1>"


@pytest.mark.parametrize(
    ("html", "link"),
    [
        (SLOGAN, "/about"),
        ("Select a country<select><option value=/de/>Germany<option value=/gb/>Britain</select>", "/gb/"),
        (MENU.replace("about>About", "x>Blog"), "/p"),
        (f"{MENU}<a href=in.html>Enter site »</a>", "/in.html"),
        (f"{MENU}<iframe src=/pixel height=0></iframe><iframe src=/inner></iframe>", "/inner"),
        (f"{MENU}<a href=/en/>English</a>", "/about"),
        ("<a href=/de/>Deutsch</a><a href=/x>English</a><a href=/fr/>Français</a>", "/x"),
        ("<a href=/de/>Deutsch</a><a href=/fr/>Français</a>", "/de/"),
        ("<h1>Select your country</h1><a href=/at>Austria</a><a href=/c7>United Kingdom</a>", "/c7"),
        ("<base href=/site/><map><area href=start.htm></map>", "/site/start.htm"),
        ("<a href=https://other.test/about>About</a><a href=mailto:a@b.test>About</a><a href=#x>About</a>", None),
        ("<a href=/login>Enter</a><a href=/?consent=1>Continue</a><a href=/about.pdf>About</a>", None),
        ("<button onclick=\"location.href='/in';\">Enter site</button>", "/in"),
        ("<button onclick=\"setAge(); location.href='/in'\">Enter site</button>", None),
        (MENU.replace("/about", "/about-espresso-accounting"), "/about-espresso-accounting"),
        ("<a href=/a>Press</a><a href=/b>FAQ</a><a href=/c>News</a><a href=/d>Explore our world</a>", "/d"),
        pytest.param(f'<div data-state="{"x" * 60_000}"></div>{MENU}', "/about", id="after a long attribute"),
        ("<a href='http://['>About</a>", None),
    ],
)
def test_the_link_to_take(html, link):
    assert onward_link(Document(Record(url="https://a.test/"), html.encode())) == (link and f"https://a.test{link}")


@pytest.fixture
def web():
    with Web() as web:
        yield web


def test_a_second_page_stands_in_only_if_it_says_more(web, tmp_path):
    web.add("slogan.test", {"/": SLOGAN, "/about": page()})
    web.add("splash.test", {"/": "<a href=/in><img src=logo.png></a>", "/in": page()})
    web.add("gone.test", {"/": SLOGAN})
    web.add("less.test", {"/": SLOGAN, "/about": "<title>About</title><h1>Soon</h1><a href=/more>Enter</a>"})
    web.add("away.test", {"/": SLOGAN, "/about": redirect("http://full.test/")})
    web.add("robots.test", {"/": SLOGAN, "/about": page(), "/robots.txt": "User-agent: *\nDisallow: /about"})
    web.add("gate.test", {"/": "<h1>Are you over 18?</h1><a href=/in>Enter</a>", "/in": page()})
    web.add("full.test", {"/": page() + MENU, "/about": page()})
    stepped, stayed = ["slogan.test", "splash.test"], ["gone.test", "less.test", "away.test", "robots.test"]
    saved = tmp_path / "pages.warc.gz"
    records = crawl(web, [*stepped, *stayed, "gate.test", "full.test"], "--save-pages", saved).records

    for host, path in zip(stepped, ("about", "in"), strict=True):
        record = records[host]
        assert (record["status"], record["tags_from"]) == ("ok", record["url"] + path)
        assert "wrought iron gates" in phrases(record)
    for host in stayed:
        assert (records[host]["status"], records[host]["title"], "tags_from" in records[host]) == (
            "ok",
            "Anvilry",
            False,
        )
    assert (records["gate.test"]["status"], records["gate.test"]["keyphrases"]) == ("gated", [])
    for host in ("robots.test", "gate.test", "full.test"):
        assert set(paths(web, host)) == {"/robots.txt", "/"}
    assert "/more" not in paths(web, "less.test")
    assert by_input(run_sitetags("tag", saved, "--method", "fast", "--workers", 0).stdout) == records


def test_a_frame_gets_its_framesets_title_and_description_if_they_say_more(web, tmp_path):
    def frameset(title, description=""):
        return f'<title>{title}</title><meta name=description content="{description}"><frameset><frame src=/in>'

    def refresh(title):
        return f'<title>{title}</title><meta http-equiv=refresh content="0; url=/on">'

    prose = "<p>" + "We make wrought iron gates and garden railings by hand in our own workshop. " * 6
    untitled, about = f"<title>Untitled Document</title>{prose}", "Blacksmith in Harrow"
    web.add("good.test", {"/": frameset("Harrow Forge", about), "/in": untitled})
    web.add("twice.test", {"/": frameset("Harrow Forge", about), "/in": refresh("Wait"), "/on": untitled})
    web.add("masked.test", {"/": frameset("www.masked-name.com"), "/in": f"<title>Harrow Forge</title>{prose}"})
    web.add("moved.test", {"/": refresh("You are being sent on"), "/on": f"<title>Harrow Forge</title>{prose}"})
    web.add("lost.test", {"/": frameset("Harrow Forge and Smithy", about), "/in": "<title>404 Not Found</title>"})
    web.add("stuffed.test", {"/": frameset(stuffed := "ab.com " * 70 + "shop"), "/in": untitled})
    saved = tmp_path / "pages.warc.gz"
    records = crawl(web, list(web.sites), "--save-pages", saved).records

    assert by_input(run_sitetags("tag", saved, "--method", "fast", "--workers", 0).stdout) == records
    assert records.pop("lost.test")["status"] == "error_page"
    assert records.pop("stuffed.test")["title"] == stuffed
    assert {record["title"] for record in records.values()} == {"Harrow Forge"}
    for host in ("good.test", "twice.test"):
        assert (records[host]["name"], records[host]["description"]) == ("Harrow Forge", about)
        assert {"blacksmith", "wrought iron gates"} <= set(phrases(records[host]))


def test_a_refresh_keeps_the_tags_of_a_second_page_that_fails_for_now(web, tmp_path):
    saved, output = tmp_path / "pages.warc.gz", tmp_path / "tags.jsonl"

    def month(about, *flags, owner="Harrow Forge"):
        home = SLOGAN.replace("Anvilry", owner) + f"<footer>© {owner}</footer>"
        web.add("monthly.test", {"/": home, "/about": about})
        crawl(web, ["monthly.test"], "-o", output, "--save-pages", saved, *flags)
        assert by_input(run_sitetags("tag", saved, "--method", "fast", "--workers", 0).stdout) == by_input(output)
        return by_input(output)["monthly.test"]

    footer = "<footer>© Harrow Forge</footer>"
    first = month(page() + footer)
    time.sleep(2)
    failed = month(reply("Sorry", 500), "--max-age", "1s")
    assert (failed["keyphrases"], failed["tagged_at"]) == (first["keyphrases"], first["fetched_at"])
    assert failed["status"] == "ok" and "could not be read" in failed["detail"]
    mended = month(page("garden sheds") + footer, "--retry", "temporary")
    assert "garden sheds" in phrases(mended) and "tagged_at" not in mended and not mended["detail"]
    time.sleep(2)
    sold = month(reply("Sorry", 500), "--max-age", "1s", owner="Lucky Spin")
    assert sold["name"] == "Lucky Spin" and "tagged_at" not in sold
