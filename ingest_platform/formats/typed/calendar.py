"""Counts of time that lie beyond the calendar or the clock."""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ingest_platform.formats.strings import joined

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_FIRST_DAY, _END_DAY = (date.min - date(1970, 1, 1)).days, (date.max - date(1970, 1, 1)).days + 1
_DAYS_IN_400_YEARS = 146_097


def far_times(array: pa.Array) -> pa.Array | None:
    """Where a date is outside the years 1 to 9999, or a time outside its day. None if nowhere."""
    type = array.type
    if types.is_time(type):
        return _outside(array, 0, _per_day(type))
    if types.is_date(type) or (types.is_timestamp(type) and type.unit != "ns"):
        return _outside(array, _FIRST_DAY * _per_day(type), _END_DAY * _per_day(type))
    return None


def no_times(array: pa.Array) -> pa.Array | None:
    """Those of `far_times` that no text could spell. Writers use the highest count for infinity."""
    if (is_far := far_times(array)) is None or types.is_time(array.type):
        return is_far
    highest = 2 ** (array.type.bit_width - 1) - 1
    return _outside(array, 1 - highest, highest)


def far_text(array: pa.Array) -> pa.Array:
    """Arrow spells only some far years. The calendar repeats every 400, so it is given a near one."""
    type, counts = array.type, _counts(array)
    text = joined(counts.cast(pa.string()), f" {getattr(type, 'unit', 'days')}")
    if types.is_time(type):
        return text
    cycle = pa.scalar(_DAYS_IN_400_YEARS * _per_day(type), counts.type)
    cycles = pc.divide(counts, cycle)
    near = pc.subtract(counts, pc.multiply(cycles, cycle)).view(type).cast(pa.string())
    years = pc.add(pc.utf8_slice_codeunits(near, 0, 4).cast(pa.int64()), pc.multiply(cycles, 400))
    spelled = joined(pc.utf8_zero_fill(years.cast(pa.string()), 4), pc.utf8_slice_codeunits(near, 4))
    spelled = pc.replace_substring_regex(spelled, r"\.0*\z|(\.\d*[1-9])0+\z", r"\1")
    return spelled if (is_none := no_times(array)) is None else pc.if_else(is_none, text, spelled)


def _per_day(type: pa.DataType) -> int:
    return 1 if types.is_date32(type) else 86_400 * _PER_SECOND[getattr(type, "unit", "ms")]


def _counts(array: pa.Array) -> pa.Array:
    return array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())


def _outside(array: pa.Array, least: int, end: int) -> pa.Array | None:
    counts = _counts(array)
    first, last = (each.as_py() or 0 for each in pc.min_max(counts).values())
    if least <= first and last < end:
        return None
    return pc.or_(pc.less(counts, least), pc.greater_equal(counts, end)).fill_null(False)
