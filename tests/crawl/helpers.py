"""Pages, misbehaving servers and a way to crawl them."""

import asyncio
import json
import shutil
import time
from contextlib import suppress

import psutil
import pytest
from aiohttp.web import StreamResponse

from loopback import reply
from tests.command import json_lines, run_sitetags, start_sitetags

needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed.")


def body(topic="wrought iron gates"):
    return (
        f"<h1>{topic.capitalize()}</h1><p>Our family workshop has made {topic} since 1962. We design each piece with "
        f"you, build it by hand and deliver it anywhere in the county. Ask us for a quote on {topic} today, or come "
        "and see the showroom on any weekday.</p>"
    )


def page(topic="wrought iron gates"):
    return f"<!doctype html><html><head><title>{topic.capitalize()}</title></head><body>{body(topic)}</body></html>"


def shell(script=None, topic="wrought iron gates"):
    """A page whose text appears when its script calls `show()`."""
    show = f"const show = () => document.getElementById('root').innerHTML = {json.dumps(body(topic))};"
    return f"<!doctype html><title>Workshop</title><div id=root></div><script>{show}{script or 'show()'}</script>"


def slow(seconds, html=None):
    async def handle(request):
        await asyncio.sleep(seconds)
        return await reply(html or page())(request)

    return handle


def endless(content_type, chunk, pause):
    async def handle(request):
        response = StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        while True:
            await response.write(chunk)
            await asyncio.sleep(pause)

    return handle


def raw(data):
    """Send these bytes and hang up."""

    async def handle(request):
        request.transport.write(data)
        request.transport.close()
        raise asyncio.CancelledError

    return handle


def in_turn(*handlers):
    """Each request gets the next handler, and the last one stays."""
    waiting = list(handlers)
    return lambda request: (waiting.pop(0) if len(waiting) > 1 else waiting[0])(request)


def arguments(web, *more):
    return ["crawl", *web.flags, "--method", "fast", "--workers", 0, *more]


def crawl(web, inputs, *more, env=None, **options):
    """Crawl from standard input. The result has `records`, by input, from standard output."""
    listed = "".join(f"{text}\n" for text in inputs)
    options.setdefault("timeout", 120)
    done = run_sitetags(*arguments(web, "-", *more), input=listed, env=web.env | (env or {}), **options)
    done.records = by_input(done.stdout)
    return done


def start_crawl(web, *more, **options):
    return start_sitetags(*arguments(web, *more), env=web.env, **options)


def by_input(source):
    records = json_lines(source)
    found = {record["input"]: record for record in records}
    assert len(found) == len(records), "an input has two records"
    return found


def phrases(record):
    return [keyphrase["text"].lower() for keyphrase in record["keyphrases"]]


def paths(web, host):
    return [hit.path for hit in web.hits if hit.host == host]


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def wait_until(condition, seconds=90):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)
    return result


def descendants(pid, containing=""):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * (containing in " ".join(process.cmdline()))
    return found


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
