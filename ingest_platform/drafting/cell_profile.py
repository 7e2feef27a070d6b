"""The type for a column of a workbook."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config import Column
from ingest_platform.conform.cells import CellField
from ingest_platform.drafting.draft import DraftedColumn
from ingest_platform.drafting.profile import TextProfile
from ingest_platform.formats import Refusal
from ingest_platform.formats.excel import cells

_OF_KINDS = {
    frozenset([cells.BOOLEAN]): "boolean",
    frozenset([cells.DATE]): "date",
    frozenset([cells.MOMENT]): "timestamp",
    frozenset([cells.DATE, cells.MOMENT]): "timestamp",
    frozenset([cells.CLOCK]): "time",
}


class CellProfile:
    def __init__(self) -> None:
        self._parts: list[tuple[pa.Array, pa.Array, str]] = []
        self._kinds: set[int] = set()
        self._fault = ""

    def see(self, values: pa.Array, rows: pa.Array, file: str) -> None:
        is_sound = pc.less(values.field("kind"), cells.ERROR)
        if is_sound.false_count and not self._fault:
            row = rows.filter(pc.invert(is_sound))[0].as_py()
            self._fault = f"Row {row:,} of {file} has an error or no stored value, and will be rejected."
        values, rows = values.filter(is_sound), rows.filter(is_sound)
        self._kinds.update(values.field("kind").unique().to_pylist())
        self._parts.append((values, rows, file))

    def column(self) -> DraftedColumn:
        column = self._proposed(self._kinds - {cells.EMPTY, cells.SPACES})
        return replace(column, comment=f"{self._fault} {column.comment}".strip())

    def _proposed(self, kinds: set[int]) -> DraftedColumn:
        typed = _OF_KINDS.get(frozenset(kinds - {cells.TEXT}))
        if typed and cells.TEXT not in kinds:
            return DraftedColumn(typed)
        if cells.DURATION in kinds:
            return DraftedColumn("text", comment="Durations, as hours:minutes:seconds.")
        everything = self._profile(only_text=False).column("number" if kinds == {cells.NUMBER} else "")
        if everything.type != "text" and self._fits(everything):
            return everything
        if cells.TEXT in kinds and len(kinds) > 1:
            # A format or a decimal mark is for the text cells alone.
            of_text = self._profile(only_text=True).column()
            for type in (of_text.type, typed or "double") if of_text.type != "text" else ():
                if self._fits(column := replace(of_text, type=type)):
                    return column
        return everything if everything.type == "text" else DraftedColumn("text")

    def _profile(self, only_text: bool) -> TextProfile:
        profile = TextProfile()
        for values, rows, file in self._parts:
            text = values.field("text")
            profile.see(
                pc.if_else(cells.is_kind(values, cells.TEXT), text, None) if only_text else text, rows, file
            )
        return profile

    def _fits(self, drafted: DraftedColumn) -> bool:
        try:
            for values, rows, _ in self._parts:
                field = CellField("", Column.model_validate({"type": drafted.type, **drafted.settings}))
                reasons = field.convert(field.clean(values), rows).reasons
                if reasons is not None and reasons.null_count < len(reasons):
                    return False
        except (Refusal, ValueError):
            return False
        return True
