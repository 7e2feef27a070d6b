"""Splits the next blocks on another thread while the caller works on this one."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.json.uniform import split_uniform

_BLOCKS_AHEAD = 3
# A try that fails is wasted, so after a few in a row only an occasional block is tried.
_MOST_MISSES, _RETRY_EVERY = 3, 32


def split_ahead(blocks: Iterable[bytes], is_valid: bool) -> Iterator[tuple[bytes, pa.RecordBatch | None]]:
    """Each block, in order, with what `split_uniform` makes of it."""
    waiting: deque[tuple[bytes, Future[pa.RecordBatch | None]]] = deque()
    misses = 0

    def split(block: bytes) -> pa.RecordBatch | None:
        nonlocal misses
        is_worth_trying = misses < _MOST_MISSES or misses % _RETRY_EVERY == 0
        found = split_uniform(block, is_valid) if is_worth_trying else None
        misses = misses + 1 if found is None else 0
        return found

    def all_but(count: int) -> Iterator[tuple[bytes, pa.RecordBatch | None]]:
        while len(waiting) > count:
            block, future = waiting.popleft()
            yield block, future.result()

    # One thread keeps pace with the caller, which has as much to do with each block.
    with ThreadPoolExecutor(1, "json") as pool:
        try:
            for block in blocks:
                waiting.append((block, pool.submit(split, block)))
                yield from all_but(_BLOCKS_AHEAD)
        except Refusal:
            # The blocks before it may hold an earlier fault, or all that the caller wants.
            yield from all_but(0)
            raise
        yield from all_but(0)
