"""Times `sitetags export` into a real OpenSearch, then kills both on the way and counts what arrived.

python -m benchmarks.export [RECORDS]
"""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from extraction.files.writing import beside
from extraction.record import Keyphrase, Record
from pipelines.store.bookmarks import load_bookmarks


def made_up_records(count: int, date: str) -> Iterator[Record]:
    """Four in five have a title, a description and ten keyphrases, in words drawn by Zipf's law."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghilmnoprstu", k=chance.randint(3, 10))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    for number in range(count):
        domain = f"{words[number % len(words)]}{number}.test"
        record = Record(input=domain, domain=domain, fetched_at=date, method="fast", tagger="choices-version")
        if number % 5:
            record.url, record.title, record.description = f"https://{domain}/", text(8), text(22)
            record.http_status, record.tls, record.language, record.words = 200, "valid", "en", 480
            record.keyphrases = [
                Keyphrase(text(1 + n % 3), round(chance.random(), 3), n == 0, ["title", "body"]) for n in range(10)
            ]
        else:
            record.status, record.detail = "dns_error", "The name does not exist."
        yield record


def main(count: int) -> None:
    server: Any = import_module("tests.opensearch").OpenSearch("-Xms2g -Xmx2g")
    with TemporaryDirectory() as folder, server:
        path = Path(folder) / "tags.jsonl"

        def start(index: str) -> subprocess.Popen[bytes]:
            flags = ["--elasticsearch", server.url, "--index", index, "--export-wait", "300"]
            return subprocess.Popen([sys.executable, "-m", "sitetags", "export", path, *flags])

        def indexed(index: str) -> int:
            server.ask("POST", f"/{index}/_refresh")
            return int(server.ask("GET", f"/{index}/_count").get("count", 0))

        def clocks() -> tuple[float, float, float]:
            return time.monotonic(), sum(os.times()[2:4]), server.cpu_seconds()

        for title, index, day in ("cold server", "a", 1), ("new index", "b", 1), ("second crawl", "b", 2):
            path.write_bytes(b"".join(map(Record.to_line, made_up_records(count, f"2027-01-0{day}T00:00:00Z"))))
            before = clocks()
            start(index).wait()
            seconds, ours, its = (end - began for began, end in zip(before, clocks(), strict=True))
            print(f"{title}: {indexed(index):,} documents, {count / seconds:,.0f} a second")
            print(f"  CPU: {ours:.1f} s in the exporter, {its:.1f} s in the server; load {os.getloadavg()[0]:.1f}")

        def wait_until_confirmed(share: float) -> None:
            while max((mark.lines for mark in load_bookmarks(path).values()), default=0) < share * count:
                time.sleep(0.1)

        beside(path, ".exported").unlink()
        exporter = start("faults")
        wait_until_confirmed(0.25)
        server.kill()
        with ThreadPoolExecutor() as beside_us:  # The export may go on before the server calls itself healthy.
            restart = beside_us.submit(server.start)
            wait_until_confirmed(0.5)
            exporter.kill()
            exporter.wait()
            restart.result()
        print(f"server killed and restarted, then exporter killed at {indexed('faults'):,} documents")
        print(f"run again: exit code {start('faults').wait()}, {indexed('faults'):,} documents of {count:,}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
