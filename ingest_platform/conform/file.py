"""One file, read and converted to its declared columns."""

import bz2
import gzip
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.csv as pcsv

from ingest_platform.config import Layout
from ingest_platform.conform.schema import REJECTS_SCHEMA, row_schema
from ingest_platform.errors import BadData
from ingest_platform.formats import Source


class ConformedFile:
    def __init__(
        self,
        source: Source,
        layout: Layout,
        on_rejects: Callable[[pa.RecordBatch], object] = lambda rejects: None,
        on_progress: Callable[[int], object] = lambda size: None,
    ) -> None:
        self._source, self._layout = source, layout
        self._on_rejects, self._on_progress = on_rejects, on_progress
        self.rows_read = self.rows_loaded = self.rows_rejected = 0
        self.warnings: list[str] = []
        self.new_columns: list[str] = []

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        source, columns, schema = self._source, self._layout.columns, row_schema(self._layout)
        with source.open() as stream:
            data = stream.read()
        try:
            if source.name.lower().endswith((".gz", ".bz2")):
                data = (gzip if source.name.lower().endswith(".gz") else bz2).decompress(data)
            table = pcsv.read_csv(
                pa.py_buffer(data),
                parse_options=pcsv.ParseOptions(delimiter=source.options.delimiter or ","),
                convert_options=pcsv.ConvertOptions(
                    column_types=dict.fromkeys(columns, pa.string()),
                    include_columns=list(columns),
                    strings_can_be_null=True,
                    null_values=[""],
                ),
            )
        except (pa.ArrowException, OSError, EOFError) as error:
            raise BadData(f"{source.name}: {error}") from None
        for batch in table.to_batches():
            yield from self._typed(batch, schema)
        self._on_progress(source.size)

    def _typed(self, batch: pa.RecordBatch, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        arrays, first = [], self.rows_read + 1
        for text, field in zip(batch.columns, schema, strict=False):
            try:
                arrays.append(text.cast(field.type))
            except pa.ArrowInvalid:
                if len(batch) > 1:
                    yield from self._typed(batch[: len(batch) // 2], schema)
                    yield from self._typed(batch[len(batch) // 2 :], schema)
                    return
                self.rows_read += 1
                self.rows_rejected += 1
                fault = [self._source.name, first, field.name, text[0].as_py(), "Not of the declared type."]
                self._on_rejects(pa.record_batch([[part] for part in fault], schema=REJECTS_SCHEMA))
                return
        self.rows_read += len(batch)
        self.rows_loaded += len(batch)
        yield pa.record_batch([*arrays, pa.arange(first, first + len(batch))], schema=schema)
