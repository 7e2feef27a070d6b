"""The rows under a header, and what can be said of each."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config.area import Area
from ingest_platform.formats.excel.cells import TEXT, is_filled, is_kind
from ingest_platform.formats.excel.sheet import Sheet


@dataclass(frozen=True)
class Grid:
    rows: pa.Array
    """Their numbers on the sheet."""
    columns: dict[int, pa.Array]

    @classmethod
    def of(cls, sheet: Sheet, area: Area, columns: Iterable[int]) -> "Grid":
        """Without the rows that are empty in these columns."""
        span = sheet.span(area.top, area.bottom)
        grid = cls(sheet.row_numbers[span], {column: sheet.cells(column, span) for column in columns})
        return grid.where(pc.greater(grid.counts, 0))

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: pa.Array) -> "Grid":
        if not keep.false_count:
            return self
        return Grid(self.rows.filter(keep), {at: cells.filter(keep) for at, cells in self.columns.items()})

    def without(self, rows: Sequence[int]) -> "Grid":
        return self.where(pc.invert(pc.is_in(self.rows, pa.array(rows, pa.int64())))) if rows else self

    def above(self, row: int) -> "Grid":
        return self.where(pc.less(self.rows, row))

    def numbers(self, where: pa.Array) -> list[int]:
        return list(self.rows.filter(where).to_pylist())

    def count(self, masks: Iterable[pa.Array]) -> pa.Array:
        none = pa.repeat(pa.scalar(0, pa.int16()), len(self))
        return reduce(pc.add, (mask.cast(pa.int16()) for mask in masks), none)

    @cached_property
    def counts(self) -> pa.Array:
        """How many values each row has."""
        return self.count(map(is_filled, self.columns.values()))

    @cached_property
    def text_counts(self) -> pa.Array:
        return self.count(is_kind(cells, TEXT) for cells in self.columns.values())

    @cached_property
    def labels(self) -> pa.Array:
        """Each row's first text, trimmed."""
        found = pa.nulls(len(self), pa.string())
        for cells in self.columns.values():
            if found.null_count and (is_text := is_kind(cells, TEXT)).true_count:
                found = pc.coalesce(found, pc.if_else(is_text, cells.field("text"), None))
        return pc.utf8_trim_whitespace(found)

    def labelled(self, patterns: Sequence[str]) -> list[int]:
        """The rows whose first text matches a pattern whole, in any letter case."""
        matching: list[str] = []
        for pattern in patterns:
            matching += filter(re.compile(pattern, re.I | re.S).fullmatch, self._distinct_labels)
        return self.numbers(pc.is_in(self.labels, pa.array(matching, pa.string()))) if matching else []

    def after_gaps(self, top: int) -> pa.Array:
        """Marks the rows that follow an empty one. The first should be `top`."""
        before = pa.concat_arrays([pa.array([top - 1], pa.int64()), self.rows])[: len(self)]
        return pc.greater(pc.subtract(self.rows, before), 1)

    @cached_property
    def _distinct_labels(self) -> list[str]:
        return list(self.labels.unique().drop_null().to_pylist())
