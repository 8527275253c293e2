"""`sitetags learn`: make a set of categories from example sites."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from operator import eq
from pathlib import Path

from crawler.domain_list import DomainList, ListOptions
from extraction.categories.categories import CATEGORIES
from extraction.categories.labels import read_labels
from extraction.errors import SitetagsError
from extraction.files.reading import PACKERS
from extraction.files.writing import Output
from pipelines.store.records import read_records
from sitetags.cli.flags import add_flags
from sitetags.cli.terminal import printable, say, table
from sitetags.results.embedding import SiteEmbedder
from sitetags.results.examples import Lesson, read_examples, teach

_CONFUSIONS, _LOST = 5, 20
_MANY_OUTSIDE = 0.3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="RECORDS", help="the output of `crawl` or `tag`, with the example sites")
    parser.add_argument("examples", metavar="EXAMPLES", help="a table of sites and their categories")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the file to give to --categories")
    parser.add_argument("--category-column", metavar="NAME", help="by name or number, if two could be it")
    parser.add_argument("--categories", metavar="FILE", help="labels with descriptions, or that have no examples")
    add_flags(parser, ListOptions, without={"limit"})


def run(arguments: Namespace) -> int:
    output = Output(arguments.output, CATEGORIES, inputs=[arguments.records, arguments.examples, arguments.categories])
    if not output.path or output.path.suffix.lower() in PACKERS:
        raise SitetagsError("Name a plain file to write, as in -o my.categories.")
    if arguments.records == arguments.examples == "-":
        raise SitetagsError("Only one of the records and the examples can come from standard input.")
    described = read_labels(Path(arguments.categories).expanduser()) if arguments.categories else []
    with DomainList(arguments.examples, ListOptions.from_values(vars(arguments))) as sites:
        examples, labels = read_examples(sites, arguments.category_column, described)
    say(*sites.notes)
    lesson = teach(examples, labels, read_records(arguments.records), SiteEmbedder())
    with output.open() as file:
        file.write(lesson.categories.to_bytes())
    print(_summary(lesson))
    say(f"Wrote {output.path}. Use it with --categories {output.path}.")
    return 0


def _summary(lesson: Lesson) -> str:
    count = len(lesson.answers)
    learned, named = (sum(map(eq, lesson.answers, own)) / count for own in (lesson.held_out, lesson.by_names))
    parts = [
        f"Learned {len(lesson.categories.lineages):,} categories from {count:,} examples.\n"
        f"Accuracy: {learned:.1%} cross-validated, {named:.1%} from the names alone."
    ]
    confusions = Counter(pair for pair in zip(lesson.answers, lesson.held_out, strict=True) if pair[0] != pair[1])
    if confused := [[*pair, f"{sites:,}"] for pair, sites in confusions.most_common(_CONFUSIONS)]:
        parts.append("The commonest confusions:\n" + table([["CATEGORY", "TAKEN FOR", "SITES"], *confused]))
    if lesson.outside >= _MANY_OUTSIDE:
        parts.append(
            f"About {lesson.outside:.0%} of the other sites are unlike the examples, and will get a low score or no "
            "category. If they should have one, add some of them as examples."
        )
    if lesson.lost:
        more = f" and {len(lesson.lost) - _LOST:,} more" if len(lesson.lost) > _LOST else ""
        lost = printable(", ".join(lesson.lost[:_LOST]))
        parts.append(f"{len(lesson.lost):,} example(s) were not found in the records, or have no tags: {lost}{more}")
    return "\n\n".join(parts)
