from datetime import datetime, time

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from ingest_platform.exporting import workbook

CELLS = {
    "'=1+1'": "=1+1",
    "'#N/A'": "#N/A",
    "'01234'": "01234",
    "' x '": " x ",
    r"e'a\r\nb' || chr(1) || '_x0041_'": "a\r\nb\x01_x0041_",
    "999999999999999": 999_999_999_999_999,
    "9007199254740993": "9007199254740993",
    "12.50::DECIMAL(12,2)": 12.5,
    "0.1::DECIMAL(20,18)": 0.1,
    "1234567890.1234567::DECIMAL(20,7)": "1234567890.1234567",
    "0.1::DOUBLE + 0.2::DOUBLE": 0.30000000000000004,
    "'nan'::DOUBLE": "nan",
    "false": False,
    "NULL::INT": None,
    "DATE '2024-01-31'": datetime(2024, 1, 31),
    "DATE '1899-12-31'": "1899-12-31",
    "DATE 'infinity'": "infinity",
    "TIME '09:05:30.25'": time(9, 5, 30, 250_000),
    "TIMESTAMP '2024-01-01 12:00:00.000001'": "2024-01-01 12:00:00.000001",
    "TIMESTAMPTZ '2024-01-01 12:00:00+02'": datetime(2024, 1, 1, 10),
}


@pytest.fixture
def dw(dw):
    dw.configure(format="xlsx")
    return dw


def sheet_of(dw, name):
    return openpyxl.load_workbook(dw.folder / name).active


def test_text_stays_text_and_no_value_changes(dw):
    columns = ", ".join(f'{value} AS "={place}"' for place, value in enumerate(CELLS))
    dw.sql(f"CREATE TABLE dbo.t AS SELECT {columns}")
    assert dw.site.ingest("export").returncode == 0
    sheet = sheet_of(dw, "full_dbo_t.xlsx")
    header, row = sheet.iter_rows()
    values = [unescape(cell.value) if cell.data_type == "s" else cell.value for cell in row]
    assert list(map(repr, values)) == list(map(repr, CELLS.values()))
    assert {(cell.data_type, cell.font.bold) for cell in header} == {("s", True)}
    assert (sheet.title, sheet.freeze_panes, sheet.auto_filter.ref) == ("t", "A2", "A1:T2")
    assert row[7].number_format == "0.00"


def test_each_part_is_a_workbook_and_no_row_is_lost(dw):
    dw.parts("a", "a")
    dw.sql("""CREATE TABLE dbo."a/b" AS FROM (VALUES (NULL), ('x'), (NULL), ('y')) v("two\nlines")""")
    assert dw.export().ok
    assert list(sheet_of(dw, "partial_dbo_t_a.xlsx").values) == [("id", "FilePart"), (0, "a"), (1, "a")]
    assert list(sheet_of(dw, "partial_dbo_t_.xlsx").values) == [("id", "FilePart")]
    assert list(sheet_of(dw, "full_dbo_a%2Fb.xlsx").values) == [
        ("two\nlines",),
        (None,),
        ("x",),
        (None,),
        ("y",),
    ]


def test_what_a_sheet_cannot_hold_fails_that_object_alone(dw):
    dw.sql(
        f"CREATE VIEW dbo.many AS FROM range({workbook.SHEET_ROWS + 1}); "
        "CREATE VIEW dbo.long AS SELECT repeat('x', 32768) AS note; "
        "CREATE VIEW dbo.fits AS SELECT repeat('x', 32767) AS note"
    )
    errors = {each.object: each.text for each in dw.export().messages}
    assert "A sheet holds 1,048,575 rows" in errors["dbo.many"]
    assert "A cell holds 32,767 characters, and one of note" in errors["dbo.long"]
    assert dw.names() == {"full_dbo_fits.xlsx"}
    assert len(sheet_of(dw, "full_dbo_fits.xlsx")["A2"].value) == 32767
