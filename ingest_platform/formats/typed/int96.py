"""Parquet's old timestamps, which are both finer than microseconds and wider than 64 bits of nanoseconds."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ingest_platform.formats.strings import joined
from ingest_platform.formats.typed.nesting import entries

_YEAR_10000 = 253_402_300_800 * 10**6


def exact(micros: pa.Array, nanos: pa.Array) -> pa.Array:
    """From one column read in both units: the first has lost digits, and the second may have wrapped."""
    if micros.type == nanos.type:
        return micros
    if types.is_timestamp(micros.type):
        return _timestamps(micros, nanos)
    if types.is_struct(micros.type):
        children = list(map(exact, micros.flatten(), nanos.flatten()))
        return pa.StructArray.from_arrays(children, micros.type.names, mask=micros.is_null())
    if types.is_map(micros.type):
        lists = exact(entries(micros), entries(nanos))
        return pa.MapArray.from_arrays(lists.offsets, *lists.values.flatten(), mask=lists.is_null())
    return pa.ListArray.from_arrays(micros.offsets, exact(micros.values, nanos.values), mask=micros.is_null())


def _timestamps(micros: pa.Array, nanos: pa.Array) -> pa.Array:
    # The product wraps just as the nanoseconds did.
    rest = pc.subtract(nanos.view(pa.int64()), pc.multiply(micros.view(pa.int64()), 1000))
    # A time after the year 9999 is rejected whatever its digits.
    rest = pc.if_else(pc.less(pc.abs(micros.view(pa.int64())), _YEAR_10000), rest, 0)
    if not pc.not_equal(rest, 0).true_count:
        return micros
    if not pc.greater_equal(pc.abs(micros.view(pa.int64())), 2**63 // 1000).true_count:
        return nanos
    text = micros.view(pa.timestamp("us")).cast(pa.string())
    return joined(text, pc.ascii_lpad(rest.cast(pa.string()), 3, "0"), "Z" if micros.type.tz else "")
