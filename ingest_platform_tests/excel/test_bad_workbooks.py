import gzip
import io
import random
import struct
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

from ingest_platform.errors import BadData

TABLE = [["id", "item"], [1, "nut"], [2, "bolt"]]
COLUMNS = {"id": "int", "item": "text"}
ROWS = [(1, "nut"), (2, "bolt")]


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def members_of(workbook):
    with zipfile.ZipFile(io.BytesIO(bytes(workbook))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"id,item\n1,nut\n", "not a workbook"),
        (b"<html><table></table></html>", "HTML or XML"),
        (zipped({"a.txt": "x"}), "not a workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(2000), "damaged"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        (zipped({"content.xml": "?", "META-INF/manifest.xml": "<manifest:encryption-data/>"}), "password"),
    ],
    ids=range(7),
)
def test_what_is_no_readable_workbook_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(BadData, match=f"^book.xlsx: .*{cause}"):
        read(content, COLUMNS, sheet="Data")


def test_damage_anywhere_is_refused_or_changes_nothing(book, read):
    whole, chance, refused = bytes(book(TABLE)), random.Random(1), 0
    for turn in range(200):
        at = chance.randrange(len(whole))
        content = whole[:at] + (bytes([whole[at] ^ 0x55]) + whole[at + 1 :]) * (turn % 4 > 0)
        try:
            assert read(content, COLUMNS, sheet="Data").rows == ROWS
        except BadData:
            refused += 1
    assert refused > 50


def test_a_sheet_that_ends_early_is_refused(book, read):
    with pytest.raises(BadData, match="damaged"):
        read(book(TABLE).edit(r'(?s)<row r="3".*', ""), COLUMNS, sheet="Data")


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ({"sheet": "Sales"}, "no sheet 'Sales'. It has 'Data', 'Notes'"),
        ({"range": "Sales!A1:B1"}, "no sheet 'Sales'. It has 'Data', 'Notes'"),
        ({"sheets": "Q[1-4]"}, "no sheet matches `sheets`. It has 'Data', 'Notes'"),
        ({"table": "Sales"}, "no Excel table 'Sales'. It has 'Items'"),
        ({"defined_name": "sales"}, "no defined name 'sales'. It has none"),
        ({"sheet": "Notes"}, "lacks id, item"),
    ],
)
def test_what_is_missing_is_refused_with_what_exists(book, read, place, message):
    with pytest.raises(BadData, match=message):
        read(book(TABLE).table("Items", "A1:B3").add_sheet("Notes"), COLUMNS, **place)


def test_a_zip_bomb_is_refused_whatever_size_it_states(book, read_views):
    members, views = members_of(book(TABLE)), {"data": {"sheet": "Data", "columns": COLUMNS}}
    sheet = members.pop(name := "xl/worksheets/sheet1.xml")
    bomb = zipped(members | {name: sheet + b" " * (3 << 20)})
    with pytest.raises(BadData, match="more than 2 MiB"):
        read_views(bomb, views, max_decompressed_mb=2)
    size_at = bomb.rindex(b"PK\x01\x02") + 24
    with pytest.raises(BadData, match="damaged"):
        read_views(
            bomb[:size_at] + struct.pack("<I", 1000) + bomb[size_at + 4 :], views, max_decompressed_mb=2
        )


def test_one_long_text_in_very_many_cells_is_refused(read):
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        workbook.add_worksheet("Data").write_column(0, 0, ["x" * 32_000] * 40_000)
    with pytest.raises(BadData, match="1 GiB of text"):
        read(file.getvalue(), COLUMNS, sheet="Data")


def test_a_stray_far_cell_keeps_its_address(book, read):
    workbook = (
        book(TABLE).put([["x"]], "XFD1048576").put([[3, "#REF!"], [4, 'r="A1"']], "A900000").put([[5]], "AB2")
    )
    found = read(workbook, COLUMNS, range="A1:B1")
    assert (found.rows, found.rejected_cells) == ([*ROWS, (4, 'r="A1"')], ["Data!B900000"])
    far = read(workbook, COLUMNS | {"far": {"type": "text", "cell": "XFD1048576"}}, range="A1:B3")
    assert far.rows == [(*row, "x") for row in ROWS]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux states it")
@pytest.mark.parametrize("kind", ["claimed", "empty rows", "far cell"])
def test_a_sheet_that_claims_a_million_rows_takes_no_memory(site, declare, book, kind):
    workbook = book(TABLE).edit(r'<dimension ref="[^"]*"', '<dimension ref="A1:XFD1048576"')
    if kind == "empty rows":
        rows = "".join(f'<row r="{n}"><c r="Z{n}" s="0"/></row>' for n in range(4, 1_048_577, 8))
        workbook.edit("</sheetData>", rows + "</sheetData>")
    elif kind == "far cell":
        workbook.put([["x"]], "AN1048576")
    declare(views={"data": {"range": "A1:B1", "columns": COLUMNS}})
    command = site.command("load", "finance.book", site.write("book.xlsx", bytes(workbook)))
    measuring = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )
    megabytes = subprocess.check_output([sys.executable, "-c", measuring, *command], cwd=site.root)
    assert int(megabytes) < 400
    assert site.rows("SELECT id, item FROM finance.book_data") == ROWS


def test_cells_that_no_packing_makes_small_are_refused(book, read):
    workbook = book(TABLE)
    for n in range(4, 8000):
        workbook.sheet.cell(n, n, 1)
    with pytest.raises(BadData, match="50,000,000 cells"):
        read(workbook, COLUMNS, sheet="Data")


def test_the_format_is_known_by_content_and_may_be_compressed(site, declare, book):
    declare(views={"data": {"sheet": "Data", "columns": COLUMNS}})
    files = (
        site.write("a.xls", bytes(book(TABLE))),
        site.write("b.xlsx.gz", gzip.compress(bytes(book(TABLE[:2])))),
    )
    assert site.ingest("load", "finance.book", *files).returncode == 0
    assert site.ids("finance.book_data") == [1, 1, 2]
