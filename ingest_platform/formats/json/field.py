"""JSON values as fields. msgspec checks the syntax and hands over each value's own text, never a float."""

import json
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw

from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.json.scalars import ABSENT, documents, scalars
from ingest_platform.formats.limits import check_width
from ingest_platform.formats.records import Field, Member, Values
from ingest_platform.formats.records.field import reasons_where

_RAW = msgspec.json.Decoder(Raw)
_OBJECTS = msgspec.json.Decoder(dict[str, Raw])
_LISTS = msgspec.json.Decoder(list[Raw])
_KINDS = {"{": "object", "[": "list", '"': "string", "t": "boolean", "f": "boolean"}
# Every struct has a slot for every key, which wastes memory on many sparse ones.
_MOST_STRUCT_KEYS = 200
_TWICE = "is given twice with different values. Send each key once in an object."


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
        if self._struct:
            try:
                return self._struct.decode_lines(text)
            except msgspec.ValidationError:
                pass
        objects = _OBJECTS.decode_lines(text)
        new = [key for key in dict.fromkeys(chain.from_iterable(objects)) if key not in self.slots]
        check_width(len(self.slots) + len(new))
        if new:
            self.slots |= {key: f"_{number}" for number, key in enumerate(new, len(self.slots))}
            self._struct = self._decoder()
        return objects

    def _decoder(self) -> msgspec.json.Decoder[Any] | None:
        if len(self.slots) > _MOST_STRUCT_KEYS:
            return None
        fields = [(slot, Raw, ABSENT) for slot in self.slots.values()]
        rename = {slot: key for key, slot in self.slots.items()}
        try:
            struct = msgspec.defstruct(
                "Object", fields, rename=rename, forbid_unknown_fields=True, omit_defaults=True, gc=False
            )
        except ValueError:
            return None  # A key holds a quote, a backslash or a control character.
        return msgspec.json.Decoder(struct)


class JsonField(Field):
    def __init__(self, raws: Sequence[Raw], keys: Keys, faults: pa.Array | None = None) -> None:
        self._raws, self._keys, self.faults = raws, keys, faults

    @cached_property
    def _starts(self) -> pa.Array:
        return pc.utf8_slice_codeunits(documents(self._raws), 0, 1)

    def kinds(self) -> set[str]:
        return {_KINDS.get(start, "number") for start in self._starts.unique().drop_null().to_pylist()}

    def misfits(self, by_name: bool, by_index: bool) -> pa.Array | None:
        fitting = pa.array(["{"] * by_name + ["["] * by_index + [None], pa.string())
        return pc.invert(pc.is_in(self._starts, fitting))

    def values(self, as_json: bool) -> Values:
        return Values(documents(self._raws)) if as_json else scalars(self._raws)

    def members(self) -> list[Member]:
        return _Objects(self._only("{", b"{}"), self._keys).members()

    def item(self, index: int) -> Field:
        lists = _LISTS.decode_lines(self._only("[", b"[]"))
        return JsonField(
            [each[index] if index < len(each) else ABSENT for each in lists], self._keys.inner(index)
        )

    def _only(self, start: str, otherwise: bytes) -> bytes:
        fits = pc.equal(self._starts, start)
        if fits.true_count == len(fits):
            return b"\n".join(self._raws)
        pairs = zip(self._raws, fits.to_pylist(), strict=True)
        return b"\n".join([raw if is_fit else otherwise for raw, is_fit in pairs])


class JsonRecords(JsonField):
    """A block of records, which is decoded only once if all are objects. Raises `DecodeError`."""

    def __init__(self, text: bytes, keys: Keys) -> None:
        self._text, self._keys = text, keys
        self._objects: _Objects | None = None
        try:
            self._objects = _Objects(text, keys)
        except (msgspec.ValidationError, Refusal):
            # Too many keys are no fault unless `members` is asked for them.
            self.count = len(self._raws)
        else:
            self.count = self._objects.count

    @cached_property
    def _raws(self) -> list[Raw]:  # type: ignore[override]
        return _RAW.decode_lines(self._text)

    def members(self) -> list[Member]:
        return self._objects.members() if self._objects else super().members()

    def misfits(self, by_name: bool, by_index: bool) -> pa.Array | None:
        return None if self._objects else pc.or_(super().misfits(by_name, by_index), self._starts.is_null())


class _Objects:
    def __init__(self, text: bytes, keys: Keys) -> None:
        self._text, self._keys = text, keys
        self._decoded = keys.decode(text)
        self.count = len(self._decoded)

    def members(self) -> list[Member]:
        return [Member(key, partial(self._member, key, slot)) for key, slot in self._keys.slots.items()]

    def _member(self, key: str, slot: str) -> Field:
        if self._decoded and isinstance(self._decoded[0], dict):
            raws = list(map(dict.get, self._decoded, repeat(key), repeat(ABSENT)))
        else:
            raws = list(map(attrgetter(slot), self._decoded))
        rows = self._conflicts.get(key)
        is_twice = pc.is_in(pa.arange(0, self.count), pa.array(rows)) if rows else None
        return JsonField(raws, self._keys.inner(key), reasons_where(is_twice, _TWICE))

    @cached_property
    def _conflicts(self) -> dict[str, list[int]]:
        """The rows in which each key has two values. Decoding keeps the last, and so loses a colon."""
        may_hide = any(":" in key for key in self._keys.slots) and b"\\u003" in self._text
        if not may_hide and msgspec.json.encode(self._decoded).count(b":") == self._text.count(b":"):
            return {}
        conflicts: dict[str, list[int]] = {}
        for row, (raw, decoded) in enumerate(zip(_RAW.decode_lines(self._text), self._decoded, strict=True)):
            text = bytes(raw)
            if may_hide or msgspec.json.encode(decoded).count(b":") != text.count(b":"):
                first: dict[str, Any] = {}
                for key, value in json.loads(text, object_pairs_hook=tuple, parse_int=_own, parse_float=_own):
                    if first.setdefault(key, value) != value:
                        conflicts.setdefault(key, []).append(row)
        return conflicts


def _own(number: str) -> bytes:
    return number.encode()
