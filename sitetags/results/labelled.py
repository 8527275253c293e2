"""Labelled documents, and what a method finds in them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from extraction.baselines import BASELINES, load_baseline
from extraction.encoder import choose_device, load_encoder
from extraction.engine import Engine, default_workers
from extraction.errors import SitetagsError
from extraction.options import TagOptions
from extraction.record import Document, Record
from sitetags.inputs.lines import read_json_lines

_BATCH_DOCUMENTS = 16
_FEW_DOCUMENTS = 64  # Up to about here, starting worker processes takes longer than they save.


@dataclass
class Labelled:
    documents: list[Document]
    labels: list[list[str]]
    unlabelled: int = 0  # Documents left out for an empty list of labels.


def read_labelled(path: str | Path) -> Labelled:
    """A bad line is an error, since passing over it would change the scores."""
    labelled = Labelled([], [])
    for number, (document, fields) in enumerate(read_json_lines(path), 1):
        place = f"{path}, document {number}"
        if document.record.status != "ok":
            raise SitetagsError(f"{place}: {document.record.detail}")
        labels = next((value for name, value in fields.items() if name.strip().lower() == "keyphrases"), None)
        if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
            raise SitetagsError(f'{place}: "keyphrases" must be a list of strings, as in ["iron gates", "railings"].')
        if any(map(str.strip, labels)):
            labelled.documents.append(document)
            labelled.labels.append(labels)
        else:
            labelled.unlabelled += 1
    if not labelled.documents:
        raise SitetagsError(f"{path} has no labelled documents.")
    return labelled


def tag_with(method: str, options: TagOptions, documents: list[Document]) -> Iterator[Record]:
    """The documents' records by one of the product's methods or a baseline, which stands in for `options.method`."""
    if method in BASELINES:
        yield from _tag_with_baseline(method, options, documents)
        return
    workers = default_workers() * (len(documents) > _FEW_DOCUMENTS) if options.workers is None else options.workers
    with Engine(replace(options, method=method, workers=workers)) as engine:
        yield from engine.map(documents)


def phrases_of(records: Iterable[Record]) -> list[list[str]]:
    return [[keyphrase.text for keyphrase in record.keyphrases] for record in records]


def _tag_with_baseline(name: str, options: TagOptions, documents: list[Document]) -> Iterator[Record]:
    from extraction.encoder.embedder import Embedder
    from extraction.encoder.model import Model
    from extraction.intake import admit
    from extraction.tagging import Tagging
    from extraction.text import Reader

    def embedder() -> Embedder:
        model = Model.fetch(options.model)
        return Embedder(model, load(model))

    load, reader = partial(load_encoder, device=choose_device(options.device)), Reader()
    corpus = (reader.read(page, record.language or "en") for record, page in map(admit, documents) if page)
    tagging, waiting = Tagging(options, load, load_baseline(name, corpus, embedder)), iter(documents)
    while batch := list(islice(waiting, _BATCH_DOCUMENTS)):
        yield from tagging.tag(batch)
