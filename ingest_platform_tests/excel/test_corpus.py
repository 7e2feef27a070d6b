"""Workbooks that other people wrote, against openpyxl, xlrd and pyxlsb."""

import io
import math
import re
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest
import pyxlsb
import xlrd

from ingest_platform.errors import BadData
from ingest_platform.formats import Source
from ingest_platform.formats.excel import Workbook, cells

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
PROTECTED, EMPTY = "pass_protected.xlsx", ("empty.xlsx", "empty_sheet.xlsx")
FILES = [path for path in sorted(CORPUS.glob("*/*.xls*")) if path.name != PROTECTED]
ERROR = object()
STRICT = re.compile(rb"purl.oclc.org/ooxml/(\w+)/")
# White space around a text counts only where the XML says that it does. openpyxl always keeps it.
UNMARKED_SPACES = ("whitespace_trim.xlsx", "encoded_entities.xlsx")

pytestmark = [pytest.mark.corpus, pytest.mark.skipif(not FILES, reason="the corpus is absent")]
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")


def opened(path):
    return Workbook(Source(path.name, lambda: path.open("rb"), path.stat().st_size))


def by_openpyxl(path, name):
    # openpyxl knows only the usual namespaces, and not those of a strict file.
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for member in old.namelist():
            new.writestr(member, STRICT.sub(rb"schemas.openxmlformats.org/\1/2006/", old.read(member)))
    sheet = openpyxl.load_workbook(file, read_only=True, data_only=True)[name]
    sheet.reset_dimensions()
    for cell in (cell for row in sheet.iter_rows() for cell in row if cell.value is not None):
        value = ERROR if cell.data_type == "e" else cell.value
        if isinstance(value, str):
            value = re.sub("_x([0-9A-F]{4})_", lambda escape: chr(int(escape[1], 16)), value)
        yield (cell.row, cell.column), value


def by_xlrd(path, name):
    workbook = xlrd.open_workbook(path, logfile=io.StringIO())
    for row, found in enumerate(workbook.sheet_by_name(name).get_rows(), 1):
        for column, cell in enumerate(found, 1):
            yield (row, column), ERROR if cell.ctype == xlrd.XL_CELL_ERROR else cell.value


def by_pyxlsb(path, name):
    with pyxlsb.open_workbook(str(path)) as workbook, workbook.get_sheet(name) as sheet:
        yield from (((cell.r + 1, cell.c + 1), cell.v) for row in sheet.rows(sparse=True) for cell in row)


def agrees(cell, value, epoch):
    """xlrd and pyxlsb give a date as its serial number, which counts from `epoch`."""
    if value is ERROR or cell.kind >= cells.ERROR:
        return value is ERROR and cell.kind == cells.ERROR
    if cell.kind == cells.NUMBER:
        return cell.number == value and math.isclose(float(cell.text), value, rel_tol=1e-14)
    if cell.kind == cells.BOOLEAN:
        return value == (cell.text == "true")
    if cell.kind in (cells.CLOCK, cells.DURATION):
        hours, minutes, seconds = map(float, cell.text.split(":"))
        value = datetime.combine(date.min, value) - datetime.min if isinstance(value, time) else value
        stored = value if isinstance(value, timedelta) else timedelta(days=value)
        return abs(timedelta(hours=hours, minutes=minutes, seconds=seconds) - stored) <= timedelta(
            milliseconds=1
        )
    if cell.kind in (cells.DATE, cells.MOMENT):
        stored = (
            datetime.fromisoformat(str(value)) if isinstance(value, date) else epoch + timedelta(days=value)
        )
        return abs(datetime.fromisoformat(cell.text) - stored) <= timedelta(milliseconds=1)
    return cell.text == value


@each_file
def test_every_cell_has_its_stored_value(path):
    workbook, reader = opened(path), {".xlsx": by_openpyxl, ".xls": by_xlrd, ".xlsb": by_pyxlsb}[path.suffix]
    is_1904 = xlrd.open_workbook(path).datemode if path.suffix == ".xls" else "1904" in path.name
    epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)
    for sheet in map(workbook.sheet, workbook.sheet_names):
        ours = {
            (row, column): cell
            for column, found in sheet.columns.items()
            for row, cell in zip(sheet.rows, cells.listed(found), strict=True)
            if cell.kind not in (cells.EMPTY, cells.UNCALCULATED)
        }
        theirs = {at: value for at, value in reader(path, sheet.name) if value not in (None, "")}
        if path.name in UNMARKED_SPACES:
            ours = {at: c._replace(text=c.text.strip()) for at, c in ours.items() if c.text.strip()}
            theirs = {at: text.strip() for at, text in theirs.items() if text.strip()}
        assert ours.keys() == theirs.keys()
        assert [
            (at, cell, theirs[at]) for at, cell in ours.items() if not agrees(cell, theirs[at], epoch)
        ] == []


@each_file
def test_the_drafted_views_reject_only_cells_without_a_value(site, read_views, path):
    if path.name in EMPTY:
        with pytest.raises(BadData, match="no visible sheet has any values"):
            site.project.add("finance.book", path)
        return
    site.project.add("finance.book", path)
    found = read_views(path.read_bytes(), site.project.config.entity("finance.book").views)
    assert [r for r in found.rejects if not re.search("holds an error|no stored value", r["reason"])] == []


def test_the_protected_workbook_is_refused(read):
    with pytest.raises(BadData, match="protected by a password"):
        read((CORPUS / "calamine" / PROTECTED).read_bytes(), {"a": "text"}, sheet="Sheet1")


@pytest.mark.parametrize("ending", ["xlsx", "xlsb", "xls"])
def test_defined_names_are_found_in_each_format(ending):
    sheet, area = opened(CORPUS / f"calamine/issues.{ending}").named("MyDataTypes")
    assert sheet.at(area) == "datatypes!A1:A6"


def test_merged_cells_are_the_same_in_xls_and_xlsx():
    old, new = (
        opened(CORPUS / f"calamine/merged_range.{end}").sheet("Sheet1").merges for end in ("xls", "xlsx")
    )
    assert sorted(old) == sorted(new) != []


@pytest.mark.parametrize("name", ["issues.xls", "issues.xlsb"])
def test_a_cut_binary_workbook_is_refused(read, name):
    content = (CORPUS / "calamine" / name).read_bytes()
    with pytest.raises(BadData, match="damaged"):
        read(content[: len(content) // 2], {"a": "text"}, sheet="Sheet1")
