"""The zip archive that an xlsx, xlsb or ods file is."""

import io
import struct
import zipfile
from collections.abc import Collection
from contextlib import suppress
from xml.etree import ElementTree

from isal import isal_zlib

from ingest_platform.formats.excel.refusals import damaged, has_password
from ingest_platform.formats.limits import Allowance
from ingest_platform.formats.unpacking import Damaged, unpack

_ENCRYPTED = 0x1
_LOCAL_HEADER = struct.Struct("<26xHH")
_PACKED_BYTES, _PIECE_BYTES = 1 << 14, 1 << 17


class Package:
    def __init__(self, data: bytes, allowance: Allowance) -> None:
        self._data = data
        try:
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        except (zipfile.BadZipFile, struct.error, ValueError, NotImplementedError):
            raise damaged() from None
        if any(member.flag_bits & _ENCRYPTED for member in members):
            raise has_password()
        allowance.spend(sum(member.file_size for member in members))
        self._members = {_key(member.filename): member for member in members if not member.is_dir()}

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._members

    def read(self, name: str) -> bytes:
        """Holds the member to its stated size and checksum. calamine would unpack it to any size."""
        with suppress(KeyError, Damaged, struct.error):
            member = self._members[_key(name)]
            start = member.header_offset + _LOCAL_HEADER.size
            start += sum(_LOCAL_HEADER.unpack_from(self._data, member.header_offset))
            end, content = min(start + member.compress_size, len(self._data)), io.BytesIO()
            # Small pieces use the same memory again and again, where large ones each get new pages.
            packed = (
                self._data[at : min(at + _PACKED_BYTES, end)] for at in range(start, end, _PACKED_BYTES)
            )
            is_stored = member.compress_type == zipfile.ZIP_STORED
            for piece in packed if is_stored else unpack(packed, "deflate", _PIECE_BYTES):
                if content.tell() + len(piece) > member.file_size:
                    raise Damaged
                content.write(piece)
            if isal_zlib.crc32(whole := content.getvalue()) == member.CRC:
                return whole
        raise damaged()

    def tree(self, name: str) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(self.read(name))
        except (ElementTree.ParseError, LookupError, ValueError):
            raise damaged() from None

    def replacing(self, name: str, content: bytes, emptied: Collection[str]) -> bytes:
        """The archive with other content in one member, and none in those that are not needed."""
        replaced = dict.fromkeys(map(_key, emptied), b"") | {_key(name): content}
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
            for key, member in self._members.items():
                archive.writestr(member.filename, replaced[key] if key in replaced else self.read(key))
        return copy.getvalue()


def _key(name: str) -> str:
    return name.replace("\\", "/").lstrip("/").lower()
