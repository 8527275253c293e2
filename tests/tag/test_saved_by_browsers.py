import quopri

from tests.command import json_lines, run_sitetags

PAGE = "<html><title>Bäckerei Müller</title><body><h1>Sauerteigbrot</h1><p>Wir backen jeden Morgen Sauerteigbrot."
SINGLE_FILE = """From: <Saved by Blink>
MIME-Version: 1.0
Content-Type: multipart/related; type="text/html"; boundary="part"

--part
Content-Type: text/html
Content-Transfer-Encoding: quoted-printable
Content-Location: https://mueller.test/

{}
--part
Content-Type: text/css

body {{ color: red }}
--part--
"""


def test_a_folder_gives_single_files_and_sloppy_pages_but_no_script(tmp_path):
    encoded = quopri.encodestring(PAGE.encode()).decode()
    (tmp_path / "a.mhtml").write_text(SINGLE_FILE.format(encoded), newline="\r\n")
    (tmp_path / "b.test").write_text(f"<style></style>{PAGE}", "utf-8")
    (tmp_path / "c.js").write_text(f"document.write('{PAGE}')", "utf-8")
    records = json_lines(run_sitetags("tag", tmp_path, "--method", "fast").stdout)
    assert [(own["url"], own["title"]) for own in records] == [
        ("https://mueller.test/", "Bäckerei Müller"),
        (None, "Bäckerei Müller"),
    ]
