"""Places in a workbook, as Excel writes them."""

import re
from typing import NamedTuple

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
_CORNER = r"(?:\$?([A-Za-z]{1,3}))?(?:\$?([0-9]{1,7}))?"
_CELLS = re.compile(f"{_CORNER}(?::{_CORNER})?")
_PLAIN_SHEET = re.compile(r"[^\W\d]\w*")


class Area(NamedTuple):
    """Rows and columns count from 1, and both ends belong to it."""

    top: int = 1
    left: int = 1
    bottom: int = LAST_ROW
    right: int = LAST_COLUMN

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)

    @property
    def height(self) -> int:
        return self.bottom - self.top + 1

    def overlaps(self, other: "Area") -> bool:
        rows = self.top <= other.bottom and other.top <= self.bottom
        return rows and self.left <= other.right and other.left <= self.right

    def __str__(self) -> str:
        first, last = f"{letters(self.left)}{self.top}", f"{letters(self.right)}{self.bottom}"
        return first if first == last else f"{first}:{last}"


def letters(column: int) -> str:
    before, last = divmod(column - 1, 26)
    return (letters(before) if before else "") + chr(ord("A") + last)


def column_number(name: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(name.upper())))


def on_sheet(sheet: str, cells: object) -> str:
    quoted = sheet if _PLAIN_SHEET.fullmatch(sheet) else "'" + sheet.replace("'", "''") + "'"
    return f"{quoted}!{cells}"


def parse_reference(text: str) -> tuple[str | None, Area]:
    """`B4:N9`, `A2:C`, `A:C`, `4:9` or `B2`, with or without a sheet. Raises ValueError."""
    sheet, _, cells = text.strip().removeprefix("=").rpartition("!")
    if len(sheet) > 1 and sheet[0] == sheet[-1] == "'":
        sheet = sheet[1:-1].replace("''", "'")
    found = _CELLS.fullmatch(cells.strip())
    left, top, right, bottom = found.groups() if found else (None,) * 4
    if found and ":" not in cells and left and top:
        right, bottom = left, top
    if not ((left and right and (top or not bottom)) or (top and bottom and not left and not right)):
        raise ValueError(f"{text!r} is not a range. Write it as in B4:N4, A2:C or \"'My sheet'!B4:N134\"")
    area = Area(
        int(top or 1),
        column_number(left or "A"),
        int(bottom or LAST_ROW),
        column_number(right) if right else LAST_COLUMN,
    )
    if not (1 <= area.top <= area.bottom <= LAST_ROW and area.left <= area.right <= LAST_COLUMN):
        raise ValueError(
            f"{text!r} must run from its top left cell to its bottom right, within A1:XFD1048576"
        )
    return sheet or None, area
