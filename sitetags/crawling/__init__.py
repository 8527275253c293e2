"""Crawling from Python. The crawl has a process of its own, since Scrapy's reactor runs only once in each."""

import csv
import io
import logging
import os
import queue
import subprocess
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Unpack

from extraction.errors import SitetagsError
from extraction.record import Record
from extraction.runtime.channel import CLOSED, Channel, start_child
from sitetags.keywords import CrawlKeywords

logger = logging.getLogger("sitetags")

_COLUMN = "site to crawl"
_SECONDS_TO_STOP = 20
_MISSING = {"None", "nan", "<NA>", "NaT"}  # As Python and pandas spell an empty cell.


def crawl(domains: Iterable[object] | os.PathLike[str], **options: Unpack[CrawlKeywords]) -> Generator[Record]:
    """Crawl domains or URLs, or the list at a `Path`, and yield a record for each distinct one as it comes.

    >>> for record in crawl(["acme.example", "https://forge.example/shop"], top=5):
    ...     print(record.input, record.status, [keyphrase.text for keyphrase in record.keyphrases])

    The keywords are the flags of `sitetags crawl`. Leaving the loop stops the crawl. What would stop the command
    raises SitetagsError, and a bad site gets its status.
    """
    if isinstance(domains, str | bytes) or hasattr(domains, "columns"):
        raise TypeError("crawl takes a list of domains, one column of a table, or a file's pathlib.Path.")
    if unknown := options.keys() - CrawlKeywords.__annotations__.keys():
        raise TypeError(f"crawl has no option {min(unknown)!r}.")
    if isinstance(domains, os.PathLike):
        return _records(os.path.abspath(domains), iter(()), {**options})  # noqa: PTH100
    return _records("-", _as_table(iter(domains)), {**options, "column": _COLUMN})


def _as_table(domains: Iterator[object]) -> Iterator[bytes]:
    """CSV, so that each value is read as a cell of a list is, whatever it holds."""
    values = (value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in domains)
    yield f"\ufeffsep=,\nrow,{_COLUMN}\n".encode()
    for row in enumerate(value for value in values if value not in _MISSING):
        csv.writer(line := io.StringIO()).writerow(row)
        yield line.getvalue().replace("\0", "\ufffd").encode(errors="replace")  # Or the list would seem binary.


def _records(source: str, lines: Iterator[bytes], options: dict[str, object]) -> Generator[Record]:
    # In a session of its own, so that Ctrl-C reaches only the caller.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "bufsize": 0, "start_new_session": True}
    process, channel = start_child("sitetags.crawling.child", **pipes)
    inbox: queue.SimpleQueue[Record | Exception | None] = queue.SimpleQueue()
    listener = threading.Thread(target=_listen, args=(channel, inbox), daemon=True)
    assert process.stdin
    try:
        channel.send((source, options))
        listener.start()
        for message in chain(_while_feeding(process.stdin, lines, inbox), iter(inbox.get, object())):
            if isinstance(message, Exception):
                raise message
            if message is None:
                return
            yield message
    finally:
        process.terminate()
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_STOP)
        process.kill()
        process.wait()


def _listen(channel: Channel, inbox: "queue.SimpleQueue[Record | Exception | None]") -> None:
    """Take each record at once: a crawl that waited for a slow caller would see its sites time out."""
    try:
        while (message := channel.receive()) is not None:
            (logger.warning if isinstance(message, str) else inbox.put)(message)
        inbox.put(None)
    except CLOSED:
        inbox.put(SitetagsError("The crawl's process died."))
    except Exception as error:
        inbox.put(error)
    channel.close()


def _while_feeding(
    pipe: IO[bytes], lines: Iterator[bytes], inbox: "queue.SimpleQueue[Record | Exception | None]"
) -> Iterator[Record | Exception | None]:
    """Send inputs, from the caller's own thread, only while no record waits. So memory is bounded."""
    os.set_blocking(pipe.fileno(), False)
    with pipe, suppress(BrokenPipeError):  # The crawl has its --limit, or has stopped and will say why.
        for line in lines:
            while line:
                sent = (pipe.write(line) or 0) if inbox.empty() else 0
                line = line[sent:]
                with suppress(queue.Empty):
                    if not sent:
                        yield inbox.get(timeout=0.05)
