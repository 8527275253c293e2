"""`sitetags eval`: measure methods on labelled documents."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import replace

from extraction.errors import SitetagsError
from extraction.options import DEFAULT_MODEL, METHODS, TagOptions
from extraction.ranking.baselines import BASELINES
from sitetags.cli.flags import add_flags
from sitetags.cli.terminal import printable, say, table

CUTOFFS = (5, 10)
_KNOWN = (*METHODS, *BASELINES)
_TAKE_A_MODEL = ("webembedrank", "embedrank")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "labelled",
        nargs="*",
        metavar="LABELLED",
        help='JSON Lines of {"url", "html"} or {"text", "title"}, each with a list of "keyphrases"; '
        "plain or compressed; - is standard input",
    )
    parser.add_argument(
        "--method",
        dest="methods",
        action="extend",
        nargs="+",
        default=[],
        metavar="METHOD",
        help=f"one or more of {', '.join(_KNOWN)} (default: {TagOptions.method})",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object for each file and method")
    add_flags(parser, TagOptions, without={"method"})


def _methods_and_paths(arguments: Namespace) -> tuple[list[str], list[str]]:
    """Files may follow the methods, as in `--method fast dev.jsonl`."""
    methods, paths = [], list(arguments.labelled)
    for word in arguments.methods:
        names = word.replace(",", " ").split()
        if all(name in _KNOWN for name in names):
            methods += names
        elif methods and not arguments.labelled:
            paths.append(word)
        else:
            raise SitetagsError(f"--method must be one or more of {', '.join(_KNOWN)}, not {word!r}.")
    if not paths:
        raise SitetagsError("Name at least one file of labelled documents.")
    return list(dict.fromkeys(methods or [TagOptions.method])), paths


def run(arguments: Namespace) -> int:
    import msgspec
    from tqdm import tqdm

    from sitetags.results.evaluate import repeats, score
    from sitetags.results.labelled import phrases_of, read_labelled, tag_with

    methods, paths = _methods_and_paths(arguments)
    options = TagOptions.from_values(vars(arguments))
    if options.model != DEFAULT_MODEL and not set(methods) & set(_TAKE_A_MODEL):
        raise SitetagsError(f"--model is for --method {' and '.join(_TAKE_A_MODEL)} only.")
    sets = {path: read_labelled(path) for path in paths}
    own = {name: options if name in _TAKE_A_MODEL else replace(options, model=DEFAULT_MODEL) for name in methods}
    for method in methods[1:]:  # A missing index or model shows before the first method's work.
        list(tag_with(method, replace(own[method], workers=0), []))
    measures = [*(f"{name}@{k}" for k in CUTOFFS for name in ("P", "R", "F1")), "repeats", "tags"]
    rows = [["file", "method", "documents", *measures]]
    notes = [f"{path}: left out {each.unlabelled:,} without labels." for path, each in sets.items() if each.unlabelled]
    for path, labelled in sets.items():
        for method in methods:
            tagged, count = tag_with(method, own[method], labelled.documents), len(labelled.documents)
            records = list(tqdm(tagged, method, count, leave=False, disable=None))
            found = phrases_of(records)
            values = [value for k in CUTOFFS for value in score(found, labelled.labels, k)]
            values += [repeats(found), sum(map(len, found)) / count]
            rows.append([path, method, str(count), *(f"{value:.1f}" for value in values)])
            if arguments.json:
                cells = [printable(path), method, count, *(round(value, 2) for value in values)]
                print(msgspec.json.encode(dict(zip(rows[0], cells, strict=True))).decode(), flush=True)
            if empty := Counter(record.status for record in records if not record.keyphrases):
                statuses = ", ".join(f"{number:,} {status}" for status, number in empty.most_common())
                notes.append(f"{path}, {method}: {empty.total():,} got no tags and scored 0 ({statuses}).")
    if not arguments.json:
        print(table(rows))
    say(*notes)
    return 0
