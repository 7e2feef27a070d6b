"""One file, read and converted to its declared columns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config import Layout
from ingest_platform.config.protection_key import ProtectionKey
from ingest_platform.conform.column import ColumnConverter
from ingest_platform.conform.mapping import ColumnMapping
from ingest_platform.conform.schema import REJECTS_SCHEMA, row_schema
from ingest_platform.errors import BadData
from ingest_platform.formats import RawChunk, Refusal, Source, read_chunks


class ConformedFile:
    """Iterates over batches of good rows. The counts, warnings and new columns are final after that."""

    def __init__(
        self,
        source: Source,
        layout: Layout,
        on_rejects: Callable[[pa.RecordBatch], object] = lambda rejects: None,
        on_progress: Callable[[int], object] = lambda size: None,
        key: ProtectionKey | None = None,
    ) -> None:
        self._source, self._layout, self._key = source, layout, key
        self._on_rejects, self._on_progress = on_rejects, on_progress
        self.rows_loaded = self.rows_rejected = 0
        self.warnings: list[str] = []
        self.new_columns: list[str] = []

    @property
    def rows_read(self) -> int:
        return self.rows_loaded + self.rows_rejected

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        schema, mapping = row_schema(self._layout), ColumnMapping(self._layout)
        converters = {name: ColumnConverter(name, column) for name, column in self._layout.columns.items()}
        self.rows_loaded = self.rows_rejected = 0
        self.warnings, self.new_columns = [], mapping.new_columns
        try:
            with closing(read_chunks(self._source, self._layout, self._on_progress)) as chunks:
                for chunk in chunks:
                    self._warn([*chunk.warnings, *mapping.warnings_for(chunk)])
                    if batch := self._conform(chunk, mapping, converters, schema):
                        yield batch
        except Refusal as refusal:
            raise BadData(f"{self._source.name}: {refusal}") from None

    def _warn(self, warnings: Sequence[str]) -> None:
        for warning in warnings:
            if (named := f"{self._source.name}: {warning}") not in self.warnings:
                self.warnings.append(named)

    def _conform(
        self,
        chunk: RawChunk,
        mapping: ColumnMapping,
        converters: dict[str, ColumnConverter],
        schema: pa.Schema,
    ) -> pa.RecordBatch:
        arrays, rejects, is_bad = [], [], None
        for name, converter in converters.items():
            text = mapping.column(name, chunk)
            values, reasons = converter.convert(text, chunk.rows)
            arrays.append(values)
            if reasons is not None:
                has_fault = reasons.is_valid()
                faults = pc.indices_nonzero(has_fault)
                rejects.append(
                    self._rejects(name, *(part.take(faults) for part in (chunk.rows, text, reasons)))
                )
                is_bad = has_fault if is_bad is None else pc.or_(is_bad, has_fault)
        batch = pa.RecordBatch.from_arrays([*arrays, chunk.rows], schema=schema)
        if is_bad is not None:
            batch = batch.filter(pc.invert(is_bad))
        self.rows_loaded += len(batch)
        self.rows_rejected += len(chunk.rows) - len(batch)
        if broken := chunk.broken:
            self.rows_rejected += len(broken.rows)
            rejects.append(self._rejects(None, broken.rows, broken.texts, broken.reasons))
        if rejects:
            # The sort is stable, so a row's faults stay in the order of its columns.
            self._on_rejects(pa.concat_batches(rejects).sort_by("row"))
        return batch

    def _rejects(
        self, column: str | None, rows: pa.Array, texts: pa.Array, reasons: pa.Array
    ) -> pa.RecordBatch:
        file, columns = (
            pa.repeat(pa.scalar(name, pa.string()), len(rows)) for name in (self._source.name, column)
        )
        return pa.RecordBatch.from_arrays([file, rows, columns, texts, reasons], schema=REJECTS_SCHEMA)
