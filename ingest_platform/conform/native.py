"""Values that their format has typed. Unless the type is plainly right, the rule for text decides."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ingest_platform.config import Column
from ingest_platform.config.types import NUMBER_TYPES
from ingest_platform.conform.moments import OUT_OF_RANGE
from ingest_platform.conform.parsed import Parsed, first_reasons
from ingest_platform.conform.schema import arrow_type
from ingest_platform.formats.typed.calendar import far_times, no_times
from ingest_platform.formats.typed.text import as_text, utf8_faults

_NOT_TEXT = "The bytes are not UTF-8 text. Declare the column as binary."
_NO_CLOCK = "The clock has no such time. Send one from 00:00:00 to 23:59:59."


def convert_native(values: pa.Array, column: Column, convert: Callable[[pa.Array, Column], Parsed]) -> Parsed:
    """`convert` reads text as a column would."""
    type, name = values.type, column.type.name
    if types.is_binary(type):
        if name == "binary":
            return Parsed(values)
        faults = utf8_faults(values)
        checked = Parsed(values) if faults is None else Parsed(values).rejecting(faults, _NOT_TEXT)
        parsed = convert(checked.values.view(pa.string()), column)
        return Parsed(parsed.values, first_reasons(checked.reasons, parsed.reasons))
    checked = _within_range(values, name == "text")
    result = _cast(checked.values, arrow_type(column.type))
    if result is not None:
        return Parsed(result, checked.reasons)
    text = (
        _with_every_digit(values) if types.is_floating(type) and name != "text" else as_text(checked.values)
    )
    # A number keeps its `format`, which tells how it counts time.
    own_form = {"decimal_mark": "." if name in NUMBER_TYPES else None}
    if types.is_temporal(type) or name == "binary":
        own_form["format"] = None
    parsed = convert(text, column.model_copy(update=own_form))
    return Parsed(parsed.values, first_reasons(checked.reasons, parsed.reasons))


def _cast(values: pa.Array, to: pa.DataType) -> pa.Array | None:
    """Only between types of one kind, where Arrow's cast is exact or else fails."""
    type = values.type
    kinds = types.is_integer, types.is_decimal, types.is_floating, types.is_boolean, types.is_date32
    is_alike = any(is_kind(type) and is_kind(to) for is_kind in (*kinds, types.is_time))
    if types.is_timestamp(type) and types.is_timestamp(to):
        is_alike = bool(type.tz) == bool(to.tz)
    # Rescaling can wrap around unless the digits fit the storage.
    if not is_alike or (types.is_decimal(to) and not 0 <= to.scale - type.scale <= 38 - type.precision):
        return None
    try:
        if types.is_decimal(type):
            values.validate(full=True)  # Writers do not always keep to their own precision.
        return values.cast(to)
    except pa.ArrowInvalid:
        return None


def _within_range(values: pa.Array, is_text: bool) -> Parsed:
    """Text can hold any year."""
    if (is_outside := no_times(values) if is_text else far_times(values)) is None:
        return Parsed(values)
    return Parsed(values).rejecting(is_outside, _NO_CLOCK if types.is_time(values.type) else OUT_OF_RANGE)


def _with_every_digit(floats: pa.Array) -> pa.Array:
    """A fraction is its shortest text, so 0.1 is 0.1. A large whole number's would be another number."""
    text, wide = as_text(floats), floats.cast(pa.float64())
    exact_up_to = 2.0 ** (53 if floats.type == pa.float64() else 24)
    is_large = pc.and_(pc.greater_equal(pc.abs(wide), exact_up_to), pc.is_finite(wide)).fill_null(False)
    if not is_large.true_count:
        return text
    digits = pa.array([f"{number:.0f}" for number in wide.filter(is_large).to_pylist()], pa.string())
    return pc.replace_with_mask(text, is_large, digits)
