"""Decoded Avro values as Arrow arrays.

fastavro is given the schema without its logical types: through Python's `datetime` and `Decimal` it would
be slow, round some values and fail on others.
"""

from collections.abc import Sequence
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any

import pyarrow as pa

from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.limits import MAX_DEPTH, too_deep
from ingest_platform.formats.typed.nesting import BRANCH

_PRIMITIVES = {
    **{"null": pa.null(), "boolean": pa.bool_(), "int": pa.int32(), "long": pa.int64()},
    **{"float": pa.float32(), "double": pa.float64(), "bytes": pa.binary(), "fixed": pa.binary()},
    **{"string": pa.string(), "enum": pa.string()},
}
_UNITS = {"millis": "ms", "micros": "us", "nanos": "ns"}
_LOGICAL: dict[tuple[str, str | None], pa.DataType] = {
    ("int", "date"): pa.date32(),
    ("int", "time-millis"): pa.time32("ms"),
    ("long", "time-micros"): pa.time64("us"),
    **{("long", f"timestamp-{name}"): pa.timestamp(unit, "UTC") for name, unit in _UNITS.items()},
    **{("long", f"local-timestamp-{name}"): pa.timestamp(unit) for name, unit in _UNITS.items()},
}
_CLASSES = {
    **{"boolean": bool, "int": int, "long": int, "float": float, "double": float},
    **{"bytes": bytes, "string": str, "array": list, "map": dict},
}
_MOST_DIGITS = 76


class Arrays:
    def __init__(self, named: dict[str, Any]) -> None:
        self._named = named

    def of(self, values: Sequence[Any], schema: Any, inside: tuple[str, ...] = ()) -> pa.Array:
        if len(inside) > MAX_DEPTH:
            raise too_deep()
        schema = self._resolved(schema)
        if isinstance(schema, list):
            return self._union(values, schema, inside)
        kind = schema["type"]
        if kind in _PRIMITIVES:
            return _scalars(values, schema)
        is_null = pa.array([value is None for value in values], pa.bool_()) if None in values else None
        if kind in ("record", "error"):
            return self._records(values, schema, is_null, inside)
        filled = values if is_null is None else [value or {} for value in values]
        offsets = pa.array(accumulate(map(len, filled), initial=0), pa.int32())
        flat = list(chain.from_iterable(filled))
        if kind == "array":
            return pa.ListArray.from_arrays(
                offsets, self.of(flat, schema["items"], (*inside, "")), mask=is_null
            )
        items = self.of(list(chain.from_iterable(map(dict.values, filled))), schema["values"], (*inside, ""))
        return pa.MapArray.from_arrays(offsets, pa.array(flat, pa.string()), items, mask=is_null)

    def _resolved(self, schema: Any) -> Any:
        if isinstance(schema, str):
            return self._named.get(schema) or {"type": schema}
        return schema

    def _records(
        self, values: Sequence[Any], schema: Any, is_null: pa.Array | None, inside: tuple[str, ...]
    ) -> pa.Array:
        names = [field["name"] for field in schema["fields"]]
        if schema["name"] in inside and not any(values):
            return pa.nulls(len(values))  # A record that holds its own kind ends where its values do.
        if is_null is not None:
            blank = dict.fromkeys(names)
            values = [value or blank for value in values]
        if not names:
            return pa.array(values, pa.struct([]))
        children = [
            self.of(list(map(itemgetter(field["name"]), values)), field["type"], (*inside, schema["name"]))
            for field in schema["fields"]
        ]
        return pa.StructArray.from_arrays(children, names, mask=is_null)

    def _union(self, values: Sequence[Any], schemas: list[Any], inside: tuple[str, ...]) -> pa.Array:
        """fastavro gives a value of a named type as a pair of the name and the value."""
        branches = [each for each in map(self._resolved, schemas) if each["type"] != "null"]
        if len(branches) == 1 and branches[0]["type"] in _CLASSES:
            return self.of(values, branches[0], inside)
        by_class: dict[object, Any] = {}
        for branch in branches:
            key = _CLASSES.get(branch["type"]) or branch["name"]
            if key in by_class:
                if "logicalType" in branch or "logicalType" in by_class[key]:
                    raise Refusal(
                        "a union has both int and long, one with a logical type. Write it with one of them."
                    )
                branch = {"type": "long" if key is int else "double"}
            by_class[key] = branch
        pairs = [value if type(value) is tuple else (type(value), value) for value in values]
        arrays = [
            self.of([value if own == key else None for own, value in pairs], branch, inside)
            for key, branch in by_class.items()
        ]
        if len(arrays) <= 1:
            return arrays[0] if arrays else pa.nulls(len(values))
        fields = [pa.field(str(number), array.type, metadata=BRANCH) for number, array in enumerate(arrays)]
        return pa.StructArray.from_arrays(arrays, fields=fields)


def _scalars(values: Sequence[Any], schema: dict[str, Any]) -> pa.Array:
    kind, logical = schema["type"], schema.get("logicalType")
    if kind in ("bytes", "fixed") and logical == "decimal":
        return _decimals(values, schema.get("precision", _MOST_DIGITS), schema.get("scale", 0))
    if (kind, logical, schema.get("size")) == ("fixed", "uuid", 16):
        return pa.ExtensionArray.from_storage(pa.uuid(), pa.array(values, pa.binary(16)))
    array = pa.array(values, _PRIMITIVES[kind])
    return array.view(_LOGICAL[kind, logical]) if (kind, logical) in _LOGICAL else array


def _decimals(values: Sequence[bytes | None], precision: int, scale: int) -> pa.Array:
    """Writers do not always keep to their precision, so the values have the last word on it."""
    numbers = [None if value is None else int.from_bytes(value, signed=True) for value in values]
    largest = max(map(abs, filter(None, numbers)), default=0)
    if largest >= 10**_MOST_DIGITS or scale > _MOST_DIGITS:
        raise Refusal(
            f"a decimal has more than {_MOST_DIGITS} digits, which is the limit. Send it as a string."
        )
    precision = min(max(precision, len(str(largest))), _MOST_DIGITS)
    decimal, most = (pa.decimal128, 38) if precision <= 38 else (pa.decimal256, _MOST_DIGITS)
    whole = (
        pa.array(numbers, pa.int64()).cast(decimal(most, 0))
        if largest < 2**63
        else pa.array(numbers, decimal(most, 0))
    )
    return whole.view(decimal(precision, scale))
