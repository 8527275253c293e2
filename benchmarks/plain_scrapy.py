"""The yardstick for a crawl: plain Scrapy fetching robots.txt and the page, and doing nothing with either.

Reads URLs from a file. Every name resolves to loopback, at no cost.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy.resolver import CachingThreadedResolver
from twisted.internet.defer import Deferred, succeed


class LoopbackResolver(CachingThreadedResolver):
    def getHostByName(self, name: str, timeout: Any = ()) -> Deferred[str]:
        return succeed("127.0.0.1")


class PlainSpider(scrapy.Spider):
    name = "plain"

    def parse(self, response: Response) -> Iterator[dict[str, Any]]:
        yield {"url": response.url, "bytes": len(response.body)}


def main() -> None:
    process = AsyncCrawlerProcess(
        {
            "ROBOTSTXT_OBEY": True,
            "CONCURRENT_REQUESTS": 64,
            "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",  # The default is slow with many hosts.
            "TWISTED_DNS_RESOLVER": LoopbackResolver,
            "METAREFRESH_ENABLED": False,
            "HTTPPROXY_ENABLED": False,
            "TELNETCONSOLE_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
            "LOG_LEVEL": "ERROR",
        }
    )
    crawler = process.create_crawler(PlainSpider)
    urls = Path(sys.argv[1]).read_text().split()
    process.crawl(crawler, start_urls=urls)
    process.start()
    if crawler.stats.get_value("item_scraped_count") != len(urls):
        raise SystemExit("Some sites were not fetched.")


if __name__ == "__main__":
    main()
