"""The blocks of an Avro file. fastavro would unpack each without a bound, and skip its checksum."""

import io
import zlib
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.limits import Allowance
from ingest_platform.formats.unpacking import Damaged, unpack

MAX_BLOCK_BYTES = 128 << 20
_CODECS = {"deflate": "deflate", "bzip2": "bzip2", "xz": "xz", "zstandard": "zstd"}
_SYNC_BYTES = 16


class Container:
    """Raises `Damaged`."""

    def __init__(self, pieces: Iterator[bytes], allowance: Allowance) -> None:
        self._pieces, self._allowance = pieces, allowance
        self._held = io.BytesIO()
        if self._read(4) != b"Obj\x01":
            raise Damaged("it does not start as Avro does")
        notes = {}
        while count := self._long():
            if count < 0:
                self._long()
            for _ in range(abs(count)):
                key = self._sized()
                notes[key] = self._sized()
        self._sync = self._exactly(_SYNC_BYTES)
        self.schema = notes.get(b"avro.schema", b"")
        self._codec = notes.get(b"avro.codec", b"null").decode(errors="replace")
        if self._codec not in ("null", "snappy", *_CODECS):
            raise Refusal(f"its Avro codec is unknown. Use one of null, snappy, {', '.join(_CODECS)}.")

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """The number of records in each, and their bytes."""
        while first := self._read(1):
            count, packed = self._long(first), self._sized()
            if self._exactly(_SYNC_BYTES) != self._sync:
                raise Damaged("a block lacks its end marker")
            data = packed if self._codec == "null" else self._unpacked(packed)
            if not 0 <= count <= max(len(data), 1 << 16):
                raise Damaged("a block has a wrong count of records")
            yield count, data

    def _unpacked(self, packed: bytes) -> bytes:
        if self._codec == "snappy":
            size = _unsigned(iter(packed))
            self._allowance.spend(_allowed(size))
            try:
                data: bytes = pa.decompress(packed[:-4], size, "snappy", asbytes=True)
            except (OSError, pa.ArrowException):
                raise Damaged from None
            if zlib.crc32(data).to_bytes(4) != packed[-4:]:
                raise Damaged("a block has a wrong checksum")
            return data
        whole = bytearray()
        for piece in unpack(iter([packed]), _CODECS[self._codec], 1 << 20):
            self._allowance.spend(len(piece))
            whole += piece
            _allowed(len(whole))
        return bytes(whole)

    def _long(self, first: bytes = b"") -> int:
        number = _unsigned(chain(first, iter(lambda: self._exactly(1)[0], None)))
        return (number >> 1) ^ -(number & 1)

    def _sized(self) -> bytes:
        if (size := self._long()) < 0:
            raise Damaged("a length is negative")
        return self._exactly(_allowed(size))

    def _exactly(self, size: int) -> bytes:
        if len(data := self._read(size)) < size:
            raise Damaged("it ends too early")
        return data

    def _read(self, size: int) -> bytes:
        parts = [self._held.read(size)]
        while (size := size - len(parts[-1])) and (piece := next(self._pieces, b"")):
            self._held = io.BytesIO(piece)
            parts.append(self._held.read(size))
        return b"".join(parts)


def _unsigned(octets: Iterator[int]) -> int:
    number = 0
    for shift, octet in zip(range(0, 70, 7), octets, strict=False):
        number |= (octet & 0x7F) << shift
        if octet < 0x80:
            return number
    raise Damaged("a number has no end")


def _allowed(size: int) -> int:
    if size > MAX_BLOCK_BYTES:
        raise Refusal(
            f"an Avro block is larger than {MAX_BLOCK_BYTES >> 20} MiB, which is the limit, or the file is "
            "damaged. Write it again with a smaller sync interval."
        )
    return size
