"""Crawl recorded pages over loopback HTTPS: python -m benchmarks.crawl PAGES.jsonl [--method NAME]

Checks that every page gets a record with the tags that `sitetags tag` gives it, then compares CPU with plain Scrapy.
"""

import json
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.processes import SITETAGS, cost
from extraction.hosts import site_name
from loopback import Web, reply
from pipelines.sites import parse_site
from sitetags.inputs.lines import read_json_lines
from sitetags.results.evaluate import score

ROBOTS = reply("User-agent: *\nDisallow: /admin/\nDisallow: /cart\n", content_type="text/plain")
# Recorded pages name real hosts, so none is rendered. All share one address, which must not be the bottleneck.
FLAGS = ("--browser", "never", "--per-address", "64")


class Recorded(NamedTuple):
    url: str
    html: str
    labels: list[str]


class CrawlCost(NamedTuple):
    """Milliseconds of CPU per site, all processes counted, without each program's start."""

    sitetags: float
    scrapy: float


def _by_input(lines: str) -> dict[str, dict[str, Any]]:
    return {record["input"]: record for record in map(json.loads, lines.split("\n")[:-1])}


def _records(command: Sequence[str | Path], **options: Any) -> dict[str, dict[str, Any]]:
    return _by_input(subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True, **options).stdout)


def _tag(pages: Sequence[Recorded], method: str) -> dict[str, dict[str, Any]]:
    lines = "".join(json.dumps({"url": page.url, "html": page.html}) + "\n" for page in pages)
    return _records([*SITETAGS, "tag", "-", "--method", method], input=lines)


def recorded_pages(path: Path) -> list[Recorded]:
    """Each page under a .test name that keeps its site name, which is a feature in tagging.

    Pages that only lead elsewhere are left out, since the crawl would follow them.
    """
    pages: dict[str, Recorded] = {}
    for number, (_, line) in enumerate(read_json_lines(path)):
        url = f"https://{parse_site(site_name(line['url']) + '.test').host or 'unnamed.test'}/"
        url += str(number) if url in pages else ""
        pages[url] = Recorded(url, line["html"], line.get("keyphrases", []))
    tagged = _tag(list(pages.values()), "fast")
    return [page for page in pages.values() if tagged[page.url]["status"] != "redirect"]


def check_crawl(pages: Sequence[Recorded], method: str) -> str:
    sites: dict[str, dict[str, Any]] = {}
    for page in pages:
        site = parse_site(page.url)
        sites.setdefault(site.host, {"/robots.txt": ROBOTS})[site.path] = page.html
    with Web() as web:
        for host, served in sites.items():
            web.add(host, served)
        listed = "\n".join(page.url for page in pages)
        crawled = _records(web.command("-", "--method", method, *FLAGS), input=listed, env=web.env)
    tagged = _tag(pages, method)
    if differing := [url for url in tagged if crawled.get(url, {}).get("keyphrases") != tagged[url]["keyphrases"]]:
        raise SystemExit(f"`crawl` and `tag` differ on {len(differing)} of {len(pages)} pages, such as {differing[0]}.")
    found = [[keyphrase["text"] for keyphrase in crawled[page.url]["keyphrases"]] for page in pages]
    quality = score(found, [page.labels for page in pages], 10).f1 if all(page.labels for page in pages) else None
    return f"{len(crawled)} records, with the same tags as `tag`" + (f"; F1@10 {quality:.1f}" if quality else "")


def crawl_cost(path: Path, sites: int = 1000, method: str = "fast") -> CrawlCost:
    """`sitetags crawl` beside plain Scrapy. Each site has its own host name; the pages repeat if they are too few."""
    hosts = [f"site{number}.shops.test" for number in range(sites + 1)]
    with Web() as web, TemporaryDirectory() as folder:
        for host, page in zip(hosts, cycle(recorded_pages(path))):
            web.add(host, {"/robots.txt": ROBOTS, "/": page.html})

        def seconds(count: int) -> tuple[float, float]:
            listed, output = Path(folder, "list"), Path(folder, f"{count}.jsonl")
            listed.write_text("\n".join(f"https://{host}:{web.https_port}/" for host in hosts[:count]))
            crawl = web.command(listed, "-o", output, "--method", method, *FLAGS)
            ours = cost(["env", f"SSL_CERT_FILE={web.ca_file}", *crawl])
            if sum(record["http_status"] == 200 for record in _by_input(output.read_text("utf-8")).values()) != count:
                raise SystemExit("Some sites were not fetched, so the times can't be compared.")
            return ours.cpu, cost([sys.executable, "-m", "benchmarks.plain_scrapy", listed]).cpu

        starts, wholes = seconds(1), seconds(len(hosts))
    return CrawlCost(*(1000 * (whole - start) / sites for start, whole in zip(starts, wholes, strict=True)))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, help="JSON Lines of url, html and, for F1, keyphrases")
    parser.add_argument("--method", default="fast")
    parser.add_argument("--sites", type=int, default=1000, help="how many sites to time; 0 for none")
    arguments = parser.parse_args()
    print(check_crawl(recorded_pages(arguments.pages), arguments.method), flush=True)
    if arguments.sites:
        ours, theirs = crawl_cost(arguments.pages, arguments.sites, arguments.method)
        print(f"CPU per site: {ours:.1f} ms, plain Scrapy {theirs:.1f} ms ({ours / theirs:.2f}x)")


if __name__ == "__main__":
    main()
