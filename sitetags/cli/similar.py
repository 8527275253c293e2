"""`sitetags similar`: find the sites nearest to some examples, or to a text."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crawler.domain_list import DomainList, ListOptions
from extraction.errors import SitetagsError
from extraction.identity import parse_site
from extraction.options import Options, number, one_of, option
from extraction.tables.writing import TableOutput
from sitetags.cli.flags import add_flags
from sitetags.cli.terminal import say, table

_HEADER = "input,domain,url,score,matched,name,title,shared,keyphrases$"
_SHOWN_PHRASES = 4


@dataclass(frozen=True, kw_only=True)
class SimilarOptions(Options):
    """results"""

    top: int | None = option(None, number(int, 1, 100_000), "N", "how many sites in all (default: 10 an example)")
    format: str | None = option(None, one_of("table", "jsonl"), "table|jsonl", "default: a table on a terminal")
    device: str = option("auto", one_of("auto", "cpu", "cuda", "mps"), "auto|cpu|cuda|mps", "where the model runs")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="RECORDS", help="the output of crawl or tag")
    parser.add_argument("terms", nargs="*", metavar="SITE|TEXT", help="sites in the records, or words in any language")
    parser.add_argument("--examples", metavar="LIST", action="append", help="sites to find more of")
    parser.add_argument("--except", metavar="LIST", action="append", dest="excluded", help="sites to leave out")
    parser.set_defaults(examples=[], excluded=[])
    parser.add_argument("-o", "--output", metavar="FILE", help="a .csv, .xlsx or .jsonl (default: standard output)")
    add_flags(parser, ListOptions, without={"limit"})
    add_flags(parser, SimilarOptions)


def run(arguments: Namespace) -> int:
    options, lists = SimilarOptions.from_values(vars(arguments)), ListOptions.from_values(vars(arguments))
    if options.format and arguments.output:
        raise SitetagsError("Give either -o or --format; the file's name decides its format.")
    inputs = [arguments.records, *arguments.examples, *arguments.excluded]
    default = "csv" if arguments.output not in (None, "-") else "jsonl"
    output = TableOutput(arguments.output, "a list of lookalikes", _HEADER, inputs=inputs, default=default)
    examples, excluded = _sites_in(arguments.examples, lists), _sites_in(arguments.excluded, lists)
    if not (arguments.terms or examples):
        raise SitetagsError("Name a site or describe it in words, or give --examples a list of sites.")
    from sitetags.results.embedding import SiteEmbedder
    from sitetags.results.similar import Neighbour, Similar

    similar = Similar(Path(arguments.records).expanduser(), SiteEmbedder(options.device))
    neighbours = similar.search(arguments.terms, options.top, examples, excluded)
    if output.path or options.format == "jsonl" or not (options.format or sys.stdout.isatty()):
        count = output.write(Neighbour._fields, neighbours)
        say(f"Wrote {count:,} sites to {output.path}." if output.path else "")
    else:
        rows = [["score", "site", "matched", "name", "shared keyphrases"]]
        for site in neighbours:
            name, shared = _cut(site.name or site.title), ", ".join(site.shared[:_SHOWN_PHRASES])
            rows.append([f"{site.score:.2f}", site.input or "", _cut(site.matched), name, shared])
        sys.stdout.buffer.write(table(rows).encode() + b"\n")
    return 0


def _sites_in(paths: list[str], options: ListOptions) -> list[str]:
    sites: list[str] = []
    for path in paths:
        with _open_list(path, options) as domains:
            found = list(domains.inputs())
        if bad := [text for text in found if parse_site(text).problem]:
            if len(bad) == len(found):
                raise SitetagsError(f"{path} names no site (it begins {bad[0][:100]!r}); it needs domains or URLs.")
            domains.notes.append(f"{len(bad):,} cell(s) of {path} name no site, such as {bad[0][:100]!r}.")
        sites += found
        say(*domains.notes)
    return sites


def _open_list(path: str, options: ListOptions) -> DomainList:
    """--column is for the lists that have it, since one name seldom suits them all."""
    try:
        return DomainList(path, options)
    except SitetagsError:
        if options.column and path != "-":
            with suppress(SitetagsError):
                return DomainList(path)
        raise


def _cut(text: str | None, length: int = 30) -> str:
    return text[: length - 1] + "…" if text and len(text) > length else text or ""
