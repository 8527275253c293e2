"""Run a peer at its defaults on extracted texts: python -m benchmarks.peers NAME TEXTS OUTPUT"""

import json
import sys
from pathlib import Path

from extraction.options import DEFAULT_MODEL


def keybert(texts: list[str]) -> list[list[str]]:
    import torch
    from keybert import KeyBERT

    from extraction.encoder.model import Model

    torch.set_num_threads(1)  # Idle threads spin, which would count against its CPU time.
    found = KeyBERT(str(Model.fetch(DEFAULT_MODEL).folder)).extract_keywords(texts, top_n=10)
    return [[phrase for phrase, _ in own] for own in (found if len(texts) > 1 else [found])]


def yake(texts: list[str]) -> list[list[str]]:
    from yake import KeywordExtractor

    extractor = KeywordExtractor(top=10)
    return [[phrase for phrase, _ in extractor.extract_keywords(text)] for text in texts]


def yake_rust(texts: list[str]) -> list[list[str]]:
    from yake_rust import Yake

    extractor = Yake(language="en")
    return [[phrase for phrase, _ in extractor.get_n_best(text, n=10)] for text in texts]


PEERS = {"KeyBERT": keybert, "YAKE": yake, "yake-rust": yake_rust}

if __name__ == "__main__":
    name, source, output = sys.argv[1:]
    Path(output).write_text(
        json.dumps(PEERS[name]([json.loads(line) for line in Path(source).read_bytes().splitlines()]))
    )
