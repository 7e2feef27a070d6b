"""However a table was saved, it gives the same rows under the same numbers."""

import bz2
import gzip
import io
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

from ingest_platform.config import Layout
from ingest_platform.conform import ConformedFile
from ingest_platform.errors import BadData
from ingest_platform.formats import Source

COLUMNS = {"trip_id": "int", "city": "text", "fare": "decimal(12,2)", "day": "date"}
CLEAN = "trip_id,city,fare,day\n12,Hämeenlinna,45.38,2024-01-31\n7,New York,1234.5,2024-02-29\n"
ROWS = [
    (12, "Hämeenlinna", Decimal("45.38"), date(2024, 1, 31)),
    (7, "New York", Decimal("1234.50"), date(2024, 2, 29)),
]
HEADER, FIRST, SECOND = CLEAN.splitlines()
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": f"{HEADER}\r{FIRST}\r\n{SECOND}\n",
    "no final line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark before a quote": "\ufeff" + QUOTED,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "space-only rows": " \n" + CLEAN.replace("\n", "\n \t \n"),
    "separator-only rows": ",,,\n" + CLEAN.replace("\n", "\n,,,\n"),
    "separator-only rows of any width": CLEAN.replace("\n", "\n,\n,,,,,,\n"),
    "separators and spaces": CLEAN.replace("\n", "\n , ,, \n"),
    "blank rows among quotes": QUOTED.replace("\n", "\r\n,,,\r\n \r\n"),
    "semicolon": CLEAN.replace(",", ";"),
    "tab": CLEAN.replace(",", "\t"),
    "pipe": CLEAN.replace(",", "|"),
    "all quoted": QUOTED,
    "space after separators": CLEAN.replace(",", ", "),
    "space before quotes": QUOTED.replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separators": CLEAN.replace("\n", ",,,\n"),
    "trailing separator and space": CLEAN.replace("\n", ",\n").replace(",", ", "),
    "trailing quoted field": QUOTED.replace("\n", ',""\n'),
    "trailing separator in the header": f"{HEADER},\n{FIRST}\n{SECOND}\n",
    "trailing separator in the rows": f"{HEADER}\n{FIRST},\n{SECOND},\n",
    "empty first column": f",{HEADER}\n,{FIRST}\n,{SECOND}\n",
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "sep line with a rare mark": "\ufeffsep=^\n" + CLEAN.replace(",", "^"),
    "header case and spacing": f" Trip ID ,CITY,Fare\xa0,Day\n{FIRST}\n{SECOND}\n",
    "header over two lines": f'"Trip\nID",city,fare,day\n{FIRST}\n{SECOND}\n',
    "column order": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "title": "Trips, by city\n\n" + CLEAN,
    "title that is a column's name": "City\n" + CLEAN,
    "title with a stray quote": '"Trips\nSorted by: trip_id, city, fare, day\n' + CLEAN,
    "export details": "Exported;2024-03-01;;\nday;Friday;;\n;;;\n" + CLEAN.replace(",", ";"),
    "spaces around values": f"{HEADER}\n 12 ,Hämeenlinna, 45.38 , 2024-01-31 \n{SECOND}\n",
    "european": "trip_id;city;fare;day\n12,0;Hämeenlinna;45,38;31.01.2024\n7;New York;1.234,5;29.2.2024\n",
    "joined files": f"\ufeff{HEADER}\n{FIRST}\n\ufeff{HEADER}\n{SECOND}\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_the_rows_are_the_same(read, way):
    result = read(SAVED[way], COLUMNS)
    assert (result.rows, result.numbers, result.rejects, result.new_columns) == (ROWS, [1, 2], [], [])


@pytest.mark.parametrize("name", ["F.CSV", "my files/[a]*.csv", "данные/表.csv", "day=1/f.csv"])
def test_the_path_adds_and_changes_nothing(read, name):
    assert read(CLEAN, COLUMNS, name).rows == ROWS


def test_the_machine_and_its_libraries_change_nothing():
    script = """if True:
        import io, sys
        sys.modules["numpy"] = sys.modules["pandas"] = None
        from ingest_platform.config import Layout
        from ingest_platform.conform import ConformedFile
        from ingest_platform.formats import Source
        data = "é;b;c\\n31 Jan 2024 12:00;2024-01-01 12:00+02;1.234,5\\nx;y;z\\nshort\\n".encode()
        layout = Layout(columns={"é": "timestamp", "b": "timestamptz", "c": "double"})
        for batch in ConformedFile(Source("f.csv", lambda: io.BytesIO(data), len(data)), layout):
            print(*(column.cast("string")[0] for column in batch.columns), "pyarrow.dataset" in sys.modules)
    """
    machine = os.environ | {"TZ": "Pacific/Auckland", "LC_ALL": "C"}
    done = subprocess.run([sys.executable, "-"], input=script.encode(), env=machine, capture_output=True)
    assert done.stdout == b"2024-01-31 12:00:00.000000 2024-01-01 10:00:00.000000Z 1234.5 1 False\n", (
        done.stderr
    )


