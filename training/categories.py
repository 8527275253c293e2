"""Train the built-in categories, and what places a user's own names among sites.

python -m training.categories STANDARDS DIRECTORY RECORDS...

STANDARDS is a folder with naics-2022, iab-content-3.1 and nace-2.1 as .jsonl.xz. DIRECTORY is JSON Lines of `url` and
the `path` that a web directory files it under. RECORDS are what `sitetags tag` wrote for those and the labelled pages.
"""

import json
import re
from argparse import ArgumentParser
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from extraction.arrays import MODELS, Floats, Mask, Tensors, text_hash
from extraction.categories.categories import Categories, Entry, Lineage, softmax
from extraction.categories.learning import OWN_WEIGHT, USUAL_ROOT_SHARE, from_texts, kinship, learn, own_directions
from extraction.categories.vectors import WIDTH, embed, load_embedder, sketch
from extraction.files.reading import open_input
from extraction.similarity import unit
from pipelines.store.records import read_records
from training.weights import ship

LANDMARKS = 768
Texts = dict[Lineage, list[str]]
_EXCEPTION = re.compile(r"\(except[^)]*\)")
_SECTORS = {"31": "31-33", "32": "31-33", "33": "31-33", "44": "44-45", "45": "44-45", "48": "48-49", "49": "48-49"}


def _lines(name: str) -> list[str]:
    return [line for line in Path(__file__).with_name(name).read_text("utf-8").splitlines() if line[0] != "#"]


def _rows(path: Path) -> list[dict[str, Any]]:
    with open_input(path) as file:
        return list(map(json.loads, file))


def _naics(rows: list[dict[str, Any]]) -> Texts:
    entries = {row["code"]: Entry(row["name"].strip(), row["code"]) for row in rows}
    terms: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        if len(row["code"]) >= 4 and row["code"].isdigit():
            terms[row["code"][:4]] += [_EXCEPTION.sub("", own) for own in (row["name"], *row.get("index_entries", []))]
    return {(entries[_SECTORS.get(code[:2], code[:2])], entries[code]): own for code, own in terms.items()}


def _iab(rows: list[dict[str, Any]]) -> Texts:
    """A first tier is a category beside its children, for the sites that fit none of those."""
    entries = {tuple(row["path"]): Entry(row["name"], row["code"]) for row in rows}
    texts: Texts = defaultdict(list)
    for path in sorted(entries, key=len):
        lineage = tuple(entries[path[:depth]] for depth in range(1, min(len(path), 2) + 1))
        texts[lineage] += [path[-1], " ".join(path[::-1])]
    return texts


def _division(group: str, divisions: dict[str, str]) -> str:
    return next((divisions[group[:length]] for length in (4, 3, 2) if group[:length] in divisions), "-")


def _nace(rows: list[dict[str, Any]], naics: Texts, divisions: dict[str, str]) -> Texts:
    terms = defaultdict(list)
    for row in rows:
        terms[row["code"][:2]].append(row["name"])
    for (_, group), own in naics.items():
        terms[_division(str(group.code), divisions)] += own[::4]
    return {(Entry(row["name"], row["code"]),): terms[row["code"]] for row in rows if row["level"] == 2}


def _space(sites: Floats, kinds: list[str], names: Floats) -> Tensors:
    """The average site and name, a whitening, and the landmarks. It knows no names yet."""
    centred, kind_of = unit(sites - sites.mean(axis=0)), np.array(kinds)
    # The whitening shrinks the ways in which sites of one kind differ, such as language and style.
    strays = np.vstack([own - own.mean(axis=0) for own in (centred[kind_of == kind] for kind in sorted(set(kinds)))])
    spreads, axes = np.linalg.eigh(strays.T @ strays)
    whitening = np.ascontiguousarray(axes * (spreads / spreads.mean() + 1) ** -0.5, np.float32)
    groups = faiss.Kmeans(WIDTH, LANDMARKS, spherical=True, niter=10, seed=0, min_points_per_centroid=1)
    groups.train(unit(centred @ whitening))
    means = {"mean": sites.mean(axis=0), "label_mean": names.mean(axis=0)}
    unknown = {"known": np.zeros((0, WIDTH)), "lessons": np.zeros((0, WIDTH + 1))}
    return {**means, **unknown, "whitening": whitening, "landmarks": np.asarray(groups.centroids, np.float16)}


def _lessons(space: Tensors, sites: Floats, names: Floats, members: list[list[int]]) -> Tensors:
    """Kernel ridge regression from a name to the centre of its sites and the root of their share."""
    known = unit(names - space["label_mean"]).astype(np.float16).astype(np.float32)  # As it is shipped.
    features, own = unit((sites - space["mean"]) @ space["whitening"]), own_directions(known, space)
    centres, counts = unit(own + [features[rows].sum(axis=0) for rows in members]), np.array(list(map(len, members)))
    wanted = np.column_stack([centres - OWN_WEIGHT * own, np.sqrt(counts / len(sites)) - USUAL_ROOT_SHARE])
    kernel = kinship(known, known) + np.diag(0.15 * (1 + 5 / counts))
    return {"known": known.astype(np.float16), "lessons": np.linalg.solve(kernel, wanted).astype(np.float16, "C")}


