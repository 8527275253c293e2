import io
import itertools
from datetime import datetime
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from extraction.errors import SitetagsError
from extraction.tables.reading import read_rows
from extraction.tables.xlsx import reading, writing
from tests.files.test_lists import archive, workbook

SHEET = "xl/worksheets/sheet1.xml"
MOMENT = datetime(2024, 3, 5, 14, 7)


def with_sheet(rows, start="<worksheet><sheetData>", end="</sheetData></worksheet>"):
    blank = ZipFile(io.BytesIO(workbook(One=[])))
    return archive({name: blank.read(name) for name in blank.namelist()} | {SHEET: start + rows + end})


def rows_of(data):
    book = reading.Workbook(ZipFile(io.BytesIO(data)))
    return list(book.rows(SHEET))


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (1234, "00000", "01234"),
        (0.25, "0%", "25%"),
        (0.1 + 0.2, "General", "0.3"),
        (4915112345678, "General", "4915112345678"),
        (1234567.125, '"$"#,##0.00', "$1,234,567.13"),
        (-1234.5, "#,##0.00 [$€-407];[Red](#,##0.00)", "(1,234.50)"),
        (2500000, '0.0,,"M"', "2.5M"),
        (2125550100, "[<=9999999]###-####;(###) ###-####", "(212) 555-0100"),
        (12345678, r"00000\-0000", "01234-5678"),
        (1.5, "[h]:mm", "36:00"),
        (0.0423, "[mm]:ss", "60:55"),
        (-0.25, "[hh]:mm:ss", "-06:00:00"),
        (True, "General", "TRUE"),
        (MOMENT, "dd.mm.yyyy hh:mm", "05.03.2024 14:07"),
        (MOMENT, "d mmm yy h:mm AM/PM", "5 Mar 24 2:07 PM"),
        (MOMENT.date(), "mm-dd-yy", "2024-03-05"),
    ],
)
def test_a_cell_reads_as_the_sheet_shows_it(value, code, shown):
    (book := Workbook()).active.cell(1, 1, value).number_format = code
    book.save(buffer := io.BytesIO())
    assert rows_of(buffer.getvalue()) == [[shown]]


def test_another_programs_xml_is_read_and_widened():
    runs = "<x:r><x:t>a.</x:t></x:r> <x:r><x:t>test</x:t></x:r><x:rPh sb='0' eb='1'><x:t>?</x:t></x:rPh>"
    cell = f"<x:c t='inlineStr'>\n <x:is>{runs}</x:is></x:c>"
    start = "<x:worksheet xmlns:x='http://schemas.openxmlformats.org/spreadsheetml/2006/main'><x:sheetData>"
    data = with_sheet(f"<x:row/><x:row><x:c/>{cell}<x:c/></x:row>", start, "</x:sheetData></x:worksheet>")
    assert rows_of(data) == [["", "a.test"]]
    book = reading.Workbook(ZipFile(io.BytesIO(data)))
    added = writing.NewColumns(2, ["status"], None, iter([(2, ["<ok>"])]))
    writing.write_widened(copy := io.BytesIO(), book, {SHEET: added}, b"")
    assert list(load_workbook(copy).active.values)[1] == (None, "a.test", "<ok>")


@pytest.mark.parametrize(
    ("rows", "limit"),
    [
        (lambda: f"<row><c><v>{'a' * 30_000_000}</v></c></row>", "200 times its size"),
        (lambda: f"<row><c><is>{f'<t>{1:0999}</t>' * 2000}</is></c></row>", "1,000,000 characters"),
        (lambda: f"<row a='{'a' * 3_000_000}'/>", "1,000,000 bytes"),
        (lambda: f"<row>{'<c/>' * 20_000}</row>", "16,384 columns"),
        (lambda: "<a>" * 200_000, "100,000 deep"),
        (lambda: "<row r='2000000'/>", "1,048,576 rows"),
    ],
    ids=itertools.count(),
)
def test_a_workbook_past_a_limit_is_refused_by_name(tmp_path, rows, limit):
    (tmp_path / "a.xlsx").write_bytes(with_sheet(rows()))
    with pytest.raises(SitetagsError, match=limit):
        list(read_rows(tmp_path / "a.xlsx", lambda _: ""))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(["=", " a", "é<", "&\"'", "\n", "_x0041_", "😀"]), min_size=1).map("".join)))
def test_any_text_that_we_write_reads_back(texts):
    writing.write_new(file := io.BytesIO(), ["text"], ([text] for text in texts), b"")
    assert rows_of(file.getvalue()) == [[text] for text in ["text", *texts]]
