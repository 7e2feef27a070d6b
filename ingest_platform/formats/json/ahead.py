"""Splits the next blocks on other threads while the caller works on this one."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.json.uniform import split_uniform

_THREADS = 2
_BLOCKS_AHEAD = 3


def split_ahead(blocks: Iterable[bytes], is_valid: bool) -> Iterator[tuple[bytes, pa.RecordBatch | None]]:
    """Each block, in order, with what `split_uniform` makes of it."""
    waiting: deque[tuple[bytes, Future[pa.RecordBatch | None]]] = deque()

    def all_but(count: int) -> Iterator[tuple[bytes, pa.RecordBatch | None]]:
        while len(waiting) > count:
            block, split = waiting.popleft()
            yield block, split.result()

    with ThreadPoolExecutor(_THREADS, "json") as pool:
        try:
            for block in blocks:
                waiting.append((block, pool.submit(split_uniform, block, is_valid)))
                yield from all_but(_BLOCKS_AHEAD)
        except Refusal:
            # The blocks before it may hold an earlier fault, or all that the caller wants.
            yield from all_but(0)
            raise
        yield from all_but(0)
