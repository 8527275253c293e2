import csv
import io
from datetime import date
from zipfile import ZipFile

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from extraction.record import Category, Keyphrase
from tests.command import json_lines, run_sitetags
from tests.files.test_lists import workbook
from tests.store.records import FEBRUARY, JANUARY, MARCH, record, write_records


@pytest.fixture
def records(tmp_path):
    cafe = record("café.test", domain="xn--caf-dma.test", title='=HYPERLINK("x")', description="One,\n\x1b[2Jtwo")
    cafe.keyphrases = [Keyphrase("Café Zoë", 0.9, True, []), Keyphrase("crêpes", 0.5, False, [])]
    return write_records(
        tmp_path / "tags.jsonl", [cafe, record("dead.test", "dns_error"), record("@x", "invalid_input")]
    )


def export(records, *flags):
    output = records.with_suffix(".csv")
    summary = run_sitetags("export", records, "-o", output, *flags).stderr
    assert output.read_bytes().startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(output.read_bytes().decode("utf-8-sig"), newline=""))), summary


def test_records_become_rows_whose_text_stays_text(records):
    (header, *rows), _ = export(records)
    cafe, dead, bad = (dict(zip(header, row, strict=True)) for row in rows)
    assert (cafe["brand"], cafe["keyphrases"]) == ("Café Zoë", "Café Zoë; crêpes")
    assert (cafe["title"], cafe["description"]) == ('\'=HYPERLINK("x")', "One,\n [2Jtwo")
    assert (dead["status"], dead["title"], bad["input"]) == ("dns_error", "", "'@x")
    piped = run_sitetags("export", "-", input=records.read_bytes()).stdout
    assert piped == records.with_suffix(".csv").read_bytes()


def test_join_gives_back_every_row_and_column(records, tmp_path):
    own = tmp_path / "own.csv"
    own.write_text(
        "Status;Website;Note;Note\nwon;dead.test;-5;+44 20 7946\nnew;;=1+1\nlost;new.test;;;extra\n"
        "won;https://www.CAFÉ.test/;007;\nwon;dead.test;;\n",
        "utf-16",
    )
    rows, summary = export(records, "--join", own)
    added = ["name", "description", "category", "category_code", "category_score"]
    assert rows[0][8:] == [*added, "language", "url", "offsite", "detail", "tagged_at"]
    assert [row[:8] for row in rows] == [
        ["Status", "Website", "Note", "Note", "column 5", "sitetags_status", "brand", "keyphrases"],
        ["won", "dead.test", "-5", "+44 20 7946", "", "dns_error", "", ""],
        ["new", "", "'=1+1", "", "", "", "", ""],
        ["lost", "new.test", "", "", "extra", "", "", ""],
        ["won", "https://www.CAFÉ.test/", "007", "", "", "ok", "Café Zoë", "Café Zoë; crêpes"],
        ["won", "dead.test", "", "", "", "dns_error", "", ""],
    ]
    assert "1 row(s) of the list have no record" in summary


def test_join_lines_up_the_sheets_of_a_workbook(tmp_path):
    records = write_records(tmp_path / "tags.jsonl", [record("a.test", categories=[Category("Metal", 0.5)])])
    own = tmp_path / "own.xlsx"
    own.write_bytes(workbook(EU=[["Site", "Staff"], ["a.test", 12]], US=[["State", "Site"], ["Ohio", "b.test"]]))
    assert [row[:8] for row in export(records, "--join", own)[0]] == [
        ["sheet", "Site", "Staff", "State", "status", "brand", "keyphrases", "categories"],
        ["EU", "a.test", "12", "", "ok", "", "iron gates", "Metal"],
        ["US", "b.test", "", "Ohio", "", "", "", ""],
    ]


