"""Reads files whose rows come back into the table, with the configuration that they first had."""

from collections.abc import Iterator, Mapping
from copy import copy

import pyarrow as pa
from sqlalchemy import Connection

from ingest_platform.config import DataType, Entity
from ingest_platform.errors import BadData
from ingest_platform.ledger import operations, renames
from ingest_platform.ledger.entries import PastEntry
from ingest_platform.loading.reading import read_entry
from ingest_platform.storage import Archive
from ingest_platform.targets.table_changes import holds_every_value


class Restoring:
    def __init__(self, db: Connection, archive: Archive, entity: Entity, found: list[PastEntry]) -> None:
        self._archive, self._entity = archive, entity
        self._first = {d: operations.configuration(db, d) for d in {e.configuration for e in found} if d}
        self._renames = renames.of_entity(db, entity.id) if found else []

    def rows(self, entry: PastEntry, table: Mapping[str, DataType]) -> Iterator[pa.RecordBatch]:
        """Rows under the names and within the types that the table has today."""
        first = self._first[entry.configuration or ""]
        declared = {name.lower(): column for name, column in self._entity.columns.items()}
        stored = {name.lower() for name in table}
        columns, gone = {}, []
        for name, column in first.columns.items():
            today = self._name_today(name, entry).lower()
            current = declared.get(today, column)
            fits = holds_every_value(current.type, column.type) and current.protect == column.protect
            columns[name] = column if fits else current.model_copy(update={"source": column.source})
            gone += [name] * (today not in stored)
        again = copy(entry)
        for rows in read_entry(self._archive, again, first.model_copy(update={"columns": columns})):
            rows = rows.drop_columns(gone)
            yield rows.rename_columns([self._name_today(name, entry) for name in rows.schema.names])
        if again.rows_loaded != entry.rows_loaded:
            raise BadData(
                f"{entry.path} of batch {entry.batch} must come back into the table, but gives "
                f"{again.rows_loaded:,} of its {entry.rows_loaded:,} rows. "
                "Declare its columns as they were, and retry."
            )

    def _name_today(self, name: str, entry: PastEntry) -> str:
        for rename in self._renames:
            if entry.number <= rename.after and rename.old.lower() == name.lower():
                name = rename.new
        return name
