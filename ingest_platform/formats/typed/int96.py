"""Parquet's old timestamps, which are both finer than microseconds and wider than 64 bits of nanoseconds."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.strings import joined
from ingest_platform.formats.typed.nesting import entries
from ingest_platform.formats.typed.text import as_text

_HIGHEST = 2**63 - 1


def exact(millis: pa.Array, nanos: pa.Array) -> pa.Array:
    """From one column read in both units: the first has lost digits, and the second may have wrapped."""
    if millis.type == nanos.type:
        return millis
    if types.is_timestamp(millis.type):
        return _timestamps(millis, nanos)
    if types.is_struct(millis.type):
        children = list(map(exact, millis.flatten(), nanos.flatten()))
        return pa.StructArray.from_arrays(children, millis.type.names, mask=millis.is_null())
    if types.is_map(millis.type):
        lists = exact(entries(millis), entries(nanos))
        return pa.MapArray.from_arrays(lists.offsets, *lists.values.flatten(), mask=lists.is_null())
    return pa.ListArray.from_arrays(millis.offsets, exact(millis.values, nanos.values), mask=millis.is_null())


def _timestamps(millis: pa.Array, nanos: pa.Array) -> pa.Array:
    counts, zone = millis.view(pa.int64()), millis.type.tz
    # The product wraps just as the nanoseconds did.
    rest = pc.subtract(nanos.view(pa.int64()), pc.multiply(counts, 10**6))
    micros = pc.add(pc.multiply(counts, 1000), pc.divide(rest, 1000))
    # Such a day has overflowed in its writer, and tells no time. The highest count rejects its row.
    is_lost = pc.greater_equal(pc.abs(counts), _HIGHEST // 1000)
    times = pc.if_else(is_lost, _HIGHEST, micros).view(pa.timestamp("us", zone))
    rest = pc.if_else(is_lost, 0, pc.subtract(rest, pc.multiply(pc.divide(rest, 1000), 1000)))
    if not pc.not_equal(rest, 0).true_count:
        return times
    if not pc.greater_equal(pc.abs(counts), _HIGHEST // 10**6).true_count:
        return nanos
    if is_lost.true_count:
        raise Refusal("an INT96 timestamp has overflowed, and tells no time. Correct it.")
    # Before the last digits, the fraction needs its zeros back.
    parts = pc.extract_regex(as_text(times.view(pa.timestamp("us"))), r"(?P<clock>[^.]*)\.?(?P<digits>.*)")
    clock, digits = parts.flatten()
    last = pc.ascii_lpad(rest.cast(pa.string()), 3, "0")
    return joined(clock, ".", pc.ascii_rpad(digits, 6, "0"), last, "Z" if zone else "")
