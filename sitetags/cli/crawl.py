"""`sitetags crawl`"""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from crawler.run.crawl_run import OPTION_GROUPS, CrawlRun, RunOptions, start_runner
from sitetags.cli.flags import add_flags
from sitetags.cli.terminal import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domains", metavar="DOMAINS", help="a list as text, CSV, TSV or xlsx; - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the records; the same command continues it (default: standard output)"
    )
    parser.add_argument("--ray", metavar="ADDRESS|local", help="crawl on a Ray cluster; needs the [ray] extra")
    parser.add_argument("-v", "--verbose", action="store_true", help="show Scrapy's log, with every request")
    for group in OPTION_GROUPS:
        add_flags(parser, group, without={"output", "allow_network"})
    parser.add_argument(
        "--allow-network", action="append", metavar="CIDR", help="a non-public network that may be crawled; repeatable"
    )


def _set_up_log(*, verbose: bool) -> None:
    handler = logging.StreamHandler()
    if verbose:
        handler.setFormatter(logging.Formatter("%(asctime)s [%(name)s] %(message)s"))
        logging.getLogger("crawler").setLevel(logging.DEBUG)
    else:
        handler.addFilter(lambda entry: entry.name.startswith(("crawler", "pipelines")))
    logging.getLogger().addHandler(handler)


def _carry_out(run: CrawlRun[Any], crawl: Callable[[], None]) -> int:
    try:
        with run:
            crawl()
            return 0 if run.finish() else 1
    finally:
        if not isinstance(sys.exception(), BrokenPipeError):
            say(*run.summary())
        if isinstance(sys.exception(), KeyboardInterrupt):
            say(f"Stopped. {run.how_to_continue}")


def prepare(
    kind: type[CrawlRun[Any]], options: RunOptions, *, ray: str | None, verbose: bool
) -> tuple[CrawlRun[Any], Callable[[], None]]:
    """The run, opened and checked, and the call that crawls for it here or on a cluster."""
    _set_up_log(verbose=verbose)
    if ray:
        from crawler.cluster.driver import Cluster

        driven = kind(options, partial(Cluster, address=ray))
        return driven, partial(driven.runner.crawl, driven)
    from crawler.run.process import run_spider

    local = kind(options, start_runner)
    return local, partial(run_spider, local, options.crawl, verbose=verbose)


def run(arguments: Namespace) -> int:
    options = RunOptions.from_values(arguments.domains, vars(arguments))
    return _carry_out(*prepare(CrawlRun, options, ray=arguments.ray, verbose=arguments.verbose))
