"""What every workbook that we write shares."""

import re
from collections.abc import Iterable
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_575, 16_384, 32_767
"""The rows are those below a header."""
# What XML cannot hold or would change, and what would be taken for the escape of such a character.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def new_sheet(title: str, widths: dict[str, int]) -> Any:
    """The one sheet of a workbook that is its `parent`, with a header of these names that stays in view."""
    sheet = Workbook(write_only=True).create_sheet(re.sub(r"[\\/?*:\[\]'\x00-\x1f]", "_", title)[:31])
    sheet.freeze_panes = "A2"
    for place, width in enumerate(widths.values(), start=1):
        sheet.column_dimensions[get_column_letter(place)].width = width
    sheet.append(_bold(text_cell(sheet, name) for name in widths))
    return sheet


def text_cell(sheet: Any, text: str) -> Any:
    """Given as a plain value, `=1+1` would become a formula and `#N/A` an error."""
    return raw_cell(sheet, _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text), "s")


def raw_cell(sheet: Any, text: str, data_type: str) -> Any:
    """Past openpyxl's setter, which guesses a type, cuts long text and keeps 16 digits of a number."""
    cell = WriteOnlyCell(sheet)
    cell._value, cell.data_type = text, data_type
    return cell


def _bold(cells: Iterable[Any]) -> list[Any]:
    listed = list(cells)
    for cell in listed:
        cell.font = Font(bold=True)
    return listed
