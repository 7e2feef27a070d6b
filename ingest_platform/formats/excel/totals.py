"""Tells total rows from data: by their label, and by adding up the rows above them."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.formats.excel.cells import TEXT, is_filled, is_kind
from ingest_platform.formats.excel.grid import Grid
from ingest_platform.formats.strings import one_value

_WORDS = (
    "(?:grand |sub[- ]?)?totals?|sum|summ[ae]|zwischensumme|gesamt(?:summe|ergebnis)?"
    "|totaal|total[et]|yhteensä"
)
_LABEL = rf"(?i)^[^\pL\pN]*(?:{_WORDS})(?:$|[^\pL\pN])|[\s\pZ](?:{_WORDS})[^\pL\pN]*$"
# Every label holds one of these.
_STEMS = "(?i)tota|sum|gesamt|yhteens"
# Each is added up in Python, and a supplier named Total may be on every row.
_MOST_DOUBTFUL = 100
_PLAIN_NUMBER = r"^-?\d{1,15}(?:\.\d+)?$"


class Totals(NamedTuple):
    proven: list[int]
    """Rows that are labelled as totals, and add up."""
    suspected: list[int]
    """Rows that do only one of the two, or have other words as well."""


def find_totals(grid: Grid) -> Totals:
    if not len(grid):
        return Totals([], [])
    is_labelled = pc.greater(grid.count(_labels(grid)), 0)
    labelled = grid.where(pc.and_(is_labelled, pc.greater(grid.counts, 1)))
    # A row with other words may be about something that happens to be named so.
    is_plain = pc.equal(labelled.count(map(has_words, labelled.columns.values())), 1)
    rows, wordy = labelled.numbers(is_plain), labelled.numbers(pc.invert(is_plain))
    unlabelled = _unlabelled_end(grid)
    if not (rows or wordy or unlabelled):
        return Totals([], [])
    sums, all_rows = _Sums(grid, rows), grid.rows.to_pylist()
    proven: list[int] = []
    suspected: list[int] = []
    plain = set(rows)
    # A total adds up the rows since the last one, or since an earlier one if it takes in subtotals.
    starts = [0]
    for row in sorted({*rows, *wordy[:_MOST_DOUBTFUL], *wordy[-1:]}):
        position = bisect_left(all_rows, row)
        adds_up = any(sums.agree(position, each) for each in {0, *starts[-20:]})
        if row in plain or adds_up:
            (proven if row in plain and adds_up else suspected).append(row)
            starts.append(position + 1)
    if unlabelled and sums.agree(unlabelled, 0):
        suspected.append(all_rows[unlabelled])
    return Totals(proven, suspected)


def says_total(text: pa.Array) -> pa.Array:
    return pc.match_substring_regex(text, _LABEL).fill_null(False)


def _labels(grid: Grid) -> Iterator[pa.Array]:
    """For each column that may have some, marks the cells that say they are a total's."""
    for cells in grid.columns.values():
        if is_kind(cells, TEXT).true_count:
            text = cells.field("text")
            # One pass over the bytes is far faster than a match of each value.
            if pc.match_substring_regex(one_value(memoryview(text.buffers()[2])), _STEMS).true_count:
                yield says_total(text)


def _unlabelled_end(grid: Grid) -> int | None:
    """The last row above any notes, if it has no words and lacks the first value of the row above."""
    is_note = pc.and_(pc.equal(grid.counts[-20:], 1), pc.equal(grid.text_counts[-20:], 1)).to_pylist()
    last = len(grid) - 1 - len(list(takewhile(bool, reversed(is_note))))
    for at in {last, len(grid) - 1} - {-1, 0, 1}:
        if not any(has_words(cells[at : at + 1]).true_count for cells in grid.columns.values()):
            filled = (is_filled(cells[at - 1 : at + 1]).to_pylist() for cells in grid.columns.values())
            if list(next(filter(any, filled))) == [True, False]:
                return at
    return None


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
