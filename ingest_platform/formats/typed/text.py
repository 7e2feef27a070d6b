"""Typed scalars as text that says exactly the same."""

import base64
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ingest_platform.formats.records import Values
from ingest_platform.formats.strings import joined, may_hold
from ingest_platform.formats.typed.calendar import far_text, far_times


def is_number(type: pa.DataType) -> bool:
    return bool(types.is_integer(type) or types.is_floating(type) or types.is_decimal(type))


def as_values(array: pa.Array) -> Values:
    return Values(as_text(array), array.is_valid() if is_number(array.type) else None)


def as_text(array: pa.Array) -> pa.Array:
    """Bytes become base64, and a float the shortest text that reads back as itself."""
    type = array.type
    if types.is_string(type):
        return array
    if isinstance(type, pa.UuidType):
        return _each(array.storage, lambda value: str(uuid.UUID(bytes=value)))
    if types.is_binary(type):
        return _each(array, lambda value: base64.b64encode(value).decode())
    if types.is_duration(type):
        return joined(array.view(pa.int64()).cast(pa.string()), f" {type.unit}")
    if types.is_timestamp(type):
        # Without a zone, Arrow writes it many times faster.
        text = _time_text(array.view(pa.timestamp(type.unit)))
        return joined(text, "Z") if type.tz else text
    if types.is_time(type) or types.is_date(type):
        return _time_text(array)
    text = array.cast(pa.string())
    if types.is_decimal(type) and may_hold(text, b"E"):
        return _each(text, lambda value: f"{Decimal(value):f}")
    return text


def utf8_faults(array: pa.Array) -> pa.Array | None:
    """Where bytes are not UTF-8. None if all are."""
    try:
        array.view(pa.string()).validate(full=True)
    except pa.ArrowInvalid:
        values = array.view(pa.binary()).to_pylist()
        return pa.array([bool(each) and each.decode(errors="ignore").encode() != each for each in values])
    return None


def _time_text(array: pa.Array) -> pa.Array:
    if (is_far := far_times(array)) is None:
        return _trimmed(array.cast(pa.string()))
    return pc.if_else(is_far, far_text(array), _time_text(pc.if_else(is_far, None, array)))


def _trimmed(clock: pa.Array) -> pa.Array:
    """Without the zeros that only the unit put there."""
    return pc.ascii_rtrim(pc.ascii_rtrim(clock, "0"), ".") if may_hold(clock, b".") else clock


def _each(array: pa.Array, write: Callable[[Any], str]) -> pa.Array:
    """For what Arrow has no kernel."""
    return pa.array([None if value is None else write(value) for value in array.to_pylist()], pa.string())
