"""Pieces of text that are worth a chunk each."""

from collections.abc import Iterable, Iterator

from ingest_platform.config import Layout

# Each column of a chunk costs a few calls, so a wide table gets larger pieces.
_BYTES_PER_COLUMN = 8 << 10
_MOST_BYTES = 4 << 20
_NARROW = 100


def sized_for(layout: Layout, pieces: Iterable[bytes]) -> Iterator[bytes]:
    wanted = min(len(layout.columns) * _BYTES_PER_COLUMN, _MOST_BYTES) if len(layout.columns) > _NARROW else 0
    held = b""
    for piece in pieces:
        held += piece
        if len(held) >= wanted:
            yield held
            held = b""
    if held:
        yield held
