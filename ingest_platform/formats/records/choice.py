"""One column's values, from the fields that have a claim to it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config import Column
from ingest_platform.config.types import NUMBER_TYPES
from ingest_platform.formats.records.field import Field, Values, reasons_where
from ingest_platform.formats.records.paths import Paths
from ingest_platform.formats.strings import may_hold

_TWO_VALUES = "has different values under two spellings of its name. Send one of them."


class Claim(NamedTuple):
    path: str
    field: Field
    by_alias: bool = False
    is_kept: bool = False
    """It lies inside a value that a `json` column holds whole."""


class Choice(NamedTuple):
    values: pa.Array
    faults: list[pa.Array | None]
    outranked: list[str]
    """The paths that had a value in a record with a better match."""


def choose(name: str, column: Column, claims: Sequence[Claim], paths: Paths) -> Choice:
    """Records may spell a key differently, so each gives its own best match."""
    sent = [claim.field.values(as_json=column.type.name == "json") for claim in claims]
    arrays, faults = [_spelled_for(column, each) for each in sent], [each.faults for each in sent]
    if len(arrays) == 1:
        return Choice(arrays[0], faults, [])
    if len({array.type for array in arrays}) > 1:
        from ingest_platform.formats.typed.text import as_values

        arrays = [_spelled_for(column, as_values(array)) for array in arrays]
    best, is_open = pa.nulls(len(arrays[0]), arrays[0].type), pa.repeat(True, len(arrays[0]))
    outranked = []
    for equals in _ranked(name, claims, paths):
        for position in equals:
            claim, values = claims[position], arrays[position]
            if not claim.is_kept and pc.and_not(values.is_valid(), is_open).true_count:
                outranked.append(claim.path)
            faults.append(reasons_where(pc.and_(is_open, pc.not_equal(best, values)), _TWO_VALUES))
            best = pc.if_else(is_open, pc.coalesce(best, values), best)
        for position in equals:
            is_open = pc.and_not(is_open, claims[position].field.is_given())
    return Choice(best, faults, outranked)


def _ranked(name: str, claims: Sequence[Claim], paths: Paths) -> Iterator[list[int]]:
    kinds = [(claim.by_alias, claim.is_kept) for claim in claims]
    for kind in sorted(set(kinds)):
        positions = [position for position, each in enumerate(kinds) if each == kind]
        for equals in paths.ranked(name, [claims[position].path for position in positions]):
            yield [positions[each] for each in equals]


def _spelled_for(column: Column, values: Values) -> pa.Array:
    """The format's own numbers have one reading. This spells them so that the column sees no other."""
    text = values.array
    if values.numbers is None or column.type.name not in NUMBER_TYPES or column.decimal_mark == ".":
        return text
    if column.decimal_mark == ",":
        return pc.if_else(values.numbers, pc.replace_substring(text, ".", ","), text)
    if column.type.name in ("int", "bigint") and may_hold(text, b"."):
        return pc.if_else(values.numbers, pc.replace_substring_regex(text, r"\.\d{3}\z", r"\00"), text)
    return text
