"""`sitetags report`: write a page that charts and searches the records."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from extraction.errors import SitetagsError
from extraction.files.writing import FileKind, Output, format_of
from pipelines.store.records import read_records
from sitetags.cli.flags import CATEGORIES_HELP, Once
from sitetags.cli.terminal import printable, say
from sitetags.results.report import render

_REPORT = FileKind("a report", rb"(?s)<!doctype html>.{,200}Content-Security-Policy.{,999}<title>sitetags report<")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="RECORDS", help="the output of crawl or tag; - is standard input")
    parser.add_argument("-o", "--output", metavar="FILE", help="the page to write (default: standard output)")
    parser.add_argument("--categories", action=Once, metavar="SET", help=CATEGORIES_HELP)


def run(arguments: Namespace) -> int:
    format_of(arguments.output, "html")
    output = Output(arguments.output, _REPORT)
    if arguments.output is None and sys.stdout.isatty():
        raise SitetagsError("Name the page to write, as in -o report.html.")
    source = "Sites" if arguments.records == "-" else printable(Path(arguments.records).name)
    records = read_records(arguments.records)
    if arguments.categories:
        from sitetags.results.segments import categoriser_for

        records = categoriser_for(arguments.categories, arguments.records)(records)
    page = render(records, source)
    with output.open() as file:
        file.write(page)
    say(f"Wrote {output.path}." if output.path else "")
    return 0
