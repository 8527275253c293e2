"""Measure a GPU's speed, and how well its tags agree with the CPU's: python -m benchmarks.gpu PAGES.jsonl"""

import subprocess
import time
from argparse import ArgumentParser
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import SITETAGS, read_rows, write_rows
from extraction.arrays import Floats
from extraction.encoder import choose_device
from extraction.encoder.model import Model, Sequence
from extraction.encoder.torch_model import TorchEncoder
from extraction.options import TagOptions
from extraction.tagging import Tagging
from sitetags import Tagger
from sitetags.inputs.lines import read_json_lines


class Recorder(TorchEncoder):
    """Keeps what it is asked, so that the model can then be timed alone."""

    def __init__(self, model: Model, device: str) -> None:
        super().__init__(model, device)
        self.asked: list[Sequence] = []

    def pool(self, sequences: list[Sequence]) -> list[Floats]:
        self.asked += sequences
        return super().pool(sequences)


def _time_tag(pages: Path, count: int, device: str) -> str:
    """The rate is of the last three quarters of the records, by when every worker has started."""
    started = time.perf_counter()
    with subprocess.Popen([*SITETAGS, "tag", pages, "--device", device], stdout=subprocess.PIPE) as tag:
        times = [time.perf_counter() - started for line in tag.stdout or () if b'"status":"failed"' not in line]
    if tag.returncode or len(times) != count:
        raise SystemExit("Some pages were not tagged.")
    steady = times[len(times) // 4 :]
    rate = len(steady) / (steady[-1] - steady[0])
    return f"{rate:,.0f} pages a second; the first record after {times[0]:.1f} s, and the last after {times[-1]:.1f} s"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--device", default="auto", help="with cpu, torch in float32 stands in for the GPU")
    parser.add_argument("--count", type=int, default=20_000, help="how many pages to time")
    arguments = parser.parse_args()
    device, rows = choose_device(arguments.device), read_rows(arguments.pages)
    encoder = Recorder(Model.fetch(TagOptions().model, "adapter"), device)
    records = Tagging(TagOptions(), lambda _: encoder).tag(
        [document for document, _ in read_json_lines(arguments.pages)]
    )
    on_device, on_cpu = (
        {(number, tag.text) for number, record in enumerate(own) for tag in record.keyphrases}
        for own in (records, Tagger(device="cpu").tag_many(rows))
    )
    print(f"{len(on_device & on_cpu) / len(on_cpu):.1%} of the top tags on {device} are those of the CPU's int8 model")

    sequences, started = list(islice(cycle(encoder.asked), arguments.count)), time.perf_counter()
    for start in range(0, len(sequences), 64):
        encoder.pool(sequences[start : start + 64])
    print(f"model stage: {len(sequences) / (time.perf_counter() - started):,.0f} pages a second")

    with TemporaryDirectory() as scratch:
        pages = write_rows(Path(scratch, "pages.jsonl"), islice(cycle(rows), arguments.count))
        for own in dict.fromkeys([device, "cpu"]):
            print(f"tag --device {own}: {_time_tag(pages, arguments.count, own)}")


if __name__ == "__main__":
    main()
