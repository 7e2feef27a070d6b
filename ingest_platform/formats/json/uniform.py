"""Splits lines of flat objects that all have the same keys in the same order, as programs mostly write them.

It makes no Python object for a value and seldom holds the interpreter. It judges nothing: text that it cannot
prove to be of this kind is left to `Objects`, which gives the same columns for text that is.

The proof: msgspec finds the text to be valid JSON, so a cut before the expected `"key":` cannot lie inside a
string, whose closing quote the key's first character would follow. What lies between two cuts is then one
scalar, unless it opens a bracket, and a column that has brackets is checked value by value.
"""

import re

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from ingest_platform.formats.json.objects import RAW, Keys

_SCALAR = r'"(?:[^"\\]|\\.)*"|[-+.\w]+'
_MEMBER = re.compile(rb'([{,] ?"([^"\\,}\s][^"\\,]*)": ?)(?:%b)' % _SCALAR.encode())
_MOST_KEYS = 1000
_NULL, _NO_TEXT = pa.scalar("null"), pa.scalar(None, pa.string())


class UniformObjects:
    """Answers as `Objects` does, from what `split_uniform` gave."""

    def __init__(self, table: pa.RecordBatch, keys: Keys) -> None:
        self._columns = dict(zip(table.schema.names, table.columns, strict=True))
        keys.learn([self._columns])
        self.slots, self.count = dict(keys.slots), len(table)
        self.conflicts: dict[str, list[int]] = {}

    def column(self, key: str) -> pa.Array:
        return self._columns[key] if key in self._columns else pa.nulls(self.count, pa.string())

    def has(self, key: str) -> pa.Array:
        return pa.repeat(key in self._columns, self.count)


def split_uniform(text: bytes, is_valid: bool = False) -> pa.RecordBatch | None:
    """Each key's values as they were written. `is_valid`: msgspec has already checked the text."""
    if not (openings := _openings(text)):
        return None
    if (table := _cut(text, len(openings))) is None:
        return None
    columns = {}
    for place, (key, opening) in enumerate(openings.items()):
        values = _values(table[place].chunk(0), opening.removeprefix(b","), place == len(openings) - 1)
        if values is None:
            return None
        columns[key] = values
    try:
        if not is_valid:
            RAW.decode_lines(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    return pa.record_batch(columns)


def _openings(text: bytes) -> dict[str, bytes] | None:
    """For each key of the first line, what stands before its value."""
    openings: dict[str, bytes] = {}
    at = 0
    while (member := _MEMBER.match(text, at)) and len(openings) < _MOST_KEYS:
        if (key := member[2].decode()) in openings or member[1].startswith(b"{") != (at == 0):
            return None
        openings[key], at = member[1], member.end()
    return openings if text.startswith(b"}", at) else None


def _cut(text: bytes, width: int) -> pa.Table | None:
    """At every comma. One inside a value gives its line too many parts."""
    names = list(map(str, range(width)))
    try:
        return arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            arrow_csv.ParseOptions(quote_char=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.binary())),
        )
    except pa.ArrowInvalid:
        return None


def _values(members: pa.Array, opening: bytes, is_last: bool) -> pa.Array | None:
    if pc.starts_with(members, opening).false_count or (is_last and pc.ends_with(members, "}").false_count):
        return None
    values = pc.binary_slice(members, len(opening), -1 if is_last else 1 << 31).view(pa.string())
    data = bytes(values.buffers()[2] or b"")
    if b" " in data or b"\t" in data:
        values = pc.ascii_trim(values, " \t")
    is_doubtful = b"{" in data or b"[" in data
    if is_doubtful and pc.match_substring_regex(values, rf"\A(?:{_SCALAR})\z").false_count:
        return None
    if b"u" in data and (is_null := pc.equal(values, _NULL)).true_count:
        return pc.if_else(is_null, _NO_TEXT, values)
    return values
