"""Print speed and quality beside the peers, from one run: python -m benchmarks.speed HOMEPAGES"""

import json
from argparse import ArgumentParser
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.crawl import crawl_cost
from benchmarks.peers import PEERS
from benchmarks.processes import PYTHON, Command, cost, cost_per_page, markdown, read_rows, tag_command, write_rows
from extraction.markup import html_page
from pipelines.records import read_records
from sitetags.results.evaluate import score

METHODS = ("fast", "transformer", "webembedrank")
SETS = ("dev", "authors-dev")


class Contest:
    """Each contender runs in a process of its own, on the same pages. The peers are given the text for free."""

    def __init__(self, sets: list[list[dict[str, Any]]], scratch: Path, repeats: int) -> None:
        self._sets, self._scratch, self._repeats = sets, scratch, repeats
        self._rows = [row for rows in sets for row in rows]

    def _files(self, name: str, rows: list[Any]) -> tuple[Path, Path]:
        return write_rows(self._scratch / f"one-{name}", rows[:1]), write_rows(self._scratch / name, rows)

    def _result(self, milliseconds: float, found: Iterable[list[str]]) -> tuple[float, list[float]]:
        tags = iter(found)
        labels = [[row["keyphrases"] for row in rows] for rows in self._sets]
        return milliseconds, [score([next(tags) for _ in own], own, 10).f1 for own in labels]

    def peer(self, name: str) -> tuple[float, list[float]]:
        texts, output = [". ".join(html_page(row["html"]).fragments) for row in self._rows], self._scratch / "found"

        def command(source: Path) -> Command:
            return [*PYTHON, "benchmarks.peers", name, source, output]

        spent = cost_per_page(command, *self._files("texts", texts), 1 if name == "KeyBERT" else self._repeats)
        return self._result(1000 * spent.cpu, json.loads(output.read_text()))

    def method(self, name: str) -> tuple[float, list[float]]:
        output = self._scratch / "tags.jsonl"
        command = partial(tag_command, name, 1, output)
        spent = cost_per_page(command, *self._files("pages.jsonl", self._rows), self._repeats)
        return self._result(
            1000 * spent.cpu, ([tag.text for tag in record.keyphrases] for record in read_records(output))
        )

    def second_worker(self, name: str, rows: list[dict[str, Any]]) -> float:
        # Enough pages in the short run that both workers start.
        files = write_rows(self._scratch / "few.jsonl", rows[:200]), write_rows(self._scratch / "many.jsonl", rows)
        commands = (partial(tag_command, name, workers, Path("-")) for workers in (1, 2))
        one, two = (cost_per_page(command, *files, self._repeats).wall for command in commands)
        return one / two

    def cold_start(self, name: str) -> float:
        page = write_rows(self._scratch / "page.jsonl", self._rows[:1])
        return min(cost(tag_command(name, None, Path("-"), page)).wall for _ in range(self._repeats))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("homepages", type=Path, help="a folder with dev, authors-dev and background.jsonl.xz")
    parser.add_argument("--repeats", type=int, default=3, help="each time is the least of this many runs")
    arguments = parser.parse_args()
    sets = [read_rows(arguments.homepages / f"{name}.jsonl.xz") for name in SETS]
    with TemporaryDirectory() as scratch:
        contest = Contest(sets, Path(scratch), arguments.repeats)
        cold = {name: contest.cold_start(name) for name in METHODS[:2]}
        results = {name: contest.method(name) for name in METHODS} | {name: contest.peer(name) for name in PEERS}
        rows = [[name, *(f"{f1:.1f}" for f1 in quality), f"{ms:.1f}"] for name, (ms, quality) in results.items()]
        print(markdown(["", "F1@10, model labels", "F1@10, authors' labels", "CPU ms a page"], rows), flush=True)
        background = read_rows(arguments.homepages / "background.jsonl.xz")
        scaling = {name: contest.second_worker(name, background) for name in METHODS[:2]}
    crawl = crawl_cost(arguments.homepages / "dev.jsonl.xz")
    pairs = [("fast", "YAKE"), ("fast", "yake-rust"), ("transformer", "KeyBERT"), ("webembedrank", "KeyBERT")]
    rows = [
        [f"`tag --method {ours}`", peer, f"{results[peer][0] / results[ours][0]:.2f}× as fast"] for ours, peer in pairs
    ]
    against_scrapy = f"{crawl.sitetags / crawl.scrapy:.2f}× its cost ({crawl.sitetags:.1f} and {crawl.scrapy:.1f} ms)"
    rows.append(["`crawl --method fast` over HTTPS", "plain Scrapy", against_scrapy])
    rows += [[f"two workers, `{name}`", "one worker", f"{gain:.2f}× as fast"] for name, gain in scaling.items()]
    rows += [[f"one page from a cold process, `{name}`", "", f"{seconds:.2f} s"] for name, seconds in cold.items()]
    print(markdown(["What", "Beside", "Result"], rows))


if __name__ == "__main__":
    main()
