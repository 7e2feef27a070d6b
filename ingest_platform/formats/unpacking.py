"""Compressed streams, unpacked a bounded piece at a time."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple


class Damaged(Exception):
    """The bytes are not a whole stream of their codec."""


class _Codec(NamedTuple):
    decompressor: Callable[[], Any]
    error: Any


def _inflating(window_bits: int) -> _Codec:
    # ISA-L inflates two to three times as fast as zlib.
    from isal import isal_zlib

    return _Codec(lambda: isal_zlib.decompressobj(window_bits), isal_zlib.error)


def _bzip2() -> _Codec:
    import bz2

    return _Codec(bz2.BZ2Decompressor, OSError)


def _xz() -> _Codec:
    import lzma

    return _Codec(lzma.LZMADecompressor, lzma.LZMAError)


def _zstd() -> _Codec:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _Codec(zstd.ZstdDecompressor, zstd.ZstdError)


CODECS: dict[str, Callable[[], _Codec]] = {
    "gzip": lambda: _inflating(16 + 15),
    "deflate": lambda: _inflating(-15),
    "bzip2": _bzip2,
    "xz": _xz,
    "zstd": _zstd,
}


def unpack(packed: Iterator[bytes], codec: str, piece_bytes: int) -> Iterator[bytes]:
    """`bz2.open` takes a damaged second member for the end, and Arrow fails on an empty one.

    Both also raise OSError for bad data, which must be told from a fault of the storage.
    """
    decompressor, error = CODECS[codec]()
    data = next(packed, b"")
    while data:
        member = decompressor()
        while not member.eof:
            try:
                piece = member.decompress(data, piece_bytes)
            except error:
                raise Damaged from None
            # Inflating hands back the input that it has not used, while the others keep it.
            data = getattr(member, "unconsumed_tail", b"")
            if piece:
                yield piece
            elif not (member.eof or data or (data := next(packed, b""))):
                raise Damaged
        if codec == "deflate":
            return  # It has no members, and some writers leave part of a zlib checksum after it.
        data = member.unused_data or next(packed, b"")
