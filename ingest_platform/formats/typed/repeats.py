"""Long values of a dictionary, which take their room once in the file but in every row when decoded."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ingest_platform.formats.limits import MAX_RECORD_BYTES, Allowance, too_long
from ingest_platform.formats.typed.nesting import entries, is_list

LONG_BYTES = 1 << 10
"""Shorter values are what dictionaries are for, and ordinary files repeat them a million times."""


def has_long_values(array: pa.Array) -> bool:
    return any(_long_lengths(each.dictionary).sum().as_py() for each in _dictionaries(array))


def decodable(batch: pa.RecordBatch, allowance: Allowance) -> Iterator[pa.RecordBatch]:
    """The batch in parts that fit in memory when decoded."""
    allowance.spend(size := _repeated_bytes(batch))
    yield from _halved(batch, size)


def _halved(batch: pa.RecordBatch, size: int) -> Iterator[pa.RecordBatch]:
    if size <= MAX_RECORD_BYTES or (len(batch) == 1 and size <= MAX_RECORD_BYTES * batch.num_columns):
        yield batch
    elif len(batch) == 1:
        raise too_long("a value")
    else:
        first = batch[: len(batch) // 2]
        yield from _halved(first, first_size := _repeated_bytes(first))
        yield from _halved(batch[len(first) :], size - first_size)


def _repeated_bytes(batch: pa.RecordBatch) -> int:
    found = (each for column in batch.columns for each in _dictionaries(column))
    return sum(_long_lengths(each.dictionary).take(each.indices).sum().as_py() or 0 for each in found)


def _long_lengths(values: pa.Array) -> pa.Array:
    lengths = pc.binary_length(values)
    return pc.if_else(pc.greater(lengths, LONG_BYTES), lengths, 0)


def _dictionaries(array: pa.Array) -> Iterator[pa.Array]:
    """Those of text or bytes, at any depth."""
    type = array.type
    if types.is_dictionary(type):
        if not types.is_primitive(type.value_type):
            yield array
    elif types.is_struct(type):
        for child in array.flatten():
            yield from _dictionaries(child)
    elif types.is_map(type) or is_list(type):
        yield from _dictionaries((entries(array) if types.is_map(type) else array).flatten())
