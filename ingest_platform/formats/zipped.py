"""The one data file in a zip archive."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO

from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.unpacking import Damaged

_ENCRYPTED = 0x1
_FOLDER_NOTES = (".ds_store", "thumbs.db", "desktop.ini")


def unzip(stream: BinaryIO, piece_bytes: int) -> Iterator[bytes]:
    try:
        with zipfile.ZipFile(stream) as archive, archive.open(_only_member(archive)) as member:
            while piece := member.read(piece_bytes):
                yield piece
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, NotImplementedError):
        raise Damaged from None


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [member for member in archive.infolist() if _is_data(member.filename)]
    if len(members) != 1:
        raise Refusal(
            f"the zip archive holds {len(members):,} files. Send each file in an archive of its own."
        )
    [member] = members
    if member.flag_bits & _ENCRYPTED:
        raise Refusal("the zip archive has a password. Send it without one.")
    # Python unpacks the other methods without a bound on memory, or not at all.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal("the zip archive is packed with another method than Deflate. Use Deflate, or gzip.")
    if member.header_offset < 0:
        raise Damaged
    return member


def _is_data(name: str) -> bool:
    name = name.replace("\\", "/")
    path = PurePosixPath(name)
    is_note = "__MACOSX" in path.parts or path.name.startswith("._") or path.name.lower() in _FOLDER_NOTES
    return not (name.endswith("/") or is_note)
