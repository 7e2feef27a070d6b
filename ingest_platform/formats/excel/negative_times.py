"""Dates and times below zero, which calamine gives as times of day, without their sign and their days."""

from collections.abc import Callable, Iterable

import pyarrow.compute as pc

from ingest_platform.formats.excel.cells import CLOCK, OFF_CALENDAR, Cell, is_kind
from ingest_platform.formats.excel.refusals import damaged
from ingest_platform.formats.excel.sheet import Marks, Sheet

Addresses = Iterable[tuple[int, int]]


def negative_times(sheet: Sheet, negatives: Callable[[], Addresses]) -> Marks:
    """`negatives` takes time, and is called only if the sheet has times of day."""
    clocks = {column: is_kind(cells, CLOCK) for column, cells in sheet.columns.items()}
    clocks = {column: mask for column, mask in clocks.items() if mask.true_count}
    if not (found := list(negatives()) if clocks else []):
        return {}
    rows = {column: set(sheet.row_numbers.filter(mask).to_pylist()) for column, mask in clocks.items()}
    return {(row, column): Cell(OFF_CALENDAR) for row, column in found if row in rows.get(column, ())}


def negative_durations(data: bytes, sheet: str) -> Addresses:
    """Reads the sheet again with calamine's other binding, which keeps the sign when asked for durations."""
    import fastexcel

    try:
        read = fastexcel.read_excel(data).load_sheet(sheet, header_row=None, skip_rows=0, dtypes="duration")
        columns = read.to_arrow().columns
    except fastexcel.FastExcelError:
        raise damaged() from None
    for column, spans in zip(read.selected_columns, columns, strict=True):
        for row in pc.indices_nonzero(pc.less(spans.cast("int64"), 0)).to_pylist():
            yield row + 1, column.absolute_index + 1
