"""Finds the blocks of cells on a sheet that look like tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config.area import Area
from ingest_platform.formats.excel.cells import DATE, NUMBER, TEXT, is_filled, is_kind
from ingest_platform.formats.excel.sheet import Sheet
from ingest_platform.formats.excel.totals import has_words

# A set of columns is an integer with a bit for each, so that a step over a row is one operation.
Columns = int
_ROWS_FOR_WIDTH = 30
_MOST_HEADER_ROWS = 4
_SIGN, _NO_VALUE = r"^\PN*[#%№±\p{Sc}][^-\pN]*$", r"(?i)^\s*n[/.]a\.?\s*$"
_NOTE = re.compile(r"(?i)[*†¹²³]|\(\w\)|(?:notes?|sources?)\b|(?:\S+\s+){4}")


@dataclass
class SheetTable:
    area: Area
    """From its header to its last row."""
    header_rows: int
    title: str | None = None
    below: int | None = None
    """The next row that has something in its columns."""
    lone: list[int] = field(default_factory=list)
    """Its rows that hold only one text."""


class TableFinder:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._filled = self._by_row({at: is_filled(cells) for at, cells in sheet.columns.items()})
        self._words = self._by_row({at: _may_name(cells) for at, cells in sheet.columns.items()})
        self._merged: dict[int, Columns] = defaultdict(int)
        for merge in sheet.merges:
            if self._filled.get(merge.top, 0) >> merge.left & 1:
                for row in range(merge.top, min(merge.bottom, merge.top + _ROWS_FOR_WIDTH) + 1):
                    self._merged[row] |= _span(merge)
        self._free = dict(self._filled)
        for table in sheet.tables:
            self._take(table.area)

    def tables(self) -> Iterator[SheetTable]:
        for row in self._sheet.rows:
            passed = 0
            while rest := self._free.get(row, 0) & ~passed:
                span = self._bridged(row, self._width(row, rest & -rest))
                passed |= span
                if height := self._header_height(row, span):
                    table = self._table(row, span, height)
                    self._take(table.area)
                    yield table

    def left_over(self) -> list[Area]:
        """After `tables`, the values outside them, a row at a time."""
        return [_area(row, row, columns) for row, columns in sorted(self._free.items()) if columns]

    def _by_row(self, masks: dict[int, pa.Array]) -> dict[int, Columns]:
        found: dict[int, Columns] = defaultdict(int)
        for column, mask in masks.items():
            bit = 1 << column
            for row in pc.filter(self._sheet.row_numbers, mask).to_pylist():
                found[row] |= bit
        return found

    def _take(self, area: Area) -> None:
        for row in self._rows(area.top, area.bottom):
            self._free[row] = self._free.get(row, 0) & ~_span(area)

    def _rows(self, top: int, bottom: int = 1 << 30) -> Iterable[int]:
        span = self._sheet.span(top, bottom)
        return (self._sheet.rows[at] for at in range(span.start, span.stop))

    def _width(self, top: int, start: Columns) -> Columns:
        """The columns that adjoin `start` in the rows from `top` to the next empty one."""
        span, used = start, 0
        for row in range(top, top + _ROWS_FOR_WIDTH):
            used |= (own := self._free.get(row, 0) | self._merged.get(row, 0))
            while (wider := span | (span << 1 | span >> 1) & used) != span:
                span = wider
            if not own & span:
                break
        return span

    def _bridged(self, top: int, span: Columns) -> Columns:
        """An empty column parts two tables, unless one side is too narrow to be a table."""
        while start := self._free.get(top, 0) & self._words.get(top, 0) & 2 << span.bit_length():
            beyond = self._width(top, start)
            if min(span.bit_count(), beyond.bit_count()) > 1 or not self._free.get(top + 1, 0) & beyond:
                break
            span |= beyond | start >> 1
        return span

    def _header_height(self, top: int, span: Columns) -> int:
        """0 if no header starts in this row."""
        last = top
        while last - top + 1 < _MOST_HEADER_ROWS and self._groups_the_next(last, span):
            last += 1
        named = 0
        for row in range(top, last + 1):
            named |= self._free.get(row, 0) & span
        is_wide = named.bit_count() > 1 and named.bit_count() * 2 > span.bit_count()
        if not (is_wide and self._are_names(last, span)):
            return 0
        below = self._free.get(last + 1, 0) & span
        # A row of groups that are not merged has gaps, which the names below it fill.
        has_gaps = below.bit_count() > named.bit_count() + 1 and self._are_names(last + 1, span)
        return 0 if has_gaps and self._has_typed_values(last + 2, span) else last - top + 1

    def _groups_the_next(self, row: int, span: Columns) -> bool:
        starts = [self._sheet.merge_at(row, column) for column in _numbers(self._free.get(row, 0) & span)]
        below = self._free.get(row + 1, 0) & span
        groups = [each for each in starts if each.right > each.left and (below & _span(each)).bit_count() > 1]
        # One text over all the columns is a title.
        is_title = len(starts) == 1 and not span & ~_span(starts[0])
        return bool(groups) and not is_title and self._are_names(row + 1, span)

    def _are_names(self, row: int, span: Columns) -> bool:
        """Words, and after them perhaps a series of years or dates."""
        filled = self._free.get(row, 0) & span
        others = filled & ~self._words.get(row, 0)
        if not filled or others.bit_count() == 1:
            return False
        cells = self._sheet.row(row)
        if all((cells[column].text or "").rstrip().endswith(":") for column in _numbers(filled)[::2]):
            return False
        series = [cells[column] for column in _numbers(others)]
        texts = [cell.text or "" for cell in series]
        is_period = all(
            c.kind == DATE or (c.kind <= NUMBER and re.fullmatch(r"(19|20)\d\d", c.text or ""))
            for c in series
        )
        return is_period and texts == sorted(set(texts))

    def _has_typed_values(self, row: int, span: Columns) -> bool:
        return bool(self._free.get(row, 0) & span & ~self._words.get(row, 0))

    def _table(self, top: int, span: Columns, height: int) -> SheetTable:
        last = previous = top + height - 1
        typed, has_gap, below = 0, False, None
        lone: list[int] = []
        for row in self._rows(last + 1):
            if not (own := self._filled.get(row, 0) & span):
                continue
            gap = 0 if self._merged.get(row - 1, 0) & span else row - previous - 1
            words = self._words.get(row, 0) & span
            has_gap, previous = has_gap or gap > 0, row
            is_free = own == self._free.get(row, 0) & span
            if is_free and own == words and own.bit_count() == 1:
                lone.append(row)
                continue
            is_titled = bool(lone) and lone[-1] > last
            if typed:
                is_header = has_gap and bool(words & typed) and self._are_names(row, span)
            else:
                is_header = last >= top + height and own == words and (gap > 1 or (has_gap and is_titled))
            if not is_free or is_header:
                below = row
                break
            typed, last, has_gap = typed | (own & ~words), row, False
        for row in (row for row in lone if row > last):
            if row > last + 1 or self._is_note(row, span):
                below = row
                break
            last = row
        inside = [row for row in lone if row <= last]
        return SheetTable(_area(top, last, span), height, self._title(top, span), below, inside)

    def _is_note(self, row: int, span: Columns) -> bool:
        return bool(_NOTE.match(self._text(row, span).strip()))

    def _title(self, top: int, span: Columns) -> str | None:
        for row in range(top - 1, max(top - 4, 0), -1):
            if (own := self._free.get(row, 0) & span).bit_count() == 1 and own & self._words.get(row, 0):
                self._free[row] &= ~own
                return self._text(row, span)
        return None

    def _text(self, row: int, span: Columns) -> str:
        return self._sheet.row(row)[_numbers(self._filled[row] & span)[0]].text or ""


def _may_name(cells: pa.Array) -> pa.Array:
    """A sign such as # or % can head a column, while n/a stands for a number."""
    short = pc.if_else(pc.less(pc.binary_length(cells.field("text")), 8), cells.field("text"), None)
    is_sign = pc.and_(is_kind(cells, TEXT), pc.match_substring_regex(short, _SIGN).fill_null(False))
    is_absent = pc.match_substring_regex(short, _NO_VALUE).fill_null(False)
    return pc.or_(is_sign, pc.and_not(has_words(cells), is_absent))


def _span(area: Area) -> Columns:
    return (1 << area.right + 1) - (1 << area.left)


def _area(top: int, bottom: int, columns: Columns) -> Area:
    return Area(top, (columns & -columns).bit_length() - 1, bottom, columns.bit_length() - 1)


def _numbers(columns: Columns) -> list[int]:
    return [column for column in range(columns.bit_length()) if columns >> column & 1]
