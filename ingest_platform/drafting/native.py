"""The type for a column whose format has typed it already."""

import pyarrow as pa
from pyarrow import types

from ingest_platform.config import DataType, parse_type
from ingest_platform.config.types import MAX_PRECISION
from ingest_platform.drafting.candidate import Trial
from ingest_platform.drafting.draft import DraftedColumn

_TEXT = DataType("text")
_WHOLE_DIGITS = {"int": 10, "bigint": 19}
_WIDER = {
    frozenset(("int", "bigint")): "bigint",
    frozenset(("int", "double")): "double",
    frozenset(("date", "timestamp")): "timestamp",
}
_PLAIN = {
    types.is_boolean: "boolean",
    types.is_floating: "double",
    types.is_date: "date",
    types.is_time: "time",
    types.is_binary: "binary",
}


class NativeProfile:
    def __init__(self) -> None:
        self._type: DataType | None = None
        self._comment = ""

    def see(self, values: pa.Array, rows: pa.Array, file: str) -> None:
        own = _own_type(values.type)
        if own == _TEXT and not self._comment:
            self._comment = f"No other type holds {values.type}."
        elif self._type and self._type not in (own, _TEXT) and _wider(own, self._type) == _TEXT:
            self._comment = f"It is {self._type} in one file, and {own} in {file}."
        self._type = _wider(own, self._type or own)
        if self._type != _TEXT and (misfits := Trial(str(self._type)).misfits(values, rows)) is not None:
            row = rows.filter(misfits)[0].as_py()
            self._comment = f"A {self._type} cannot hold the value in row {row:,} of {file}."
            self._type = _TEXT

    def column(self) -> DraftedColumn:
        return DraftedColumn(str(self._type), comment=self._comment)


def impossible_times(values: pa.Array, rows: pa.Array) -> pa.Array | None:
    """Marks those beyond the clock or at infinity, which no declared type takes."""
    if not types.is_temporal(values.type) or Trial(str(_own_type(values.type))).misfits(values, rows) is None:
        return None
    return Trial("text").misfits(values, rows)


def _own_type(type: pa.DataType) -> DataType:
    if types.is_integer(type):
        bits = type.bit_width + types.is_unsigned_integer(type)
        return parse_type("int" if bits <= 32 else "bigint" if bits <= 64 else "decimal(20,0)")
    if types.is_decimal(type):
        return _decimal(max(type.precision - type.scale, 0), max(type.scale, 0))
    if types.is_timestamp(type):
        return DataType("timestamptz" if type.tz else "timestamp")
    return DataType(next((name for is_type, name in _PLAIN.items() if is_type(type)), "text"))


def _wider(one: DataType, other: DataType) -> DataType:
    names = frozenset((one.name, other.name))
    if one == other:
        return one
    if names in _WIDER:
        return DataType(_WIDER[names])
    if names <= {"decimal", *_WHOLE_DIGITS}:
        whole = max(_WHOLE_DIGITS.get(each.name, each.precision - each.scale) for each in (one, other))
        return _decimal(whole, max(one.scale, other.scale))
    return _TEXT


def _decimal(whole: int, scale: int) -> DataType:
    return DataType("decimal", whole + scale, scale) if whole + scale <= MAX_PRECISION else _TEXT
