"""Rejects as a file to send back to the sender."""

import codecs
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.errors import UsageError

_WIDTHS = {"file": 40, "column": 22, "value": 30, "reason": 100, "view": 20, "cell": 30}


def write_rejects(rejects: pa.Table, path: Path) -> None:
    write = {".csv": _write_csv, ".xlsx": _write_workbook, ".parquet": _write_parquet}.get(
        path.suffix.lower()
    )
    if write is None:
        raise UsageError(
            f"{path}: rejects are written as .csv, .xlsx or .parquet. Choose one of these endings."
        )
    write(rejects, path)


def _write_csv(rejects: pa.Table, path: Path) -> None:
    """For a spreadsheet: it needs the byte-order mark, and would run a value that starts like a formula."""
    from pyarrow import csv

    columns = []
    for column in rejects.columns:
        if pa.types.is_string(column.type):
            is_number = pc.match_substring_regex(column, r"^[+-][0-9.,]*$")
            column = pc.if_else(
                is_number,
                column,
                pc.replace_substring_regex(column, r"^(\s*[=+\-@])", r"'\1", max_replacements=1),
            )
        columns.append(column)
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)
        csv.write_csv(pa.table(columns, rejects.column_names), file)


def _write_workbook(rejects: pa.Table, path: Path) -> None:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    from ingest_platform.formats.sheet_writing import CELL_LENGTH, SHEET_ROWS, new_sheet, text_cell

    if len(rejects) > SHEET_ROWS:
        raise UsageError(f"A sheet cannot hold {len(rejects):,} rejects. Write them as .csv or .parquet.")
    sheet = new_sheet("Rejects", {name: _WIDTHS.get(name, 10) for name in rejects.column_names})

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        shown = ILLEGAL_CHARACTERS_RE.sub(lambda match: repr(match[0])[1:-1], value)
        return text_cell(sheet, shown if len(shown) <= CELL_LENGTH else shown[: CELL_LENGTH - 1] + "…")

    for part in rejects.to_batches(10_000):
        for reject in part.to_pylist():
            sheet.append([cell(value) for value in reject.values()])
    sheet.parent.save(path)


def _write_parquet(rejects: pa.Table, path: Path) -> None:
    import pyarrow.parquet as pq

    pq.write_table(rejects, path)
