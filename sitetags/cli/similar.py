"""`sitetags similar`: find the sites nearest to a domain or a text."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path

import msgspec

from extraction.errors import SitetagsError
from extraction.options import Options, number, one_of, option
from sitetags.cli.flags import add_flags
from sitetags.cli.terminal import table

_SHOWN_PHRASES = 4


@dataclass(frozen=True, kw_only=True)
class SimilarOptions(Options):
    """results"""

    top: int = option(10, number(int, 1, 100_000), "N", "how many sites")
    format: str | None = option(None, one_of("table", "jsonl"), "table|jsonl", "default: a table on a terminal")
    device: str = option("auto", one_of("auto", "cpu", "cuda", "mps"), "auto|cpu|cuda|mps", "where the model runs")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="RECORDS", help="the output of crawl or tag")
    parser.add_argument("terms", nargs="+", metavar="DOMAIN|TEXT", help="sites in the records, or words in English")
    add_flags(parser, SimilarOptions)


def run(arguments: Namespace) -> int:
    options = SimilarOptions.from_values(vars(arguments))
    if arguments.records == "-":
        raise SitetagsError("`similar` keeps its index beside the records, so it needs them in a file.")
    from sitetags.results.embedding import SiteEmbedder
    from sitetags.results.similar import Similar

    similar = Similar(Path(arguments.records).expanduser(), SiteEmbedder(options.device))
    neighbours = similar.search(arguments.terms, options.top)
    if options.format == "jsonl" or not (options.format or sys.stdout.isatty()):
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(neighbours))
    else:
        rows = [
            [f"{site.score:.2f}", site.input or "", _cut(site.title or "", 40), ", ".join(site.shared[:_SHOWN_PHRASES])]
            for site in neighbours
        ]
        sys.stdout.buffer.write(table([["score", "site", "title", "shared keyphrases"], *rows]).encode() + b"\n")
    return 0


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
