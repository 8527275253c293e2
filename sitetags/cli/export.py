"""`sitetags export`: send records to Elasticsearch, or write them as CSV, xlsx or JSON Lines."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler.domain_list import DomainList, ListOptions
from extraction.errors import SitetagsError
from extraction.fingerprint import with_other_categories
from extraction.record import Record
from extraction.tables.writing import TableOutput
from pipelines.store.elasticsearch.documents import Write
from pipelines.store.elasticsearch.following import ExportOptions, Follower
from pipelines.store.records import read_records
from sitetags.cli.flags import CATEGORIES_HELP, Once, add_flags
from sitetags.cli.terminal import say
from sitetags.results.joining import ListFields
from sitetags.results.spreadsheet import EXPORT_HEADER, write_joined, write_records

if TYPE_CHECKING:
    from sitetags.results.segments import AnyCategoriser


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="RECORDS", help="the output of `crawl` or `tag`; - is standard input")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="a .csv, .xlsx or .jsonl (default: CSV on standard output)"
    )
    parser.add_argument("--join", metavar="LIST", help="your domain list, whose rows and columns are kept")
    parser.add_argument("--categories", action=Once, metavar="SET", help=CATEGORIES_HELP)
    add_flags(parser, ListOptions, without={"limit"})
    add_flags(parser, ExportOptions)


def run(arguments: Namespace) -> int:
    options = ExportOptions.from_values(vars(arguments))
    if options.elasticsearch and arguments.output:
        raise SitetagsError("Give either -o or --elasticsearch; for both, run the command twice.")
    if arguments.index and not options.elasticsearch:
        raise SitetagsError("--index needs --elasticsearch URL.")
    if arguments.records == arguments.join == "-":
        raise SitetagsError("Only one of the records and the list can come from standard input.")
    if Path(arguments.records).is_file() or not (arguments.records == "-" or Path(arguments.records).exists()):
        next(read_records(arguments.records), None)  # Refuse a wrong file before anything is created.
    inputs = [arguments.records, arguments.join, arguments.categories]
    output = TableOutput(arguments.output, "an earlier export", EXPORT_HEADER, inputs=inputs)
    with ExitStack() as closing:
        domains = None
        if arguments.join:
            domains = closing.enter_context(DomainList(arguments.join, ListOptions.from_values(vars(arguments))))
        categoriser = None
        if arguments.categories:
            from sitetags.results.segments import categoriser_for

            categoriser = categoriser_for(arguments.categories, arguments.records)
        if options.elasticsearch:
            summary, complete = _to_index(Path(arguments.records), domains, categoriser, options)
        else:
            summary, complete = _to_table(arguments.records, domains, categoriser, output), True
    say(*(domains.notes if domains else ()), summary)
    return 0 if complete else 1


def _to_index(
    records: Path, domains: DomainList | None, categoriser: "AnyCategoriser | None", options: ExportOptions
) -> tuple[str, bool]:
    from tqdm import tqdm

    fields = ListFields(domains) if domains else None
    variant = fields.digest if fields else ""
    variant += sha256(categoriser.digest.encode()).hexdigest() if categoriser else ""
    with tqdm(unit=" records", disable=None, leave=False, delay=1) as progress:

        def prepare(batch: list[Record]) -> list[Write]:
            progress.update(len(batch))
            ready = categoriser(batch) if categoriser else batch
            return [Write(record, fields.of(record.input) if fields else None) for record in ready]

        return Follower(options, records, prepare, variant).finish()


def _to_table(
    source: str, domains: DomainList | None, categoriser: "AnyCategoriser | None", output: TableOutput
) -> str:
    records = read_records(source)
    if categoriser:
        tagger = cache(partial(with_other_categories, digest=categoriser.digest))
        records = (replace(own, tagger=tagger(own.tagger)) for own in categoriser(records))
    count = write_joined(records, domains, output) if domains else write_records(records, output)
    return f"Wrote {count:,} rows to {output.path}." if output.path else ""
