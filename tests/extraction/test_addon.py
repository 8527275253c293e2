"""The add-on in a stranger's project, which has its own `crawler` and `pipelines` modules."""

import functools
import http.server
import json
import subprocess
import sys
import threading

import pytest

from sitetags import Tagger
from tests.extraction.pages import FORGE

SPIDER = """
import dataclasses, scrapy

class Fit(scrapy.Item):
    kind = scrapy.Field()
    tags = scrapy.Field()

class Unfit(scrapy.Item):
    kind = scrapy.Field()

@dataclasses.dataclass
class Plain:
    kind: str
    tags: list = None

class Mine(scrapy.Spider):
    name = "mine"

    async def start(self):
        yield scrapy.Request(self.base + "/index.html")

    def parse(self, response):
        yield from [{"kind": "dict"}, Fit(kind="item"), Plain("dataclass"), Unfit(kind="unfit"), Unfit(kind="unfit")]
        yield response.follow("data.json", lambda _: [{"kind": "json"}])
"""
SETTINGS = """
SPIDER_MODULES = ["crawler"]
ITEM_PIPELINES = {"pipelines.Keep": 1}
ADDONS = {"sitetags.Addon": 0}
SITETAGS_FIELD, SITETAGS_METHOD, SITETAGS_TOP = "tags", "fast", "4"
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
LOG_LEVEL = "WARNING"
"""


@pytest.fixture
def base(tmp_path):
    (tmp_path / "index.html").write_text(FORGE)
    (tmp_path / "data.json").write_text("{}")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    "extra", [[], ["-sTWISTED_REACTOR=twisted.internet.selectreactor.SelectReactor", "-sSITETAGS_WORKERS=1"]]
)
def test_items_from_html_gain_the_field(base, tmp_path, extra):
    files = {
        "crawler.py": SPIDER,
        "pipelines.py": "class Keep:\n    def process_item(self, item):\n        return item\n",
        "settings.py": SETTINGS,
        "scrapy.cfg": "[settings]\ndefault = settings\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    command = [sys.executable, "-m", "scrapy", "crawl", "mine", "-a", f"base={base}", "-O", "out.json", *extra]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.stderr.count("Unfit has no field 'tags'") == done.stderr.count("ERROR") == 1, done.stderr
    tags = Tagger(method="fast", top=4).tag(FORGE, base).to_dict()["keyphrases"]
    items = {item["kind"]: item.get("tags") for item in json.loads((tmp_path / "out.json").read_text())}
    assert items == {"dict": tags, "item": tags, "dataclass": tags, "unfit": None, "json": None}
