"""Time each way in on small, large and foreign inputs: python -m benchmarks.width HOMEPAGES [--method NAME]"""

from argparse import ArgumentParser
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import PYTHON, Command, cost, markdown, read_rows, tag_command, write_rows


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("homepages", type=Path, help="a folder with dev, authors-dev and languages.jsonl.xz")
    parser.add_argument("--method", default="transformer")
    arguments = parser.parse_args()
    pages = [row for name in ("dev", "authors-dev") for row in read_rows(arguments.homepages / f"{name}.jsonl.xz")]
    # Ten different pages in one, since repeated fragments cost little.
    tenfold = [{"html": "".join(row["html"] for row in pages[start : start + 10])} for start in range(100)]
    inputs = {
        "1 page": pages[:1],
        "100 pages": pages[:100],
        "10,000 pages": islice(cycle(pages), 10_000),
        "100 pages, ten times the size": tenfold,
        "91 pages not in English": read_rows(arguments.homepages / "languages.jsonl.xz"),
    }
    table = []
    with TemporaryDirectory() as scratch:
        for name, rows in inputs.items():
            path = write_rows(Path(scratch, "pages.jsonl"), rows)
            commands: list[Command] = [tag_command(arguments.method, 0, Path("-"), path)]
            commands += [[*PYTHON, "benchmarks.callers", way, arguments.method, path] for way in ("tagger", "addon")]
            table.append(
                [name, *(f"{spent.cpu:.1f} s, {spent.peak_megabytes:.0f} MB" for spent in map(cost, commands))]
            )
    print(markdown(["CPU and peak memory", "`tag --workers 0`", "`Tagger`", "add-on"], table))


if __name__ == "__main__":
    main()
