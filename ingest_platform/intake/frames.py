"""Rows that a program hands over in memory. They are archived as Parquet, like a file that was sent."""

import io
import sys
from typing import Any

from ingest_platform.config import Entity
from ingest_platform.errors import UsageError
from ingest_platform.storage import Archive, Content, Listed

FRAME = "frame:"
"""The version tag of such rows, and the start of their path."""


def is_frame(given: object) -> bool:
    return hasattr(given, "__arrow_c_stream__")


def keep_frame(archive: Archive, entity: Entity, frame: Any) -> tuple[Listed, Content]:
    """Its path is made of its digest, so the same rows load once."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    pandas, buffer = sys.modules.get("pandas"), io.BytesIO()
    try:
        if pandas and isinstance(frame, pandas.DataFrame):
            # An index is data only if it has a name.
            table = pa.Table.from_pandas(frame, preserve_index=all(frame.index.names))
        else:
            table = pa.table(frame)
        pq.write_table(table.replace_schema_metadata(), buffer)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        cause = type(error).__name__ if entity.protected else error
        raise UsageError(f"The frame is not a table with one type in each column: {cause}") from None
    buffer.seek(0)
    content = archive.keep(buffer, sealed=entity.protected)
    return Listed(FRAME + content.digest[:16], content.size, FRAME, 0, 0, True), content
