"""Refuses a column that has both decimal marks: its `1.234` could then be either number."""

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.conform.numbers import OTHER_MARK, SET_THE_MARK
from ingest_platform.conform.parsed import matches
from ingest_platform.conform.rule import characters, lengths
from ingest_platform.formats import Refusal


class MarkWatch:
    def __init__(self, column: str) -> None:
        self._column = column
        # The first chunk that shows each mark. Its row is looked for only when a message needs it.
        self._shown: dict[str, tuple[pa.Array, pa.Array, pa.Array]] = {}

    def see(self, text: pa.Array, values: pa.Array, rows: pa.Array, all_plain: bool) -> None:
        """`all_plain`: every value is a number without groups, so any mark in the text is a decimal mark."""
        data = characters(text).to_pybytes()
        for mark in OTHER_MARK.keys() - self._shown.keys():
            is_shown, other = mark.encode() in data, OTHER_MARK[mark]
            may_group = not all_plain and other.encode() in data and lengths(text)[1] >= len("1,23,456")
            if may_group or (is_shown and not all_plain):
                is_shown = len(_rows_showing(mark, text, values, rows)) > 0
            if is_shown:
                self._shown[mark] = text, values, rows
        if len(self._shown) > 1:
            point, comma = (_rows_showing(mark, *self._shown[mark])[0].as_py() for mark in ".,")
            raise Refusal(
                f"column {self._column} mixes decimal points (row {point:,}) "
                f"and decimal commas (row {comma:,}). {SET_THE_MARK}"
            )


def _rows_showing(mark: str, text: pa.Array, values: pa.Array, rows: pa.Array) -> pa.Array:
    """Those where the mark stands last and once, or where the other one stands twice, and so groups."""
    other, rest = f"[{OTHER_MARK[mark]}]", f"[^{mark}]*"
    shows = matches(text, f"{rest}[{mark}][^.,]*|{rest}{other}{rest}{other}{rest}")
    return rows.filter(pc.and_(shows, values.is_valid()))
