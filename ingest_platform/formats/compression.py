"""A source's bytes, decompressed, a piece at a time."""

import bz2
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import PurePosixPath
from typing import BinaryIO, Protocol

from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.source import Source

PIECE_BYTES = 1 << 20
_PACKED_BYTES = 1 << 17


class _Member(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, /, max_length: int) -> bytes: ...


_ENDINGS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bzip2", ".zst": "zstd", ".zip": "zip", ".lzo": "lzop"}
_CODECS: dict[str, Callable[[], _Member]] = {
    "gzip": lambda: zlib.decompressobj(16 + zlib.MAX_WBITS),
    "bzip2": bz2.BZ2Decompressor,
}


def read_bytes(source: Source, on_progress: Callable[[int], object]) -> Generator[bytes, None, None]:
    """No piece is empty."""
    compression = source.options.compression or _ENDINGS.get(PurePosixPath(source.name).suffix.lower())
    if compression and compression not in _CODECS:
        raise Refusal(f"{compression} files cannot be read. Send it plain, or with {' or '.join(_CODECS)}.")
    with source.open() as stream:
        if compression:
            yield from _unpacked(_pieces(stream, _PACKED_BYTES, on_progress), compression)
        else:
            yield from _pieces(stream, PIECE_BYTES, on_progress)


def _pieces(stream: BinaryIO, size: int, on_progress: Callable[[int], object]) -> Iterator[bytes]:
    while piece := stream.read(size):
        on_progress(len(piece))
        yield piece


def _unpacked(packed: Iterator[bytes], compression: str) -> Iterator[bytes]:
    """`bz2.open` takes a damaged second member for the end, and Arrow fails on an empty one.

    Both also raise OSError for bad data, which must be told from a fault of the storage.
    """
    damaged = Refusal(
        f"it is cut off, damaged or not {compression} at all. "
        "Send it again whole, or correct its name or the manifest's `compression`."
    )
    data = next(packed, b"")
    while data:
        member = _CODECS[compression]()
        while not member.eof:
            try:
                piece = member.decompress(data, PIECE_BYTES)
            except (OSError, zlib.error):
                raise damaged from None
            # zlib hands back the input that it has not used, while bz2 keeps it.
            data = getattr(member, "unconsumed_tail", b"")
            if piece:
                yield piece
            elif not (member.eof or data or (data := next(packed, b""))):
                raise damaged
        data = member.unused_data or next(packed, b"")
