"""`sitetags tag`: tag saved pages or texts."""

import os
import stat
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from extraction.errors import SitetagsError
from extraction.files.writing import FileKind, Output, format_of
from extraction.options import TagOptions
from extraction.record import Record
from extraction.runtime.batching import take_batch
from extraction.runtime.runner import FEW_DOCUMENTS, StageRunner, sized_for
from pipelines.store.records import read_records
from sitetags.cli.flags import add_flags
from sitetags.cli.terminal import printable, say, table
from sitetags.inputs import Inputs

_FEW_BYTES = 20_000_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help='HTML or text files, folders, WARC, or JSON Lines of {"url", "html"} or {"text", "title"}; '
        "plain or compressed; - is standard input",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write the records here (default: standard output)")
    add_flags(parser, TagOptions)


def run(arguments: Namespace) -> int:
    options = TagOptions.from_values(vars(arguments))
    format_of(arguments.output, "jsonl")
    output = Output(arguments.output, _OWN_OUTPUT, inputs=arguments.inputs)
    inputs = Inputs(arguments.inputs, _file_status(output.path))
    documents = iter(inputs)
    first = take_batch(islice(documents, FEW_DOCUMENTS + 1), lambda document: document.size, _FEW_BYTES)
    is_all = len(first) <= FEW_DOCUMENTS and sum(document.size for document in first) < _FEW_BYTES
    if not first:
        raise SitetagsError("Found no page or text to tag; in a folder, texts need a name that ends in .txt.")
    if len(first) == 1 and inputs.problems:
        raise SitetagsError(inputs.problems[0])
    alone = is_all and len(first) == 1
    statuses = Counter[str]()
    with StageRunner(sized_for(options, few=is_all)) as runner, output.open(in_place=True) as stream:
        records = runner.map(chain(first, documents))
        on_terminal = stream.isatty()
        has_progress = sys.stderr.isatty() and not (is_all or on_terminal)
        for record in _with_progress(records, inputs) if has_progress else records:
            statuses[record.status] += 1
            readable = alone and on_terminal and arguments.output is None
            stream.write(f"{_readable(record)}\n".encode() if readable else record.to_line())
            if not output.path:
                stream.flush()
    if output.path or not alone or inputs.passed_over:
        _summarise(statuses, inputs)
    return 1 if inputs.problems else 0


def _file_status(output: Path | None) -> os.stat_result | None:
    """Of the output, if it is a file that might also be read."""
    with suppress(OSError):
        status = output.stat() if output else os.fstat(1)
        return status if stat.S_ISREG(status.st_mode) else None
    return None


def _is_own(output: Path) -> bool:
    """Records that were fetched may be a crawl's, which can't be made again."""
    return not any(record.fetched_at for record in read_records(output))


_OWN_OUTPUT = FileKind("an earlier output of `tag`, or has records of fetched pages, as a crawl's has", _is_own)


def _with_progress(records: Iterator[Record], inputs: Inputs) -> Iterator[Record]:
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}, {remaining} left]" if inputs.size else "{desc} [{elapsed}]"
    with tqdm(total=inputs.size, bar_format=layout, leave=False, smoothing=0, miniters=0) as bar:
        for done, record in enumerate(records, 1):
            bar.set_description_str(f"{done:,} documents, {done / bar.format_dict['elapsed']:,.0f}/s", False)
            bar.update(inputs.bytes_read - bar.n)
            yield record


def _summarise(statuses: Counter[str], inputs: Inputs) -> None:
    total = statuses.total()
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    say(f"{total:,} document{'s' * (total != 1)}: {counts}.")
    if inputs.passed_over:
        say(f"Files passed over as not HTML, text, JSON Lines or WARC: {inputs.passed_over:,}.")
    say(*(f"sitetags: {problem}" for problem in inputs.problems))


def _readable(record: Record) -> str:
    facts = [record.status, record.language, f"{record.words:,} words", record.method]
    lines = [record.title or record.input or "", ", ".join(filter(None, facts))]
    lines += filter(None, [record.detail, record.redirect_to or None])
    if record.categories:
        lines.append("Categories: " + ", ".join(f"{c.name} ({c.score:.2f})" for c in record.categories))
    lines = [printable(line) for line in lines]
    if record.keyphrases:
        rows = [["score", "keyphrase", "found in", "concept" * any(phrase.concept for phrase in record.keyphrases)]]
        for phrase in record.keyphrases:
            concept = phrase.concept.title if phrase.concept else ""
            rows.append(
                [f"{phrase.score:.2f}", phrase.text + " (brand)" * phrase.brand, ", ".join(phrase.zones), concept]
            )
        heading, *shown = table(rows).split("\n")
        lines += ["", heading]
        for phrase, row in zip(record.keyphrases, shown, strict=True):
            lines.append(row)
            if explain := phrase.explain:
                parts = ", ".join(f"{name} {value:.2f}" for name, value in explain.parts.items())
                lines += [f"{'':9}{parts}", printable(f'{"":9}{explain.count}x, first in "{explain.context}"')]
    return "\n".join(lines)
