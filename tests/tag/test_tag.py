import bz2
import gzip
import json
import lzma
import os
import pty
import random
import subprocess
from io import BytesIO

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from extraction.errors import SitetagsError
from extraction.files.reading import zstd
from extraction.files.writing import AppendFile
from extraction.record import MAX_PAGE_BYTES, Record
from sitetags.inputs import Inputs, lines
from tests.command import SITETAGS, json_lines, run_sitetags

PAGE = """<!doctype html><title>Wrought iron gates | Café Forge</title><h1>Wrought iron gates</h1>
<p>We make wrought iron gates and garden railings by hand, and restore old balconies.</p>"""
TEXT = "Sourdough bread\n\nOur bakery makes sourdough bread and almond croissants every morning.\n"
LINES = f"{json.dumps({'url': 'https://forge.test/', 'html': PAGE})}\n{json.dumps({'id': 7, 'text': TEXT})}\n"


def tag(*arguments, **options):
    return run_sitetags("tag", "--method", "fast", *arguments, **options)


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [source.read() for source in Inputs([str(tmp_path / name)], None)]


def warc():
    buffer = BytesIO()
    writer = WARCWriter(buffer, gzip=True)
    headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html; charset=utf-8")], "HTTP/1.1")
    page = BytesIO(PAGE.encode())
    writer.write_record(writer.create_warc_record("https://warc.test/", "response", page, http_headers=headers))
    return buffer.getvalue()


