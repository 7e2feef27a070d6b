"""Splits JSON objects into a column for each key.

msgspec checks the syntax and hands over each value's own text. DuckDB and Arrow read numbers as floats.
"""

import json
import os
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, repeat
from operator import contains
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
_STRETCH_BYTES = 1 << 14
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

    def as_lines(self, text: bytes) -> tuple[bytes, int] | None:
        """Each object's values on a line, and their count. None unless all are objects of known keys."""
        width = len(self.slots)
        is_sparse = width > _FEW_KEYS and width * text.count(b"{") * _LEAST_BYTES_PER_SLOT > len(text)
        if not self._struct or is_sparse:
            return None
        parts, count, start = [b""], 0, 0
        while start < len(text):
            # The values of a short stretch are made and freed within the processor's cache.
            end = text.find(b"\n{", start + _STRETCH_BYTES) + 1 or len(text)
            try:
                structs = self._struct.decode_lines(text[start:end])
            except msgspec.DecodeError:
                return None
            if structs:
                parts.append(CUT.join(chain.from_iterable(map(msgspec.structs.astuple, structs))))
            count, start = count + len(structs), end
        return (CUT.join(parts), count) if count else None

    def learn(self, objects: Iterable[Iterable[str]]) -> None:
        new = [key for key in dict.fromkeys(chain.from_iterable(objects)) if key not in self.slots]
        check_width(len(self.slots) + len(new))
        if new:
            self.slots |= {key: f"_{number}" for number, key in enumerate(new, len(self.slots))}
            self._struct = self._decoder()

    def _decoder(self) -> msgspec.json.Decoder[Any] | None:
        if len(self.slots) > _MOST_STRUCT_KEYS:
            return None
        fields = [(slot, Raw, msgspec.field(default=ABSENT, name=key)) for key, slot in self.slots.items()]
        try:
            struct = msgspec.defstruct("Object", [*fields, _END], forbid_unknown_fields=True, gc=False)
        except ValueError:
            return None  # A key holds a quote, a backslash or a control character.
        return msgspec.json.Decoder(struct)


class Objects:
    """Raises `ValidationError` unless all the values are objects."""

    def __init__(self, text: bytes, keys: Keys) -> None:
        self._text = text
        self.lines, self.count = keys.as_lines(text) or (b"", len(self._dicts))
        if not self.lines:
            keys.learn(self._dicts)
        self.slots = dict(keys.slots)

    def column(self, key: str) -> pa.Array:
        if self.lines and self._table is not None:
            return self._table[self.slots[key]].chunk(0)
        return documents(map(dict.get, self._dicts, repeat(key), repeat(ABSENT)))

    def has(self, key: str) -> pa.Array:
        return pa.array(map(contains, self._dicts, repeat(key)), pa.bool_())

    @cached_property
    def _dicts(self) -> list[dict[str, Raw]]:
        return _DICTS.decode_lines(self._text)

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
        if self.lines and not has_colons:
            absent = self.lines.count(ABSENT) if bytes(ABSENT) in self.lines else 0
            kept = self.lines.count(b":") + self.count * len(self.slots) - absent
        else:
            kept = _colons(self._dicts)
        if not may_hide and kept == self._text.count(b":"):
            return {}
        conflicts: dict[str, list[int]] = {}
        for row, text in enumerate(map(bytes, RAW.decode_lines(self._text))):
            if may_hide or _colons(self._dicts[row]) != text.count(b":"):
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
