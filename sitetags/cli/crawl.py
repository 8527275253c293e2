"""`sitetags crawl`"""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from crawler.job import OPTION_GROUPS, Job, Plan, start_engine
from sitetags.cli.flags import add_flags
from sitetags.cli.terminal import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domains", metavar="DOMAINS", help="a list as text, CSV, TSV or xlsx; - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the records; the same command continues it (default: standard output)"
    )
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


def _carry_out(job: Job[Any], crawl: Callable[[], None]) -> int:
    interrupted = False
    try:
        with job:
            crawl()
            return 0 if job.finish() else 1
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        if not isinstance(sys.exception(), BrokenPipeError):
            for line in job.summary() + ["Stopped. Run the same command again to continue."] * interrupted:
                print(printable(line), file=sys.stderr)


def run(arguments: Namespace) -> int:
    plan = Plan.from_values(arguments.domains, vars(arguments))
    _set_up_log(verbose=arguments.verbose)
    job = Job(plan, start_engine)

    def crawl() -> None:
        from crawler.running import run_spider

        run_spider(job, plan.crawl, {"LOG_LEVELS": {} if arguments.verbose else {"scrapy": "WARNING"}})

    return _carry_out(job, crawl)