def test_every_kind_of_input_in_order(tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    files = {
        "in/a.html": PAGE.encode("cp1252"),
        "in/b.txt": TEXT.encode("utf-16"),
        "in/c.jsonl.xz": lzma.compress(LINES.encode()),
        "in/d.warc.gz": warc(),
        "in/forge.test": PAGE.encode(),
        "in/logo.png": b"\x89PNG\r\n\x1a\n\0\0\0",
        "in/package.json": b'{"name": "x"}',
        "in/.hidden.html": PAGE.encode(),
        "in/sub/empty.html": b"",
        "photo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 9,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = tag("in", "-", "photo.png", cwd=tmp_path, input="Plain text about violin lessons for children.")
    records = json_lines(done.stdout)
    assert [(record["input"], record["status"]) for record in records] == [
        ("in/a.html", "ok"),
        ("in/b.txt", "ok"),
        ("https://forge.test/", "ok"),
        ("7", "ok"),
        ("https://warc.test/", "ok"),
        ("in/forge.test", "ok"),
        ("in/sub/empty.html", "no_text"),
        ("-", "ok"),
        ("photo.png", "not_html"),
    ]
    assert {records[place]["title"] for place in (0, 2, 4, 5)} == {"Wrought iron gates | Café Forge"}
    assert records[1]["keyphrases"] == records[3]["keyphrases"] != []
    assert records[2]["domain"] == "forge.test"
    assert "9 documents: 7 ok" in done.stderr
    assert "passed over as not HTML, text, JSON Lines or WARC: 2." in done.stderr


@pytest.mark.parametrize(
    "content",
    [
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.replace('"id": 7', '"id": 7.0').encode("utf-16"),
        LINES.replace("\n", "\r"),
        LINES.replace('"html"', '"HTML"').replace("}\n", "},\n").rstrip(),
        json.dumps(json_lines(LINES), indent=2),
        json.dumps(json_lines(LINES)),
        "\n".join(json.dumps(line, indent=2) for line in json_lines(LINES)),
        gzip.compress(LINES.encode()),
        bz2.compress(LINES.encode(), 1),
        zstd.compress(LINES.encode()),
    ],
    ids=["windows", "utf-16", "old mac", "typed", "indented array", "array", "indented", "gzip", "bzip2", "zstandard"],
)
def test_json_as_people_save_it(tmp_path, content):
    assert read(tmp_path, "pages", content) == read(tmp_path, "clean.jsonl", LINES)


def test_a_bad_line_costs_only_itself():
    bad = [b"{oops", b"[1]", b'{"url": "https://none.test/"}', b'{"text": "caf\xe9"}', b"[" * 99_999, b'{"html": 3}']
    odd = rb'{"url": "https://odd.test/\ud83d", "title": NaN, "text": "Half an emoji \ud83d on a violin case."}'
    records = json_lines(tag("-", input=b"\n".join([bad[0], odd, *bad[1:], LINES.encode()])).stdout.decode())
    assert [record["status"] for record in records] == ["invalid_input", "ok", *["invalid_input"] * 5, "ok", "ok"]
    assert [record["input"] for record in records[:4]] == ["-:1", "https://odd.test/?", "-:3", "https://none.test/"]
    assert "not UTF-8" in records[4]["detail"]


def test_any_damage_leaves_one_document_a_line(tmp_path):
    chance = random.Random(0)
    for _ in range(200):
        damaged = bytearray(LINES.encode().split(b"\n")[0])
        for _ in range(chance.randint(1, 4)):
            damaged[chance.randrange(len(damaged))] = chance.choice(b'"\\{}[],:\x00\xff u')
        documents = read(tmp_path, "pages.jsonl", LINES.encode() + damaged + b"\n" + LINES.encode())
        assert len(documents) == 5
        assert documents[:2] == documents[3:]
        assert documents[2].record.to_line()


def test_a_file_that_breaks_off(tmp_path):
    chance = random.Random(0)
    many = "".join(
        json.dumps({"id": n, "text": f"Violin lessons {chance.randbytes(99).hex()}"}) + "\n" for n in range(400)
    )
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(many.encode())[:-500])
    (tmp_path / "a.html").write_text(PAGE)
    done = tag("cut.jsonl.gz", "a.html", cwd=tmp_path, code=1)  # Enough documents for worker processes.
    *before, broken, after = json_lines(done.stdout)
    assert len(before) > 390
    assert [record["input"] for record in before] == [str(n) for n in range(len(before))]
    assert (broken["input"], broken["status"], after["status"]) == ("cut.jsonl.gz", "invalid_input", "ok")
    assert "Can't read cut.jsonl.gz" in done.stderr


def test_limits_hold_after_unpacking(tmp_path, monkeypatch):
    (bomb,) = read(tmp_path, "bomb.html.gz", gzip.compress(b"a" * (MAX_PAGE_BYTES + 1), 1) * 500)
    assert (bomb.record.status, bomb.html) == ("too_large", None)
    monkeypatch.setattr(lines, "MAX_LINE_LENGTH", 1000)
    documents = read(tmp_path, "long.jsonl", json.dumps({"text": "a" * 3_000_000}) + "\n" + LINES)
    assert [document.record.status for document in documents] == ["too_large", "ok", "ok"]


def test_a_file_name_that_is_not_utf8(tmp_path):
    (document,) = read(tmp_path, os.fsdecode(b"caf\xe9.html"), PAGE)
    assert b"caf?.html" in document.record.to_line()


def test_a_url_is_not_a_file():
    with pytest.raises(SitetagsError, match="sitetags crawl"):
        Inputs(["https://forge.test/"], None)


def test_it_writes_over_nothing_but_its_own_output(tmp_path):
    crawled = Record(input="forge.test", fetched_at="2027-01-02T09:30:00Z", tagger="a").to_line().decode()
    files = {"pages.jsonl": LINES, "a.html": PAGE, "crawl.jsonl": crawled, "starting.jsonl": ""}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "link.jsonl").symlink_to("pages.jsonl")
    running = AppendFile(tmp_path / "starting.jsonl")
    for output, message in {
        "link.jsonl": "also the input",
        "a.html": "write to another file",
        "crawl.jsonl": "write to another file",
        "starting.jsonl": "in use",
        "tags.csv": "sitetags export",
    }.items():
        assert message in tag("pages.jsonl", "-o", output, cwd=tmp_path, code=1).stderr
    running.close()
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_its_output_may_lie_in_the_input_folder(tmp_path):
    (tmp_path / "a.html").write_text(PAGE)
    for _ in range(2):
        tag(".", "-o", "tags.jsonl.gz", cwd=tmp_path)
    assert "missing.html" in tag("a.html", "missing.html", "-o", "tags.jsonl.gz", cwd=tmp_path, code=1).stderr
    written = json_lines(gzip.decompress((tmp_path / "tags.jsonl.gz").read_bytes()).decode())
    assert [record["input"] for record in written] == ["a.html"]


def test_one_file_on_a_terminal_is_a_table(tmp_path):
    (tmp_path / "a\x1b[2J.txt").write_text(TEXT)
    ours, theirs = pty.openpty()
    command = [SITETAGS, "tag", "a\x1b[2J.txt", "--method", "fast", "--explain", "--top", "2"]
    subprocess.run(command, stdout=theirs, cwd=tmp_path, check=True, timeout=120)
    shown = os.read(ours, 10_000).decode()
    os.close(ours)
    os.close(theirs)
    assert "score  keyphrase" in shown
    assert "sourdough bread" in shown.lower()
    assert shown.count("first in") == 2
    assert "\x1b" not in shown


def test_a_second_set_of_categories_is_not_dropped_in_silence():
    assert "only once" in tag("-", "--categories", "naics", "--categories", "iab", input=TEXT, code=2).stderr
