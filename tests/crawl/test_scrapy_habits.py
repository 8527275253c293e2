"""Scrapy's own settings and downloader middlewares, under `scrapy crawl homepages`."""

import json
import time
from itertools import pairwise

import pytest
from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse
from scrapy.settings import Settings

from crawler.fetch.downloader import refuse_unusable
from extraction.errors import SitetagsError
from loopback import Site, Web, reply
from tests.crawl.helpers import by_input, page, phrases
from tests.crawl.test_command import scrapy_crawl

OTHER, PRIVATE = "127.0.0.2", "127.0.0.3"


@pytest.fixture
def web():
    with Web(["127.0.0.1", OTHER, PRIVATE]) as web:
        web.allowed.remove(PRIVATE)
        yield web


def crawl(web, tmp_path, names, *settings, **options):
    (tmp_path / "list").write_text("\n".join(names))
    flags = ["-a", f"domains={tmp_path / 'list'}", *(f"--set={setting}" for setting in settings)]
    done = scrapy_crawl(web, *flags, method="fast", workers=0, **options)
    assert done.returncode == 0, done.stderr
    return by_input(done.stdout)


def test_the_delay_is_by_address_and_charged_to_no_site_and_the_user_agent_is_sent(web, tmp_path):
    times = {"127.0.0.1": [], OTHER: []}

    async def timed(request):
        times[web.find(request.host).address].append(time.monotonic())
        return await reply(page())(request)

    for number, address in enumerate([*times] * 4):
        web.add(f"site{number}.shops.test", Site({"*": timed}, address=address))
    records = crawl(web, tmp_path, web.sites, "DOWNLOAD_DELAY=0.5", "USER_AGENT=AcmeBot/2", timeout=2)
    assert [record["status"] for record in records.values()] == ["ok"] * 8
    assert all(each[-1] - each[0] > 3 for each in times.values())
    assert min(later - earlier for earlier, later in pairwise(sorted(times["127.0.0.1"] + times[OTHER]))) < 0.4
    assert {hit.user_agent for hit in web.hits} == {"AcmeBot/2"}


class Meddling:
    def process_request(self, request):
        request.headers.setdefault("User-Agent", "Meddler")
        if "answered.test" in request.url:
            return HtmlResponse(request.url, body=page("crème brûlée"), encoding="utf-8")
        if "dropped.test" in request.url:
            raise IgnoreRequest
        return Request(request.url.replace("//to-", "//")) if "//to-" in request.url else None

    def process_response(self, request, response):
        is_forge = response.css("h1::text").get() == "Wrought iron gates"
        return response.replace(body=response.text.replace("wrought iron", "carved oak")) if is_forge else response


def test_a_middleware_can_change_answer_and_drop_requests_but_not_reach_a_refused_address(web, tmp_path):
    web.add("gates.test", page())
    web.add("private.test", Site(page(), address=PRIVATE))
    names = ["gates.test", "answered.test", "to-gates.test", "dropped.test", "to-private.test"]
    records = crawl(web, tmp_path, names, "DOWNLOADER_MIDDLEWARES=" + json.dumps({f"{__name__}.Meddling": 1}))
    assert [records[name]["status"] for name in names] == ["ok", "ok", "ok", "failed", "address_refused"]
    assert "carved oak gates" in phrases(records["gates.test"]) and records["answered.test"]["title"] == "Crème brûlée"
    assert {(hit.host, hit.user_agent) for hit in web.hits} == {("gates.test", "Meddler")}


class Faulty:
    def process_request(self, request):
        raise ValueError("a slip of the user's")


def test_a_fault_in_a_middleware_is_logged(web, tmp_path):
    (tmp_path / "list").write_text("gates.test")
    setting = "--set=DOWNLOADER_MIDDLEWARES=" + json.dumps({f"{__name__}.Faulty": 1})
    done = scrapy_crawl(web, "-a", f"domains={tmp_path / 'list'}", setting, method="fast", workers=0)
    assert by_input(done.stdout)["gates.test"]["status"] == "failed" and "a slip of the user's" in done.stderr


def test_default_headers_may_have_any_case_or_no_value(web, tmp_path):
    sent = []
    web.add("gates.test", lambda request: sent.append(request.headers) or reply(page())(request))
    crawl(web, tmp_path, web.sites, 'DEFAULT_REQUEST_HEADERS={"user-agent": "AcmeBot", "Accept-Language": null}')
    assert sent[0].getall("User-Agent") == ["AcmeBot"] and "Accept-Language" not in sent[0]


@pytest.mark.parametrize("setting", ["HTTPCACHE_ENABLED=1", "ROBOTSTXT_OBEY=False", "CONCURRENT_REQUESTS=1"])
def test_a_setting_that_cannot_work_is_refused_by_name(setting):
    name, value = setting.split("=")
    with pytest.raises(SitetagsError, match=name):
        refuse_unusable(Settings({name: value}))


def test_a_setting_that_says_what_we_do_anyway_is_accepted():
    assert refuse_unusable(Settings({"ROBOTSTXT_OBEY": "True", "HTTPCACHE_ENABLED": "0"})) is None