def _known_names(
    labels: list[list[str]], paths: list[list[str]], naics: list[dict[str, Any]], iab: Texts
) -> list[tuple[str, list[int]]]:
    """Names, each with the rows of its sites. The directory's sites come after the labelled ones."""
    rows = defaultdict(set)
    parents = {lineage[-1].code: lineage[0].code for lineage in iab}
    for row, (group, subject) in enumerate(labels):
        for key in (group, group[:3], group[:2], _SECTORS.get(group[:2]), f"/{subject}", f"/{parents[subject]}"):
            rows[key].add(row)
    named = [(row["name"], rows[row["code"]]) for row in naics]
    named += [(own[-1].name, rows[f"/{own[-1].code}"]) for own in iab if own[-1].name not in ("Business", "Industries")]
    for names, _, codes in (line.rpartition(":") for line in _lines("everyday-names.txt")):
        named += [(name, set().union(*(rows[code] for code in codes.split()))) for name in names.split(", ")]
    filed = defaultdict(set)
    for row, path in enumerate(paths, len(labels)):
        for name in [*path, " ".join(path[:2])]:
            filed[name].add(row)
    named += [(name, own) for name, own in filed.items() if len(own) >= 5]
    return [(name, sorted(own)) for name, own in named if own]


def _trust(scores: Floats, are_right: Mask) -> float:
    """The largest factor with which 80% of the scores of 0.8 or more are right."""
    factors = (percent / 100 for percent in range(100, 80, -1))
    return next((factor for factor in factors if are_right[factor * scores >= 0.8].mean() >= 0.8), 0.8)


def _built_in(name: str, start: Categories, codes: list[str], sites: Floats, is_foreign: Mask) -> None:
    rows, has_code = {lineage[-1].code: row for row, lineage in enumerate(start.lineages)}, np.array(codes) != "-"
    answers, is_foreign = np.array([rows[code] for code in codes if code != "-"]), is_foreign[has_code]
    categories, held_out = learn(start, sites[has_code], answers)
    parents = categories.parents
    totals = softmax(held_out) @ np.eye(parents.max() + 1)[parents]
    top, lowest = totals.argmax(axis=1) == parents[answers], held_out.argmax(axis=1) == answers
    scores = totals.max(axis=1)
    trust = _trust(scores[is_foreign], top[is_foreign])
    complete = replace(categories, bar=np.array([-np.inf, 1]), trust=trust)  # A standard has room for all.
    (MODELS / f"{name}.safetensors").write_bytes(complete.to_bytes())
    print(f"{name}, cross-validated: {top.mean():.1%} at the top level, {lowest.mean():.1%} at the lowest")
    for title, own, factor in (
        ("English or written", ~is_foreign, 1),
        (f"others, with trust {trust}", is_foreign, trust),
    ):
        sure = factor * scores[own] >= 0.8
        print(f"  {title}: {sure.mean():.1%} score 0.8 or more, and {top[own][sure].mean():.1%} of those are right")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("standards", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("records", nargs="+")
    arguments, embedder = parser.parse_args(), load_embedder("auto")
    standards = ("naics-2022", "iab-content-3.1", "nace-2.1")
    naics_rows, iab_rows, nace_rows = (_rows(arguments.standards / f"{name}.jsonl.xz") for name in standards)
    naics, iab = _naics(naics_rows), _iab(iab_rows)
    divisions = {code: division for division, *codes in map(str.split, _lines("naics-to-nace.txt")) for code in codes}

    records = [own for path in arguments.records for own in read_records(path)]
    texts = {own.url: text for own in records if (text := sketch(own))}
    foreign = {sketch(own) for own in records if own.language not in (None, "en")}
    by_hash = {int(key, 16): codes for key, *codes in map(str.split, _lines("site-labels.txt"))}
    labelled = {text: codes for url, text in texts.items() if (codes := by_hash.get(text_hash(url or "")))}
    labelled |= {text: codes for *codes, text in (line.split(" ", 2) for line in _lines("written-sites.txt"))}
    filed = {texts[row["url"]]: row["path"] for row in _rows(arguments.directory) if row["url"] in texts}
    labels, sites = list(labelled.values()), embed(embedder, [*labelled, *filed])

    paths = [path.replace("_", " ").split("/") for path in filed.values()]
    known = _known_names(labels, paths, naics_rows, iab)
    names = embed(embedder, [name for name, _ in known])
    kinds = [f"/{subject}" if group == "-" else group for group, subject in labels] + [str(own[:2]) for own in paths]
    space = _space(sites, kinds, names)
    ship("sites", space | _lessons(space, sites, names, [rows for _, rows in known]))
    # These start without the known names, which have seen every page and would flatter the cross-validation.
    for name, own, codes in (
        ("naics", naics, [group for group, _ in labels]),
        ("iab", iab, [subject for _, subject in labels]),
        ("nace", _nace(nace_rows, naics, divisions), [_division(group, divisions) for group, _ in labels]),
    ):
        is_foreign = np.array([text in foreign for text in labelled])
        _built_in(name, from_texts(own, embedder, space), codes, sites[: len(labels)], is_foreign)


if __name__ == "__main__":
    main()