def test_a_failed_export_costs_no_file(records, tmp_path):
    own = tmp_path / "own.csv"
    own.write_text("dead.test\n")
    assert "also the input" in run_sitetags("export", records, "--join", own, "-o", own, code=1).stderr
    assert "also the input" in run_sitetags("export", records, "-o", records, code=1).stderr
    assert "such as x.csv" in run_sitetags("export", records, "-o", tmp_path / "x.parquet", code=1).stderr
    records.write_bytes(records.read_bytes() + b"oops\n")
    assert "not an earlier export" in run_sitetags("export", records, "-o", own, code=1).stderr
    assert "Line 4" in run_sitetags("export", records, "-o", tmp_path / "new.csv", code=1).stderr
    assert own.read_text() == "dead.test\n"
    assert sorted(tmp_path.iterdir()) == [own, records]


def test_records_as_json_lines_replace_an_export_but_never_a_crawl(records, tmp_path):
    for _ in range(2):
        run_sitetags("export", records, "-o", copy := tmp_path / "copy.jsonl")
    assert json_lines(copy) == json_lines(records)
    assert "untouched" in run_sitetags("export", copy, "-o", records, code=1).stderr


def test_records_as_a_workbook_are_ours_until_someone_saves_it(records, tmp_path):
    for _ in range(2):
        run_sitetags("export", records, "-o", path := tmp_path / "tags.xlsx")
    header, cafe, *_ = (book := load_workbook(path)).active.rows
    cells = {name.value: cell for name, cell in zip(header, cafe, strict=True)}
    assert (cells["title"].value, cells["title"].data_type, cells["offsite"].value) == ('=HYPERLINK("x")', "s", False)
    book.save(path)
    assert "untouched" in run_sitetags("export", records, "-o", path, code=1).stderr


def test_a_workbook_comes_back_whole(tmp_path):
    moved = record("a.test", name="=Bolt", offsite=True, categories=[Category("Metal", 0.5, "0332")])
    records = write_records(tmp_path / "tags.jsonl", [moved, record("b.test", categories=[])])
    sheet = (book := Workbook()).active
    rows = [["Q3"], ["Name", "Site", "Zip", "Due"], ["#1", "a.test", 1234, date(2024, 3, 5)], [], ["B", None, "=C3*2"]]
    for row in rows:
        sheet.append(row)
    sheet["C3"].number_format, sheet["D2"].font, sheet["F3"].font = "00000", Font(bold=True), Font(italic=True)
    sheet.add_table(Table(displayName="Accounts", ref="A2:D5"))
    (chart := BarChart()).add_data(Reference(sheet, 3, 3, 3, 5))
    book.create_sheet("Notes").add_chart(chart)
    (other := book.create_sheet("More")).append(["Website"])
    other.append(["b.test"])
    other.auto_filter.ref = "A1:A2"
    book.save(own := tmp_path / "own.xlsx")
    run_sitetags("export", records, "--join", own, "-o", out := tmp_path / "out.xlsx")

    sheet, _, other = load_workbook(out)
    assert [[c.value, c.number_format] for row in sheet["A1:D5"] for c in row] == [
        [c.value, c.number_format] for row in load_workbook(own).active["A1:D5"] for c in row
    ]
    added = {name.value: cell for name, cell in zip(sheet[2], sheet[3], strict=True)}
    wanted = {"sitetags_name": "=Bolt", "offsite": True, "category_code": "0332", "category_score": 0.5}
    assert {name: added[name].value for name in wanted} == wanted and added["sitetags_name"].data_type == "s"
    assert sheet["E2"].font.bold and dict(zip(*other.values, strict=True))["category"] == "none"
    table = sheet.tables["Accounts"]
    assert (table.ref, other.auto_filter.ref) == ("A2:R5", "A1:O2")
    assert table.column_names == [cell.value for cell in sheet[2]]
    assert ZipFile(out).read("xl/charts/chart1.xml") == ZipFile(own).read("xl/charts/chart1.xml")


@pytest.mark.parametrize("ending", ["status,brand,category", "status,brand,name,url", "status,brand,categories"])
def test_a_list_with_some_of_our_column_names_is_not_ours(records, tmp_path, ending):
    (own := tmp_path / "crm.csv").write_text(content := f"company,website,{ending}\nAcme,a.test\n", "utf-8-sig")
    assert "untouched" in run_sitetags("export", records, "-o", own, code=1).stderr
    assert own.read_text("utf-8-sig") == content


