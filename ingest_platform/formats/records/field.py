"""What a format tells of its records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.formats.chunk import BrokenRows

WHOLE = "$"
"""The path of the record itself."""
OWN_TEXT = "#text"
"""The name of an XML element's text among its members."""


class Values(NamedTuple):
    array: pa.Array
    """Text, or natively typed scalars."""
    numbers: pa.Array | None = None
    """Where the text is a number that the format wrote, with a decimal point whatever the sender's habit."""
    faults: pa.Array | None = None
    """Why a row's value cannot be used, or null. Each continues a sentence about the field."""


class Member(NamedTuple):
    name: str
    field: Callable[[], "Field"]
    """Made only when wanted, since a record may have thousands."""
    alias: str | None = None
    """Serves a column that no field matches by name."""


class Field:
    """One place in consecutive records, such as `customer.name`. Every array has a value for each record."""

    faults: pa.Array | None = None
    """As in `Values`, and also true of everything inside the field."""
    has_attributes = False
    """Whether it may have members that its plain value leaves out."""

    def kinds(self) -> set[str]:
        """Of `object`, `list`, `string`, `number`, `boolean`, and `` for untyped text. Null has none."""
        raise NotImplementedError

    def is_given(self) -> pa.Array:
        """Where the record has the field, even as null."""
        raise NotImplementedError

    def members(self) -> Sequence[Member]:
        raise NotImplementedError

    def item(self, index: int) -> "Field":
        raise NotImplementedError

    def misfits(self, by_name: bool, by_index: bool) -> pa.Array | None:
        """Where a value stands that cannot be entered in either of the wanted ways."""
        raise NotImplementedError

    def values(self, as_json: bool) -> Values:
        raise NotImplementedError


@dataclass(frozen=True)
class Records:
    """Consecutive records of a file."""

    field: Field
    count: int
    """Without the broken ones."""
    broken: BrokenRows | None = None
    """Their rows count from 0, among these records and themselves."""
    warnings: Sequence[str] = ()


def reasons_where(mask: pa.Array | None, reason: str) -> pa.Array | None:
    if mask is None or not mask.true_count:
        return None
    return pc.if_else(mask, reason, pa.scalar(None, pa.string()))
