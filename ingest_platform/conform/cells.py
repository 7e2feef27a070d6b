"""A column of a workbook, in which each cell has a type of its own."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config import Column
from ingest_platform.config.types import NUMBER_TYPES
from ingest_platform.conform.cleaning import cleaned, means_null, nulled
from ingest_platform.conform.column import ColumnConverter
from ingest_platform.conform.field import Field
from ingest_platform.conform.parsed import Parsed, either
from ingest_platform.formats.excel import cells
from ingest_platform.formats.excel.cells import is_kind, with_text

_FAULTS = {
    cells.ERROR: "The cell holds an error. Correct its formula, or list the error in `null_text`.",
    cells.UNCALCULATED: "The cell's formula has no stored value. Open the workbook in Excel, and save it.",
    cells.OFF_CALENDAR: (
        "The cell's date or time is below zero, or on Excel's 28 or 29 February 1900. "
        "Correct it, or give the cell a number's or a duration's format."
    ),
}
_TOO_LONG = (
    f"The number has more than the {cells.DIGITS} digits that a cell keeps. "
    "Send it as text, or declare the column as double."
)
_NO_DATE = (
    "The cell holds a number that is not formatted as a date or time. "
    "Give it such a format in Excel, or declare the column as a number."
)


class CellField(Field):
    """Text cells take the column's rules as any text does. The others are read from their exact spelling."""

    def __init__(self, name: str, column: Column, entity_null_texts: Sequence[str] = ()) -> None:
        super().__init__(name, column, entity_null_texts)
        type, nullable = column.type.name, column.nullable or column.default is not None
        plain = {"nullable": nullable, "decimal_mark": "." if type in NUMBER_TYPES else None}
        self._typed = ColumnConverter(name, column.model_copy(update=plain | {"format": None}))
        # A number is a date only as its digits spell one, and then the format says in which order.
        self._is_temporal = type in ("date", "time", "timestamp", "timestamptz")
        self._numbers = self._converter if self._is_temporal else self._typed

    def clean(self, sent: pa.Array) -> pa.Array:
        if sent.type != cells.CELLS or not (self._changes_text or self._null_texts):
            return sent
        text = sent.field("text")
        if self._changes_text:
            text = pc.if_else(_is_text(sent), cleaned(text, self._column), text)
        if self._null_texts:
            text = nulled(text, means_null(text, self._column, self._null_texts))
        return with_text(sent, text)

    def as_typed_by_hand(self, clean: pa.Array) -> pa.Array:
        return pc.if_else(_is_text(clean), clean.field("text"), None) if clean.type == cells.CELLS else clean

    def convert(self, clean: pa.Array, rows: pa.Array) -> Parsed:
        if clean.type != cells.CELLS:
            return super().convert(clean, rows)
        numbered = pa.StructArray.from_arrays([*clean.flatten(), rows], [*cells.CELLS.names, "row"])
        values, reasons = either(_is_text(clean), numbered, self._texts, self._others)
        for kind, reason in _FAULTS.items():
            if (is_fault := is_kind(clean, kind)).true_count:
                if kind == cells.ERROR and self._null_texts:
                    is_fault = pc.and_(is_fault, clean.field("text").is_valid())
                # This says more than whatever the type's rule made of the cell's text.
                own = Parsed(values).rejecting(is_fault, reason)
                values = own.values
                reasons = own.reasons if reasons is None else pc.if_else(is_fault, reason, reasons)
        return Parsed(values, reasons)

    def _texts(self, part: pa.Array) -> Parsed:
        return self._converter.convert(part.field("text"), part.field("row"))

    def _others(self, part: pa.Array) -> Parsed:
        is_number = pc.and_(is_kind(part, cells.NUMBER), part.field("text").is_valid())
        return either(is_number, part, self._from_numbers, self._from_typed)

    def _from_typed(self, part: pa.Array) -> Parsed:
        return self._typed.convert(part.field("text"), part.field("row"))

    def _from_numbers(self, part: pa.Array) -> Parsed:
        numbers = part.field("number")
        if self._column.type.name == "double":
            return Parsed(numbers)
        parsed = self._numbers.convert(part.field("text"), part.field("row"))
        if self._is_temporal and parsed.reasons is not None and not self._column.format:
            parsed = Parsed(parsed.values).rejecting(parsed.reasons.is_valid(), _NO_DATE)
        if (is_large := pc.greater_equal(pc.abs(numbers), cells.EVERY_WHOLE_NUMBER)).true_count:
            is_rounded = pc.not_equal(part.field("text").cast(pa.float64()), numbers)
            parsed = parsed.rejecting(pc.and_(is_large, is_rounded), _TOO_LONG)
        return parsed


def _is_text(values: pa.Array) -> pa.Array:
    return pc.or_(is_kind(values, cells.TEXT), is_kind(values, cells.SPACES))
