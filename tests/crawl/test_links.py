"""Deep links that are gone, and accounts on shared platforms."""

import pytest

from loopback import Web, redirect, reply
from tests.command import run_sitetags
from tests.crawl.helpers import body, by_input, crawl, page, paths, phrases

PLATFORM = f"<title>Etsy - Shop for handmade gifts</title>{body('handmade gifts')}"
LOGIN = f"<title>Log in or sign up | Facebook</title>{body('friends and family')}"
SHOP = f"<title>Varn Forge - Etsy</title><p>Etsy seller since 2010. Shop on Etsy.</p>{body()}"
WEB = {
    "forge.test": {"/": page(), "/gone": reply("Gone", 410), "/soft": "<title>404 Not Found</title>Page not found"},
    "closed.test": {"/": reply("No", 403)},
    "campus.test": page("university courses"),
    "etsy.test": {"/": PLATFORM, "/shop/VarnForge": SHOP, "/shop/Moved": redirect("/"), "/shop/Masked": PLATFORM},
    "facebook.test": {"/": LOGIN, "/login/": LOGIN, "/forge": redirect("/login/?next=forge"), "/walled": LOGIN},
    "to-shop.test": redirect("https://etsy.test/shop/VarnForge"),
    "to-social.test": redirect("https://facebook.test/forge"),
    "forge.wordpress.test": redirect("https://wordpress.test/"),
    "wordpress.test": page("blog hosting"),
}
GONE = ["forge.test/old/page.html", "forge.test/gone", "forge.test/soft"]
LEFT_GONE = ["closed.test/old", "campus.test/~smith/", "etsy.test/shop/Closed"]
THE_PLATFORMS = [
    *("etsy.test/shop/Moved", "etsy.test/shop/Masked", "facebook.test/forge", "facebook.test/walled"),
    *("to-social.test", "forge.wordpress.test"),
]
ACCOUNTS = ["etsy.test/shop/VarnForge", "to-shop.test"]


@pytest.fixture(scope="module")
def web():
    with Web() as web:
        for name, site in WEB.items():
            web.add(name, site)
        yield web


@pytest.fixture(scope="module")
def records(web):
    inputs = [*GONE, *LEFT_GONE, *THE_PLATFORMS, *ACCOUNTS, "etsy.test"]
    return crawl(web, inputs, "--browser", "never").records


@pytest.mark.parametrize("text", GONE)
def test_the_homepage_stands_in_for_a_page_that_is_gone(records, text):
    record = records[text]
    assert (record["status"], record["url"]) == ("ok", "https://forge.test/") and "is gone" in record["detail"]
    assert "wrought iron gates" in phrases(record)


def test_but_not_someone_elses_homepage_or_a_broken_one(records, web):
    assert [records[text]["http_status"] for text in LEFT_GONE] == [404] * 3
    assert "/" not in paths(web, "campus.test")


@pytest.mark.parametrize("text", THE_PLATFORMS)
def test_the_platforms_own_page_gives_an_account_nothing(records, text):
    record = records[text]
    assert record["status"] != "ok" and not record["name"] and not record["keyphrases"]


@pytest.mark.parametrize("text", ACCOUNTS)
def test_an_accounts_page_is_tagged_without_the_platforms_name(records, text):
    record = records[text]
    assert record["name"] == "Varn Forge" and "wrought iron gates" in phrases(record)
    assert not any("etsy" in phrase for phrase in phrases(record))


def test_a_platform_that_is_itself_on_the_list_is_tagged(records):
    assert "handmade gifts" in phrases(records["etsy.test"])


def test_saved_pages_keep_what_only_the_fetch_could_tell(web, tmp_path):
    web.add("shy.test", {"/robots.txt": reply("<p>Oops", 500), "/": page()})
    inputs, pages = ["forge.test/gone", "shy.test"], tmp_path / "pages.warc.gz"
    crawled = crawl(web, inputs, "--browser", "never", "--save-pages", pages).records
    again = by_input(run_sitetags("tag", pages, "--method", "fast").stdout)
    assert [again[text]["detail"] for text in inputs] == [crawled[text]["detail"] for text in inputs]
    assert "is gone" in again["forge.test/gone"]["detail"] and "robots.txt" in again["shy.test"]["detail"]