def test_every_table_that_export_writes_is_ours(records, tmp_path):
    (own := tmp_path / "own.csv").write_text("Name,Website,Status\nA,dead.test,won\n")
    with_categories = write_records(tmp_path / "more.jsonl", [record("a.test", categories=[Category("Metal", 0.5)])])
    (out := tmp_path / "out.csv").write_text("Website,sitetags_status,brand,keyphrases\n", "utf-8-sig")  # As in 0.1.
    (old := tmp_path / "old.csv").write_text("Website,Status\ndead.test,won\n")
    run_sitetags("export", records, "--join", old, "-o", out)
    out.unlink()
    for arguments in [records], [records], [records, "--join", own], [with_categories, "--join", own]:
        run_sitetags("export", *arguments, "-o", out)
    run_sitetags("export", records, "--join", own, "-o", out)


def test_a_column_added_to_a_joined_list_is_not_lost(records, tmp_path):
    (own := tmp_path / "own.csv").write_text("Name,Website\nA,dead.test\n")
    run_sitetags("export", records, "--join", own, "-o", out := tmp_path / "out.csv")
    out.write_bytes(edited := out.read_bytes().replace(b"Website,", b"Website,Notes,"))
    for arguments in [], ["--join", own]:
        assert "untouched" in run_sitetags("export", records, *arguments, "-o", out, code=1).stderr
    assert out.read_bytes() == edited


@pytest.mark.parametrize("order", [1, -1])
def test_join_takes_what_is_newest(tmp_path, order):
    history = [
        record("a.test", at=JANUARY),
        record("a.test", "timeout", at=FEBRUARY),
        record("B.TEST", at=JANUARY),
        record("www.b.test", "parked", at=FEBRUARY),
        record("https://b.test", "timeout", at=MARCH),
    ]
    (own := tmp_path / "own.txt").write_text("a.test\nb.test\n")
    rows, _ = export(write_records(tmp_path / "tags.jsonl", history[::order]), "--join", own)
    assert [row[1] for row in rows[1:]] == ["timeout", "parked"]


@pytest.mark.parametrize(("merged", "first"), [("B3:D3", "E"), ("B2:C2", "D"), ("A1:H1", "C")])
def test_our_columns_begin_past_the_tables_merged_cells(records, tmp_path, merged, first):
    sheet = (book := Workbook()).active
    for row in ["Our accounts"], ["Website", "Notes"], ["dead.test", "x"]:
        sheet.append(row)
    sheet.merge_cells(merged)
    book.save(own := tmp_path / "own.xlsx")
    run_sitetags("export", records, "--join", own, "-o", out := tmp_path / "out.xlsx")
    assert [cell.value for cell in load_workbook(out).active[first][1:]] == ["status", "dns_error"]


def test_a_merged_footnote_does_not_part_our_columns_from_a_formatted_table(records, tmp_path):
    sheet = (book := Workbook()).active
    for row in ["Website", "Notes"], ["dead.test", "x"], [], ["Exported on Monday"]:
        sheet.append(row)
    sheet.add_table(Table(displayName="Accounts", ref="A1:B2"))
    sheet.merge_cells("A4:F4")
    book.save(own := tmp_path / "own.xlsx")
    run_sitetags("export", records, "--join", own, "-o", out := tmp_path / "out.xlsx")
    assert load_workbook(out).active.tables["Accounts"].ref == "A1:O2"


def test_our_columns_show_where_the_unused_ones_were_hidden(records, tmp_path):
    (sheet := (book := Workbook()).active).append(["Website", "Secret"])
    sheet.append(["dead.test", "x"])
    sheet.column_dimensions.group("B", "XFD", hidden=True)
    book.save(own := tmp_path / "own.xlsx")
    run_sitetags("export", records, "--join", own, "-o", out := tmp_path / "out.xlsx")
    runs = [(run.min, run.max, run.hidden) for run in load_workbook(out).active.column_dimensions.values()]
    assert runs == [(2, 2, True), (3, 15, False), (16, 16384, True)]
