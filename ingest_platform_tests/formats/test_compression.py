import bz2
import gzip
import io
import lzma
import zipfile
from contextlib import suppress

import pyarrow as pa
import pytest

from ingest_platform.errors import BadData
from ingest_platform.formats import Refusal, Source
from ingest_platform.formats.compression import read_bytes

CSV = b"a,b\n1,2\n"


def zipped(*members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstd,
    "zip": lambda content: zipped(("f.csv", content)),
}


def test_zstd_frames_one_after_another(read, tiny_blocks):
    assert (
        read(zstd(CSV) + zstd(b"") + zstd(b"3,4\n" * 50), name="f.ZST").rows
        == [("1", "2")] + [("3", "4")] * 50
    )


@pytest.mark.parametrize("ending", ["xz", "zst", "zip"])
def test_cut_off_or_misnamed_files_are_refused(read, ending):
    whole = PACKERS[ending](CSV)
    for content in [CSV, *(whole[:size] for size in range(1, len(whole)))]:
        with pytest.raises(BadData, match="cut off, damaged or not"):
            read(content, name=f"f.{ending}")


def test_a_changed_byte_in_a_zip_archive_never_changes_rows(read):
    whole = PACKERS["zip"](CSV)
    for position in range(len(whole)):
        with suppress(BadData):
            assert read(whole[:position] + b"\xf1" + whole[position + 1 :], name="f.zip").rows == [("1", "2")]


def test_a_zip_archive_has_one_data_file(read):
    extras = [("d/", b""), ("__MACOSX/d/._f.csv", b"x"), ("d/.DS_Store", b"x")]
    assert read(zipped(("d/f.csv", CSV), *extras), name="f", options={"compression": "zip"}).rows == [
        ("1", "2")
    ]
    for count in (0, 2):
        with pytest.raises(BadData, match=f"holds {count} files"):
            read(zipped(*extras, *((str(n), CSV) for n in range(count))), name="f.zip")


def test_a_zip_archive_with_a_password_or_a_rare_method(read):
    locked = bytearray(zipped(("f.csv", CSV)))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(BadData, match="has a password"):
        read(bytes(locked), name="f.zip")
    with pytest.raises(BadData, match="another method than Deflate"):
        read(zipped(("f.csv", CSV), method=zipfile.ZIP_BZIP2), name="f.zip")


@pytest.mark.parametrize("ending", PACKERS)
def test_the_decompressed_size_is_a_setting(read, ending):
    content = PACKERS[ending](b"a\n" + b"x" * (1 << 20))
    assert len(read(content, "a", f"f.{ending}", max_decompressed_mb=2).rows) == 1
    with pytest.raises(BadData, match=r"more than 1 MiB.*`max_decompressed_mb`"):
        read(content, "a", f"f.{ending}", max_decompressed_mb=1)


def test_a_bomb_stops_with_no_setting():
    bomb = zstd(b"\n" * (8 << 20)) * 2000
    source, sizes = Source("f.zst", lambda: io.BytesIO(bomb), len(bomb)), []
    with pytest.raises(Refusal, match="more than 256 MiB"):
        sizes.extend(map(len, read_bytes(source, lambda size: None)))
    assert max(sizes) <= 1 << 20
