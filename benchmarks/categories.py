"""How often the right category comes first, how true the scores are, and what categories cost.

python -m benchmarks.categories DATA [--method fast]

DATA has homepages/{dev,languages,authors-dev,directory-dev}.jsonl.xz, categories/sites-dev.jsonl and
categories/industries-dev.jsonl.xz.
"""

import json
import random
import time
from argparse import ArgumentParser
from collections import Counter
from itertools import repeat
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from msgspec.structs import replace

from extraction.categories import Categoriser
from extraction.categories.categories import Categories
from extraction.categories.choice import load_categories
from extraction.categories.labels import Label
from extraction.categories.learning import allowing_for_outsiders, from_texts, learn, suited
from extraction.files.reading import open_input
from extraction.options import METHODS, TagOptions
from extraction.record import Category, Record
from extraction.runtime.runner import StageRunner
from sitetags.inputs.lines import read_json_lines
from sitetags.results.embedding import SiteEmbedder

UNSAFE = "Gambling, Adult content, Weapons, Drugs, Alcohol, Tobacco, Hate speech, Violence, Piracy, Terrorism"
EXAMPLES, DRAWS, SURE = 250, 5, 0.8
SITES = SiteEmbedder("cpu")


def rows_of(path: Path) -> list[dict[str, Any]]:
    with open_input(path) as file:
        return list(map(json.loads, file))


def first(categories: Categories, record: Record) -> Category:
    found = categories.best(np.array(record.vector, np.float32), record.language) if record.vector else []
    return found[0] if found else Category("", 0)


def named(names: list[str]) -> Categories:
    return from_texts(dict(Label(name, "").texts() for name in names), SITES.embedder())


def as_exported(categories: Categories, records: list[Record]) -> Categories:
    return suited(categories, np.array([record.vector for record in records if record.vector], np.float32))


def built_in(records: list[Record], truth: dict[str, dict[str, Any]], language: str) -> None:
    naics = load_categories(Path("naics"), SITES.embedder)[0]
    sectors = {group.code: sector.code for sector, group in naics.lineages}
    for choice in "naics:2", "naics:4", "iab:1":
        categories, outcomes = load_categories(Path(choice), SITES.embedder)[0], []
        for record in records:
            right, guess = truth[record.url or ""], first(categories, record)
            wanted = {"naics:2": map(sectors.get, right["naics"]), "naics:4": right["naics"], "iab:1": right["iab"]}
            outcomes.append((guess.score, bool({guess.code, guess.name} & set(wanted[choice]))))
        sure = [is_right for score, is_right in outcomes if score >= SURE]
        print(
            f"{choice}, {len(records)} {language} sites: {mean(is_right for _, is_right in outcomes):.1%} right, "
            f"mean score {mean(score for score, _ in outcomes):.2f}; "
            f"{len(sure) / len(records):.1%} score {SURE} or more, and {mean(sure or [0]):.1%} of those are right"
        )


def taught(start: Categories, examples: list[tuple[Record, str]], others: list[tuple[Record, str]]) -> Categories:
    names = [lineage[0].name for lineage in start.lineages]
    rows = [(record.vector, names.index(name)) for record, name in examples if record.vector]
    vectors, answers = map(np.array, zip(*rows, strict=True))
    listed = np.array([record.vector for record, _ in others if record.vector], np.float32)
    return allowing_for_outsiders(*learn(start, vectors.astype(np.float32), answers), listed)


def outsiders(sites: list[tuple[Record, str]]) -> None:
    """Learns three categories from 20 examples each, beside a list that is mostly of others."""
    common = [name for name, count in Counter(name for _, name in sites).items() if count >= 35]
    inside, outside = [], []
    for seed in range(DRAWS):
        shuffled, names = random.Random(seed).sample(sites, len(sites)), random.Random(seed).sample(common, 3)
        examples = [site for name in names for site in [own for own in shuffled if own[1] == name][:20]]
        others = [site for site in shuffled if site not in examples]
        categories = taught(named(names), examples, others)
        inside += [(first(categories, record), name) for record, name in others if name in names]
        outside += [first(categories, record) for record, name in others if name not in names]
    sure = [guess.name == name for guess, name in [*inside, *zip(outside, repeat(""))] if guess.score >= SURE]
    print(
        f"  3 learned, and {len(outside) / (len(inside) + len(outside)):.0%} of the list outside them: "
        f"{mean(guess.name == name for guess, name in inside):.1%} of the insiders right; of the outsiders "
        f"{mean(not guess.name for guess in outside):.1%} get none and "
        f"{mean(guess.score >= 0.5 for guess in outside):.1%} score 0.5; {mean(sure):.1%} of the sure ones right"
    )


def own_labels(title: str, sites: list[tuple[Record, str]]) -> None:
    names = sorted({name for _, name in sites})
    start, learned = named(names), []
    for seed in range(DRAWS):
        shuffled = random.Random(seed).sample(sites, len(sites))
        categories = taught(start, shuffled[:EXAMPLES], shuffled[EXAMPLES:])
        learned += [first(categories, record).name == name for record, name in shuffled[EXAMPLES:]]
    both = start, as_exported(start, [record for record, _ in sites])
    alone, together = (mean(first(own, record).name == name for record, name in sites) for own in both)
    print(
        f"{title}, {len(sites)} sites ({sum(not record.vector for record, _ in sites)} not assessed): {alone:.1%} by "
        f"names, {together:.1%} by names as a list, {mean(learned):.1%} learned from {EXAMPLES}"
    )
    outsiders(sites)


def cost(records: list[Record]) -> None:
    categoriser = Categoriser(TagOptions(categories=Path("naics"), device="cpu"))
    started = time.process_time()
    for start in range(0, len(records), 16):
        categoriser.place([replace(record) for record in records[start : start + 16]])
    print(f"naics: {1000 * (time.process_time() - started) / len(records):.1f} ms of CPU a site")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", choices=METHODS)
    arguments = parser.parse_args()
    pages, labels = arguments.data / "homepages", arguments.data / "categories"
    industries, directory = labels / "industries-dev.jsonl.xz", pages / "directory-dev.jsonl.xz"
    paths = [*(pages / f"{name}.jsonl.xz" for name in ("dev", "languages", "authors-dev")), industries, directory]
    with StageRunner(TagOptions(method=arguments.method, vectors=True, workers=0)) as runner:
        english, others, authors, *sorted_by_editors = (
            list(runner.map(document for document, _ in read_json_lines(str(path)))) for path in paths
        )
    truth = {row["url"]: row for row in rows_of(labels / "sites-dev.jsonl")}
    built_in(english, truth, "English")
    built_in(others, truth, "other")
    for path, records in zip((industries, directory), sorted_by_editors, strict=True):
        names = [row["category"].rpartition("/")[2].replace("_", " ") for row in rows_of(path)]
        own_labels(path.name, [pair for pair in zip(records, names, strict=True) if pair[0].status == "ok"])
    unsafe, ordinary = named(UNSAFE.split(", ")), english + others + authors
    for way, categories in ("one by one", unsafe), ("as a list", as_exported(unsafe, ordinary)):
        flagged = mean(bool(first(categories, record).name) for record in ordinary)
        print(f"ten brand-safety labels flag {flagged:.1%} of {len(ordinary)} ordinary sites, {way}")
    cost(english + authors)


if __name__ == "__main__":
    main()
