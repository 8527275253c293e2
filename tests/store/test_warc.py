import gzip
import itertools
import random
from contextlib import nullcontext
from io import BytesIO

import brotli
import pytest
from msgspec.structs import replace
from warcio.archiveiterator import ArchiveIterator
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from extraction.errors import SitetagsError
from extraction.record import Document, Record
from pipelines.store.warc import read_warc
from pipelines.store.warc_writer import PageArchive
from sitetags import Tagger
from tests.command import run_sitetags
from tests.crawl.helpers import by_input
from tests.crawl.helpers import page as homepage
from tests.store.records import FEBRUARY, JANUARY, MARCH, TAGGER, open_store


def page(input, html=b"<p>Caf\xe9</p>", at=JANUARY):
    facts = Record(input=input, url="https://a.test/é?q=1", fetched_at=at, tls="invalid", http_status=200, offsite=True)
    return Document(facts, html, "text/html; charset=utf-8" if isinstance(html, str) else "text/html; charset=latin1")


def save(path, documents):
    archive = PageArchive(path)
    for document in documents:
        archive.write(document.record, document)
    archive.close()


DOCUMENTS = [
    page("Müller.test/100%20"),
    Document(Record(input="a b\r\nWARC-Type: x", status="invalid_input", detail="No.", fetched_at=JANUARY)),
    page("rendered.test", "<meta charset=latin1><p>Café</p>"),
    page("empty.test", b""),
    page("noise.test", random.Random(1).randbytes(300)),
]


def test_saved_pages_come_back_as_they_were_and_other_tools_read_them(tmp_path):
    path = tmp_path / "pages.warc.gz"
    save(path, DOCUMENTS)
    assert list(read_warc(path)) == DOCUMENTS
    with path.open("rb") as file:
        entries = [(e.rec_type, e.content_stream().read()) for e in ArchiveIterator(file, check_digests="raise")]
    assert entries[1:3] == [("response", b"<p>Caf\xe9</p>"), ("metadata", b"")]


def test_a_file_cut_anywhere_reads_and_continues(tmp_path):
    path = tmp_path / "pages.warc.gz"
    ends = []
    for documents in [[], *([each] for each in DOCUMENTS)]:
        save(path, documents)
        ends.append(path.stat().st_size)
    whole = path.read_bytes()
    for size in [*range(ends[0], len(whole), 31), *range(ends[1] - 10, ends[1] + 12)]:
        path.write_bytes(whole[:size])
        done = sum(end <= size for end in ends[1:])
        read = []
        with nullcontext() if size in ends else pytest.raises(SitetagsError, match="ends in the middle"):
            read.extend(read_warc(path))
        assert read in (DOCUMENTS[:done], DOCUMENTS[: done + 1])
        save(path, DOCUMENTS[done:])
        assert list(read_warc(path)) == DOCUMENTS


@pytest.mark.parametrize("saves_from", [0, 1])
def test_saved_pages_agree_with_the_records_after_any_refreshes(tmp_path, saves_from):
    output, pages, tagger = tmp_path / "o.jsonl", tmp_path / "p.warc.gz", Tagger(method="fast")
    bodies = {
        "ok": homepage(),
        "parked": "<title>a.test is for sale</title>Buy this domain",
        "no_text": "",
        "down": None,
    }
    histories = {"-".join(each): each for each in itertools.product(bodies, repeat=3)}
    for step, at in enumerate([JANUARY, FEBRUARY, MARCH]):
        with open_store(output, max_age="1d", save_pages=pages if step >= saves_from else None) as store:
            for input, history in histories.items():
                html = bodies[history[step]]
                facts = Record(input=input, url="https://a.test/", fetched_at=at)
                if html is None:
                    tagged = facts = replace(facts, status="timeout")
                else:
                    tagged = replace(tagger.tag(html, url=facts.url), input=input, domain=None, fetched_at=at)
                store.write(replace(tagged, method="fast", tagger=TAGGER), Document(facts, html))
    crawled = by_input(output)
    again = by_input(run_sitetags("tag", pages, "--method", "fast").stdout)
    piped = run_sitetags("tag", "-", "--method", "fast", input=pages.read_bytes()).stdout
    assert piped.count(b"\n") == len(again) and by_input(piped.decode()) == again
    assert crawled["ok-down-no_text"]["tagged_at"] == JANUARY and set(again) == set(crawled)
    for input, record in crawled.items():
        if saves_from and record.get("tagged_at") == JANUARY:
            assert (again[input]["status"], again[input]["keyphrases"]) == (record["status"], [])
        else:
            assert again[input] | {"tagger": TAGGER, "domain": None} == record


