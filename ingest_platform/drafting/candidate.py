"""A kind of value that a column may turn out to hold."""

from typing import Any

import pyarrow as pa

from ingest_platform.config import Column
from ingest_platform.conform.column import ColumnConverter
from ingest_platform.drafting.draft import DraftedColumn


class Candidate:
    noun: str
    """What the values are, to start a comment."""

    def misfits(self, text: pa.Array, rows: pa.Array) -> pa.Array | None:
        """Marks the values that rule this kind out, if any do. They are trimmed, and none is empty."""
        raise NotImplementedError

    def column(self) -> DraftedColumn | None:
        """After the last value. None if the values fit, but are no such thing taken together."""
        raise NotImplementedError


class Trial:
    """A declaration, tried with the very rules that will load it."""

    def __init__(self, type: str, **settings: Any) -> None:
        self.column = DraftedColumn(type, settings)
        self._converter = ColumnConverter("", Column.model_validate({"type": type, **settings}))

    def misfits(self, values: pa.Array, rows: pa.Array) -> pa.Array | None:
        reasons = self._converter.convert(values, rows).reasons
        return reasons.is_valid() if reasons is not None and reasons.null_count < len(reasons) else None
