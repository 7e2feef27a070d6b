"""Splits JSON objects into a column for each key.

msgspec checks the syntax and hands over each value's own text. DuckDB and Arrow read numbers as floats.
"""

import json
import os
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, repeat
from operator import attrgetter, is_not
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.csv as arrow_csv
from msgspec import Raw

from ingest_platform.formats.json.scalars import ABSENT, CUT, NO_VALUE, documents
from ingest_platform.formats.limits import check_width

JSON_RULES = "Check its quotes and commas, and leave out comments, NaN and a comma before a closing bracket."
RAW = msgspec.json.Decoder(Raw)
_DICTS = msgspec.json.Decoder(dict[str, Raw])
# A struct's keys are searched one by one, and it has a slot even for those that its object lacks.
_FEW_KEYS, _MOST_STRUCT_KEYS = 20, 200
_LEAST_BYTES_PER_SLOT = 3
# A last slot that no file can name, and whose default ends a line.
_END = ("end", Raw, msgspec.field(default=Raw(b"\n"), name=os.urandom(12).hex()))
_PARSING = arrow_csv.ParseOptions(delimiter=CUT.decode(), quote_char=False)


class Keys:
    """The keys seen so far at one place of a file. Objects decode twice as fast into a struct of them."""

    def __init__(self) -> None:
        self.slots: dict[str, str] = {}
        self._inner: dict[str | int, Keys] = {}
        self._struct: msgspec.json.Decoder[Any] | None = None

    def inner(self, step: str | int) -> "Keys":
        return self._inner.setdefault(step, Keys())

    def decode(self, text: bytes) -> list[Any]:
        """Structs or dicts. Raises `ValidationError` unless all the values are objects."""
        width = len(self.slots)
        if self._struct and (
            width <= _FEW_KEYS or width * text.count(b"{") * _LEAST_BYTES_PER_SLOT <= len(text)
        ):
            try:
                return self._struct.decode_lines(text)
            except msgspec.ValidationError:
                pass
        objects = _DICTS.decode_lines(text)
        new = [key for key in dict.fromkeys(chain.from_iterable(objects)) if key not in self.slots]
        check_width(len(self.slots) + len(new))
        if new:
            self.slots |= {key: f"_{number}" for number, key in enumerate(new, len(self.slots))}
            self._struct = self._decoder()
        return objects

    def _decoder(self) -> msgspec.json.Decoder[Any] | None:
        if len(self.slots) > _MOST_STRUCT_KEYS:
            return None
        fields = [(slot, Raw, msgspec.field(default=ABSENT, name=key)) for key, slot in self.slots.items()]
        try:
            struct = msgspec.defstruct(
                "Object", [*fields, _END], forbid_unknown_fields=True, omit_defaults=True, gc=False
            )
        except ValueError:
            return None  # A key holds a quote, a backslash or a control character.
        return msgspec.json.Decoder(struct)


class Objects:
    def __init__(self, text: bytes, keys: Keys) -> None:
        self._text, self._decoded = text, keys.decode(text)
        self.count, self.slots = len(self._decoded), dict(keys.slots)
        self.are_structs = bool(self._decoded) and not isinstance(self._decoded[0], dict)

    def column(self, key: str) -> pa.Array:
        if self.are_structs and self._table is not None:
            return self._table[self.slots[key]].chunk(0)
        return documents(self._raws(key))

    def has(self, key: str) -> pa.Array:
        return pa.array(map(is_not, self._raws(key), repeat(ABSENT)), pa.bool_())

    def _raws(self, key: str) -> Iterator[Raw]:
        if self.are_structs:
            return map(attrgetter(self.slots[key]), self._decoded)
        return map(dict.get, self._decoded, repeat(key), repeat(ABSENT))

    @cached_property
    def lines(self) -> bytes:
        """The values of each struct, without their keys."""
        return CUT.join(chain([b""], chain.from_iterable(map(msgspec.structs.astuple, self._decoded))))

    @cached_property
    def _table(self) -> pa.Table | None:
        """Arrow's CSV parser splits all columns in one pass, unless a nested value holds a line end."""
        slots = list(self.slots.values())
        reading = arrow_csv.ReadOptions(
            use_threads=False, block_size=len(self.lines) + 1, column_names=["start", *slots, "end"]
        )
        converting = arrow_csv.ConvertOptions(
            check_utf8=False,
            include_columns=slots,
            column_types=dict.fromkeys(slots, pa.string()),
            null_values=NO_VALUE,
            strings_can_be_null=True,
        )
        try:
            return arrow_csv.read_csv(pa.BufferReader(self.lines), reading, _PARSING, converting)
        except pa.ArrowInvalid:
            return None

    @cached_property
    def conflicts(self) -> dict[str, list[int]]:
        """The rows in which each key has two values. Decoding keeps the last, and so loses a colon."""
        has_colons = any(":" in key for key in self.slots)
        may_hide = has_colons and b"\\u003" in self._text
        if self.are_structs and not has_colons:
            absent = self.lines.count(ABSENT) if bytes(ABSENT) in self.lines else 0
            kept = self.lines.count(b":") + self.count * len(self.slots) - absent
        else:
            kept = _colons(self._decoded)
        if not may_hide and kept == self._text.count(b":"):
            return {}
        conflicts: dict[str, list[int]] = {}
        for row, text in enumerate(map(bytes, RAW.decode_lines(self._text))):
            if may_hide or _colons(self._decoded[row]) != text.count(b":"):
                first: dict[str, Any] = {}
                pairs = json.loads(
                    text, object_pairs_hook=tuple, parse_int=str.encode, parse_float=str.encode
                )
                for key, value in pairs:
                    if first.setdefault(key, value) != value:
                        conflicts.setdefault(key, []).append(row)
        return conflicts


def _colons(decoded: object) -> int:
    return msgspec.json.encode(decoded).count(b":")