def foreign(responses, packed=True):
    buffer = BytesIO()
    writer = WARCWriter(buffer, gzip=packed)
    for name, status, headers, body in responses:
        http = StatusAndHeaders(status, list(({"Content-Type": "text/html"} | headers).items()), "HTTP/1.1")
        date = {"WARC-Date": "2020-01-01T00:00:00.123456Z"}
        url = f"http://{name}.test/"
        writer.write_record(
            writer.create_warc_record(url, "response", BytesIO(body), http_headers=http, warc_headers_dict=date)
        )
    return buffer.getvalue()


HTML = b"<p>Gates</p>"
RESPONSES = [
    ("plain", "200 OK", {}, HTML),
    ("moved", "301 Moved", {}, HTML),
    ("image", "200 OK", {"Content-Type": "image/png"}, b"png"),
    ("chunked", "200 OK", {"Transfer-Encoding": "Chunked"}, b"3\r\n<p>\r\n9\r\nGates</p>\r\n0\r\n\r\n"),
    ("brotli", "200 OK", {"Content-Encoding": "br"}, brotli.compress(HTML)),
    ("unpacked", "404 Not Found", {"Content-Encoding": "gzip"}, HTML),
    ("bomb", "200 OK", {"Content-Encoding": "gzip"}, gzip.compress(b" " * 11_000_000)),
]


@pytest.mark.parametrize("packing", ["each record", "none", "whole file"])
def test_anyones_warc_gives_its_pages(tmp_path, packing):
    data = foreign(RESPONSES, packing == "each record")
    path = tmp_path / "other.warc"
    path.write_bytes(gzip.compress(data) if packing == "whole file" else data)
    documents = list(read_warc(path))
    assert [(d.record.domain, d.record.status, d.record.http_status, d.html) for d in documents] == [
        ("plain.test", "ok", 200, HTML),
        ("chunked.test", "ok", 200, HTML),
        ("brotli.test", "ok", 200, HTML),
        ("unpacked.test", "ok", 404, HTML),
        ("bomb.test", "too_large", 200, None),
    ]
    assert documents[0].record.fetched_at == JANUARY


@pytest.mark.parametrize(
    ("data", "message"),
    [(foreign(RESPONSES)[:-50], "middle"), (foreign(RESPONSES, False)[:-50], "middle"), (b"a.test\n", "not a WARC")],
    ids=["gzip", "plain", "text"],
)
def test_a_broken_file_is_named_and_never_written_to(tmp_path, data, message):
    path = tmp_path / "other.warc.gz"
    path.write_bytes(data)
    with pytest.raises(SitetagsError, match=message):
        list(read_warc(path))
    with pytest.raises(SitetagsError, match="not a file from --save-pages"):
        PageArchive(path)
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    "appended",
    [foreign(RESPONSES[:1]), gzip.compress(foreign(RESPONSES[:2], False), mtime=7)],
    ids=["each record", "whole file"],
)
def test_records_that_another_program_appended_stay(tmp_path, appended):
    path = tmp_path / "pages.warc.gz"
    save(path, DOCUMENTS[:1])
    path.write_bytes(before := path.read_bytes() + appended)
    save(path, DOCUMENTS[1:])
    assert path.read_bytes().startswith(before)
    assert [each.html for each in read_warc(path)] == [DOCUMENTS[0].html, HTML, *(d.html for d in DOCUMENTS[1:])]


@pytest.mark.parametrize(
    "appended",
    [foreign(RESPONSES[:1], False), foreign(RESPONSES[:1])[:-9], gzip.compress(b"notes"), b"\n"],
    ids=["plain", "half written", "no WARC", "line"],
)
def test_an_ending_that_is_not_ours_is_refused_untouched(tmp_path, appended):
    path = tmp_path / "pages.warc.gz"
    save(path, DOCUMENTS)
    path.write_bytes(before := path.read_bytes() + appended)
    with pytest.raises(SitetagsError, match="another program"):
        PageArchive(path)
    assert path.read_bytes() == before
