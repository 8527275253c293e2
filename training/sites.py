"""Compute the average site's vector, which categories and `similar` measure from.

python -m training.sites train.jsonl
"""

from argparse import ArgumentParser

import numpy as np

from extraction.engine import Engine
from extraction.options import TagOptions
from sitetags.inputs.lines import read_json_lines
from training.weights import ship


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("pages", help='JSON Lines of {"url", "html"}')
    with Engine(TagOptions(method="fast", vectors=True)) as engine:
        records = engine.map(document for document, _ in read_json_lines(parser.parse_args().pages))
        vectors = [record.vector for record in records if record.vector and record.language == "en"]
    ship("sites", {"mean": np.mean(vectors, axis=0).astype(np.float32)})


if __name__ == "__main__":
    main()
