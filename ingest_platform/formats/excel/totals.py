"""Tells total rows from data: by their label, and by adding up the rows above them."""

import math
from bisect import bisect_left
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.formats.excel.cells import TEXT, is_filled, is_kind
from ingest_platform.formats.excel.grid import Grid

_WORDS = "(?:grand |sub[- ]?)?totals?|sum|summ[ae]|zwischensumme|gesamt(?:summe)?|totaal|total[et]|yhteensä"
_LABEL = rf"(?i)^(?:{_WORDS})(?:$|[\s:(])|\s(?:{_WORDS}):?$"
_PLAIN_NUMBER = r"^-?\d{1,15}(?:\.\d+)?$"


class Totals(NamedTuple):
    proven: list[int]
    """Rows that are labelled as totals, and add up."""
    suspected: list[int]
    """Rows that do only one of the two."""


def find_totals(grid: Grid) -> Totals:
    if not len(grid):
        return Totals([], [])
    labelled = grid.where(pc.match_substring_regex(grid.labels, _LABEL).fill_null(False))
    # A row with other words is about something that happens to be named so.
    words = labelled.count(map(has_words, labelled.columns.values()))
    rows = labelled.numbers(pc.and_(pc.equal(words, 1), pc.greater(labelled.counts, 1)))
    if not rows and not _ends_unlabelled(grid):
        return Totals([], [])
    sums, all_rows = _Sums(grid, rows), grid.rows.to_pylist()
    proven, start = [], 0
    # A total adds up the rows since the last one, or since an earlier one if it takes in subtotals.
    starts = [0]
    for row in rows:
        position = bisect_left(all_rows, row)
        if any(sums.agree(position, each) for each in {0, start, *starts[-20:]}):
            proven.append(row)
        starts.append(start := position + 1)
    suspected = sorted({*rows} - {*proven})
    if _ends_unlabelled(grid) and sums.agree(len(grid) - 1, 0):
        suspected.append(all_rows[-1])
    return Totals(proven, suspected)


def _ends_unlabelled(grid: Grid) -> bool:
    """Whether the last row has no words, and lacks the first value that the row above it has."""
    if len(grid) < 3 or any(has_words(cells[-1:]).true_count for cells in grid.columns.values()):
        return False
    filled = (is_filled(cells[-2:]).to_pylist() for cells in grid.columns.values())
    return list(next(filter(any, filled))) == [True, False]


def has_words(cells: pa.Array) -> pa.Array:
    return pc.and_kleene(is_kind(cells, TEXT), pc.match_substring_regex(cells.field("text"), r"\pL"))


class _Sums:
    def __init__(self, grid: Grid, totals: list[int]) -> None:
        is_total = pc.is_in(grid.rows, pa.array(totals, pa.int64()))
        self._columns = []
        for cells in grid.columns.values():
            numbers = cells.field("number")
            if (is_text := is_kind(cells, TEXT)).true_count:
                text = pc.utf8_trim_whitespace(pc.if_else(is_text, cells.field("text"), None))
                typed = pc.if_else(pc.match_substring_regex(text, _PLAIN_NUMBER), text, None)
                numbers = pc.coalesce(numbers, typed.cast(pa.float64()))
            if numbers.null_count < len(numbers):
                self._columns.append(
                    (numbers, pc.cumulative_sum(pc.if_else(is_total, 0, numbers.fill_null(0))))
                )

    def agree(self, position: int, start: int) -> bool:
        """Whether most numbers of a row are the sums of the rows from `start` down to it."""
        verdicts = []
        for numbers, running in self._columns if position > start else ():
            if stated := numbers[position].as_py():
                total = running[position - 1].as_py() - (running[start - 1].as_py() if start else 0)
                verdicts.append(math.isclose(stated, total, rel_tol=1e-9, abs_tol=1e-6))
        return sum(verdicts) * 2 > len(verdicts)
