"""The crawl's rules as pure functions. Nothing here opens a socket."""

from ipaddress import IPv6Address, ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from protego import Protego
from yarl import URL

from crawler.fetch.addresses import is_allowed
from crawler.fetch.attempts import attempts_for
from crawler.fetch.client import next_url
from crawler.fetch.failure import FetchError
from crawler.fetch.robots import MAX_ROBOTS_BYTES, allows
from crawler.options import CrawlOptions
from extraction.identity import parse_site

seeded = settings(derandomize=True, deadline=None)

NOT_PUBLIC = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/4",
    "240.0.0.0/4",
    "::/96",
    "64:ff9b:1::/48",
    "100::/64",
    "2001::/32",
    "2001:db8::/32",
    "fc00::/7",
    "fe80::/10",
    "fec0::/10",
    "ff00::/8",
]


def spellings(address):
    """An address, and the IPv6 addresses that lead to it."""
    number = int(address)
    embedded = (0xFFFF << 32 | number, 0x64FF9B << 96 | number, 0x2002 << 112 | number << 80)
    return [str(address), *(str(IPv6Address(each)) for each in embedded if address.version == 4)]


@seeded
@given(st.integers(0, 2**128))
def test_no_spelling_of_a_non_public_address_is_allowed_until_its_network_is_named(offset):
    for network in map(ip_network, NOT_PUBLIC):
        for text in spellings(network[offset % network.num_addresses]):
            assert not is_allowed(text, []) and is_allowed(text, [network])


@pytest.mark.parametrize("text", ["11.0.0.1", "172.32.0.1", "2a00::1", "64:ff9b::11.0.0.1"])
def test_public_addresses_are_allowed(text):
    assert is_allowed(text, [])


@seeded
@given(st.sampled_from(["", "//", "http://", "https://a.test", "file:", "http://[", "//a@"]), st.text(max_size=12))
def test_any_location_gives_a_web_address_or_a_redirect_error(start, rest):
    try:
        url = next_url(URL("https://a.test/"), start + rest)
    except FetchError as failure:
        assert failure.status == "redirect_error"
    else:
        assert url.scheme in ("http", "https") and url.raw_host and not url.user and str(url).isascii()


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("a.test", "https://a.test/ https://www.a.test/ http://a.test/ http://www.a.test/"),
        (
            "www.a.test:8080/x",
            "https://www.a.test:8080/x https://a.test:8080/x http://www.a.test:8080/x http://a.test:8080/x",
        ),
        ("http://[2001:db8::1]", "http://[2001:db8::1]/ https://[2001:db8::1]/"),
    ],
)
def test_the_order_of_attempts(text, urls):
    assert [str(attempt.url) for attempt in attempts_for(parse_site(text)) if not attempt.is_fallback] == urls.split()


PIECES = st.lists(st.sampled_from(["a", "b", "/", "*", "%C3%A9"]), max_size=4).map("".join)
RULES = st.builds("{}: /{}{}".format, st.sampled_from(["Allow", "Disallow"]), PIECES, st.sampled_from(["", "$"]))
AGENTS = st.sampled_from(["User-agent: *", "User-agent: SiteTags", "user-agent:other # note"])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(AGENTS | RULES, max_size=8), PIECES)
def test_robots_rules_agree_with_scrapys_parser(lines, path):
    path, text = "/" + path.replace("*", ""), "\n".join(lines)
    assert allows(text.encode(), "sitetags", path) == Protego.parse(text).can_fetch(f"http://a.test{path}", "sitetags")


def test_a_rule_that_the_size_limit_cuts_is_dropped_whole():
    start = b"User-agent: *\nDisallow: /first\n"
    padding = b"#" * (MAX_ROBOTS_BYTES - len(start) - len(b"\nDisallow: /"))
    rules = start + padding + b"\nDisallow: /private\n"
    assert allows(rules, "sitetags", "/") and not allows(rules, "sitetags", "/first")


@pytest.mark.parametrize(
    ("text", "server"), [("192.0.2.1", "192.0.2.1:53"), ("::1", "[::1]:53"), ("[::1]:54", "[::1]:54")]
)
def test_name_servers(text, server):
    assert CrawlOptions(dns=text).dns == server