@pytest.mark.parametrize("encoding", ["windows-1252", "iso-8859-1", "utf-16", "utf-16-be", "utf-8-sig"])
def test_a_declared_encoding(read, tiny_blocks, encoding):
    assert read(CLEAN.encode(encoding), COLUMNS, encoding=encoding).rows == ROWS


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (b"", {}, "f.csv: it is empty"),
        (b"", {"header_lines": 0}, "f.csv: it is empty"),
        (CLEAN.encode("cp1252"), {}, "f.csv: line 2 is not valid utf-8. Set `encoding`"),
        (CLEAN.encode() + b"1,\xc3", {}, "line 4 is not valid utf-8"),
        (CLEAN.encode() + b"1,\x81", {"encoding": "cp1252"}, "line 4 is not valid cp1252"),
        (CLEAN.encode("utf-16"), {}, "set `encoding: utf-16`"),
        (HEADER.encode("utf-16-le"), {}, "Set `encoding`"),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16"}, "not valid utf-16"),
        (CLEAN.encode("utf-8-sig"), {"encoding": "cp1252"}, "marked as UTF-8, but `encoding` is cp1252"),
        (gzip.compress(CLEAN.encode()), {}, "end its name in .gz"),
    ],
)
def test_text_that_cannot_be_decoded_is_refused(read, content, settings, message):
    with pytest.raises(BadData, match=message):
        read(content, COLUMNS, **settings)


def test_a_bad_byte_far_into_a_file_is_placed(read, tiny_blocks):
    with pytest.raises(BadData, match="line 52 is not valid"):
        read(b"a,b\r\n" + "ä,€\r\n".encode() * 50 + b"1,\xff\r\n2,3\r\n")


@pytest.mark.parametrize(
    ("name", "compress", "option"),
    [
        ("f.csv.gz", gzip.compress, None),
        ("F.CSV.BZ2", bz2.compress, None),
        ("f.csv", gzip.compress, "gzip"),
        ("f.csv.gz", bz2.compress, "bzip2"),
    ],
)
def test_every_member_of_a_compressed_file_is_read(read, name, compress, option):
    members = compress(CLEAN[:50].encode()) + compress(b"") + compress(CLEAN[50:].encode())
    assert read(members, COLUMNS, name, {"compression": option}).rows == ROWS


@pytest.mark.parametrize(("name", "compress"), [("b.csv.gz", gzip.compress), ("b.csv.bz2", bz2.compress)])
def test_damaged_compressed_files_are_refused(read, name, compress):
    whole = compress(CLEAN.encode())
    flipped = whole[:30] + bytes([whole[30] ^ 0xFF]) + whole[31:]
    cut_off = [(whole * 2)[:size] for size in range(1, len(whole) * 2) if size != len(whole)]
    for content in [CLEAN.encode(), flipped, whole + flipped, whole + b"junk", *cut_off]:
        with pytest.raises(BadData, match=f"{name}: it is cut off, damaged or not"):
            read(content, COLUMNS, name)


@pytest.mark.parametrize(("name", "compress"), [("f.gz", gzip.compress), ("f.bz2", bz2.compress)])
def test_a_member_of_many_pieces(read, tiny_blocks, name, compress):
    members = compress(b"a,b\n" + b"1,2\n" * 99) + compress(b"3,4\n" * 70)
    assert read(members, name=name).rows == [("1", "2")] * 99 + [("3", "4")] * 70


def test_another_compression_or_format_is_refused(read):
    with pytest.raises(BadData, match="lzop files cannot be read"):
        read(CLEAN, COLUMNS, "f.csv.lzo")
    with pytest.raises(BadData, match="sent as json, but the entity's `format` is csv"):
        read(CLEAN, COLUMNS, options={"format": "json"})


@pytest.mark.parametrize(
    ("name", "compress"), [("f", bytes), ("f.gz", gzip.compress), ("f.bz2", bz2.compress)]
)
def test_a_fault_of_the_storage_is_not_bad_data(name, compress):
    class Flaky(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise TimeoutError("no answer")
            return super().read(20)

    stream = Flaky(compress(CLEAN.encode()))
    with pytest.raises(TimeoutError, match="no answer"):
        list(ConformedFile(Source(name, lambda: stream, 0), Layout(columns=COLUMNS)))
    assert stream.closed
