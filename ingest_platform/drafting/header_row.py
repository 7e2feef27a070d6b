"""Whether a row of a table names its columns, judged by the rows below it."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from ingest_platform.drafting.profile import NULL_MARKERS

# Looks only: a column's type is decided elsewhere, from all its values.
_LOOKS = {
    "year": re.compile(r"(?:19|20)\d\d"),
    "number": re.compile(r"[-+−(]?(?:\d+(?:[,.' \xa0]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?[-)%]?"),
    "date": re.compile(r"\d{1,4}(?:[-/.:]\d\d?|[- ][A-Za-z]{3}[- ]\d)[-+/.:\d TZAPM]*"),
    "boolean": re.compile(r"(?i)true|false"),
}
_LONGEST_VALUE = 60


class Verdict(Enum):
    HEADER = auto()
    DATA = auto()
    SILENT = auto()
    """Words above words. Nearly every such file has a header."""
    TORN = auto()
    """One column says header, and another data."""


def verdict_on(row: Sequence[str], below: Sequence[Sequence[str]]) -> Verdict:
    names = values = periods = 0
    for position, cell in enumerate(row):
        look = _look(cell)
        looks = _looks(other[position] for other in below if position < len(other))
        if look == "word":
            names += bool(looks) and "word" not in looks
        elif look in ("year", "date") and looks and look not in looks:
            # A column may be named after its period.
            periods += 1
        elif look:
            values += 1
    if values:
        return Verdict.TORN if names else Verdict.DATA
    if names or periods > 1:
        return Verdict.HEADER
    return Verdict.TORN if periods else Verdict.SILENT


def _looks(cells: Iterable[str]) -> set[str]:
    """Up to the first word, after which the column tells nothing."""
    looks = set()
    for look in filter(None, map(_look, cells)):
        looks.add(look)
        if look == "word":
            break
    return looks


def _look(cell: str) -> str | None:
    if not cell or cell.lower() in (*NULL_MARKERS, "nan"):
        return None
    if len(cell) > _LONGEST_VALUE:
        return "word"
    return next((look for look, pattern in _LOOKS.items() if pattern.fullmatch(cell)), "word")
