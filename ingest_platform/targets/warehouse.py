"""What the loader asks of a connected target."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ingest_platform.config import DataType, Entity
from ingest_platform.errors import BadData
from ingest_platform.targets.adapter import Adapter, Connection
from ingest_platform.targets.statements import (
    LINEAGE,
    RECEIPT_COLUMNS,
    RECEIPTS,
    Statements,
    stage_columns,
    stage_table,
)
from ingest_platform.targets.table_changes import Change, table_changes

if TYPE_CHECKING:
    import pyarrow as pa

_NAMES_PER_DELETE = 500
_TEXT = DataType("text")


class Warehouse:
    def __init__(self, adapter: Adapter, connection: Connection) -> None:
        self._connection, self._sql = connection, Statements(adapter)
        self.transaction = connection.transaction

    def prepare(self) -> None:
        if self._connection.columns(RECEIPTS) is None:
            self._alter(self._sql.create(RECEIPTS, RECEIPT_COLUMNS))

    def last_receipt(self, entity: Entity) -> str | None:
        """The token of the entity's last committed operation."""
        rows = self._connection.execute(self._sql.last_receipt, [entity.id.lower()])
        return rows[0][0] if rows else None

    def add_receipt(self, entity: Entity, number: int, token: str) -> None:
        self._connection.execute(self._sql.add_receipt, [entity.id.lower(), number, token, datetime.now(UTC)])

    def has_table(self, entity: Entity) -> bool:
        return self._connection.columns(stage_table(entity)) is not None

    def has_rows(self, entity: Entity) -> bool:
        return bool(self._connection.execute(self._sql.any_row(stage_table(entity))))

    def start_afresh(self, entity: Entity) -> None:
        """An empty table and no receipt. The receipts go first, so that none vouches for missing rows."""
        self._connection.execute(self._sql.delete_receipts, [entity.id.lower()])
        table, wanted = stage_table(entity), stage_columns(entity)
        found = self._connection.columns(table)
        if found != wanted:
            self._alter([self._sql.drop(table)] * (found is not None) + self._sql.create_stage(entity))

    def columns(self, entity: Entity) -> dict[str, DataType]:
        return self._connection.columns(stage_table(entity)) or {}

    def changes(self, entity: Entity, previous: Entity) -> list[Change]:
        """`previous` is the configuration of the last load."""

        def has_values(column: str) -> bool:
            return bool(self._connection.execute(self._sql.any_row(stage_table(entity), column)))

        return table_changes(entity, previous, self.columns(entity), self._sql, has_values)

    def follow_configuration(self, entity: Entity, previous: Entity) -> None:
        if statements := [change.statement for change in self.changes(entity, previous) if change.statement]:
            self._alter(statements)

    def add_new_columns(self, entity: Entity, names: Iterable[str]) -> None:
        """Make room, in the open transaction, for text columns that a file brings and nobody declared."""
        known = {name.lower() for name in (*entity.columns, *LINEAGE)}
        if new := [name for name in names if name.lower() not in known]:
            present = {name.lower(): kind for name, kind in self.columns(entity).items()}
            for name in new:
                if name.lower() not in present:
                    self._connection.execute(self._sql.add_column(stage_table(entity), name, _TEXT))
                elif present[name.lower()] != _TEXT:
                    raise BadData(
                        f"A file has the column {name}, which the table holds as {present[name.lower()]}. "
                        "Declare it again with that type, and retry."
                    )

    def delete_all(self, entity: Entity) -> None:
        self._connection.execute(self._sql.delete_all(stage_table(entity)))

    def delete_files(self, entity: Entity, files: Iterable[tuple[int, str]]) -> None:
        by_batch = defaultdict(list)
        for batch, path in files:
            by_batch[batch].append(path)
        for batch, paths in by_batch.items():
            for start in range(0, len(paths), _NAMES_PER_DELETE):
                part = paths[start : start + _NAMES_PER_DELETE]
                self._connection.execute(
                    self._sql.delete_files(stage_table(entity), len(part)), [batch, *part]
                )

    def append(self, entity: Entity, rows: "pa.RecordBatchReader", size: int) -> None:
        self._connection.append(stage_table(entity), rows, {"stg_create_time": datetime.now(UTC)}, size)

    def _alter(self, statements: Iterable[str]) -> None:
        with self.transaction():
            for statement in statements:
                self._connection.execute(statement)
