"""What one column's text has turned out to be, chunk after chunk."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.conform.rule import characters, extremes, lengths
from ingest_platform.drafting.booleans import Booleans
from ingest_platform.drafting.candidate import Candidate
from ingest_platform.drafting.draft import DraftedColumn
from ingest_platform.drafting.moments import Moments
from ingest_platform.drafting.numbers import Numbers

NULL_MARKERS = ("na", "n/a", "#n/a", "null", "(null)", "none", "\\n")
_MARKERS = pa.array(NULL_MARKERS)
# Most kinds fail on the first values, and a whole chunk of failures is slow.
_FIRST_VALUES = 16
# With at least so many good values for each odd one, the column was surely meant to have a type.
_NEARLY_ALL = 10
EMPTY = DraftedColumn("text", comment="No row has a value, so the type is unknown.")


class TextProfile:
    def __init__(self) -> None:
        self._numbers, self._moments, self._booleans = Numbers(), Moments(), Booleans()
        self._candidates: list[Candidate] = [self._numbers, self._booleans, self._moments]
        self._markers: set[str] = set()
        self._count = 0
        self._near_miss = ""

    @property
    def has_values(self) -> bool:
        return bool(self._count or self._markers)

    @property
    def has_decimal_commas(self) -> bool:
        return self._numbers in self._candidates and self._numbers.has_decimal_commas

    def see(self, text: pa.Array, rows: pa.Array, file: str) -> None:
        if not self._candidates:
            return
        text, rows = self._values(text, rows)
        first = 0 if self._count else _FIRST_VALUES
        for part in (slice(first), slice(first, None)):
            if len(values := text[part]):
                self._try(values, rows[part], file)

    def column(self, kind: str = "", among_decimal_commas: bool = False) -> DraftedColumn:
        """`kind` is what the format says the values are, if it says."""
        if kind in ("json", "boolean"):
            return DraftedColumn(kind)
        if not self._count:
            return DraftedColumn("text") if self._markers else EMPTY
        if kind == "number" and self._numbers in self._candidates:
            return self._numbers.declared_column()
        for candidate in self._candidates:
            if kind == "string" and candidate is not self._moments:
                continue
            is_numbers = candidate is self._numbers
            if column := self._numbers.column(among_decimal_commas) if is_numbers else candidate.column():
                return self._with_markers(column)
        return DraftedColumn("text", comment="" if kind else self._near_miss)

    def _values(self, text: pa.Array, rows: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Trimmed, and without those that stand for no value."""
        if text.null_count == len(text):
            return text[:0], rows[:0]
        data = characters(text)
        lowest, highest = extremes(pa.Array.from_buffers(pa.uint8(), len(data), [None, data]))
        trimmed = pc.utf8_trim_whitespace(text) if lowest <= ord(" ") or highest > ord("~") else text
        is_value = trimmed.is_valid()
        if not lengths(trimmed)[0]:
            is_value = pc.not_equal(trimmed, "").fill_null(False)
        if highest >= ord("N"):
            is_marker = pc.is_in(pc.ascii_lower(trimmed), _MARKERS)
            if is_marker.true_count:
                self._markers.update(pc.unique(trimmed.filter(is_marker)).to_pylist())
                is_value = pc.and_not(is_value, is_marker)
        return (trimmed.filter(is_value), rows.filter(is_value)) if is_value.false_count else (trimmed, rows)

    def _try(self, text: pa.Array, rows: pa.Array, file: str) -> None:
        self._count += len(text)
        for candidate in list(self._candidates):
            if (misfits := candidate.misfits(text, rows)) is not None:
                self._candidates.remove(candidate)
                if misfits.true_count * _NEARLY_ALL < self._count:
                    # Not the value itself, which may be nothing for a repository to hold.
                    row = rows.filter(misfits)[0].as_py()
                    self._near_miss = f"{candidate.noun} until row {row:,} of {file}."

    def _with_markers(self, column: DraftedColumn) -> DraftedColumn:
        if column.type == "text" or not self._markers:
            return column
        markers = sorted(self._markers)
        return replace(
            column,
            settings=column.settings | {"null_text": markers},
            comment=f"{' and '.join(markers)} will load as NULL. {column.comment}".strip(),
        )
