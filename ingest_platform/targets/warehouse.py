"""What the loader asks of a connected target."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeVar

from ingest_platform.config import DataType, Entity
from ingest_platform.targets.adapter import Adapter, Connection, Table
from ingest_platform.targets.stage import BOOKKEEPING, CHANGES, Stage
from ingest_platform.targets.statements import Statements

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
_VALUES_PER_STATEMENT = 500


class Warehouse:
    def __init__(self, adapter: Adapter, connection: Connection) -> None:
        self._connection, self.sql = connection, Statements(adapter)
        self.transaction, self.fetch, self.columns = (
            connection.transaction,
            connection.execute,
            connection.columns,
        )

    def prepare(self) -> None:
        if any(self.columns(table) is None for table in BOOKKEEPING):
            with self.transaction():
                self.run(*dict.fromkeys(s for each in BOOKKEEPING.items() for s in self.sql.create(*each)))

    def run(self, *statements: str) -> None:
        for statement in statements:
            self._connection.execute(statement)

    def last_receipt(self, entity: Entity) -> str | None:
        """The token of the entity's last committed operation."""
        rows = self.fetch(self.sql.last_receipt, [entity.id.lower()])
        return rows[0][0] if rows else None

    def add_receipt(self, entity: Entity, number: int, token: str) -> None:
        self.fetch(self.sql.add_receipt, [entity.id.lower(), number, token, datetime.now(UTC)])

    def add_changes(self, entity: Entity, number: int, changes: Mapping[int, str]) -> None:
        now = datetime.now(UTC)
        for part in _parts(sorted(changes.items())):
            values = [value for change in part for value in (entity.id.lower(), number, *change, now)]
            self.fetch(self.sql.add_changes(len(part)), values)

    def add_positions(self, entity: Entity, positions: Sequence[tuple[int, int, int]]) -> None:
        """Each batch with its position, and its time in epoch milliseconds."""
        for part in _parts(positions):
            values: list[Any] = []
            for batch, position, instant in part:
                values += [entity.id.lower(), batch, position, datetime.fromtimestamp(instant / 1000, UTC)]
            self.fetch(self.sql.add_positions(len(part)), values)

    def forget(self, entity: Entity) -> None:
        """All that is noted of the entity, apart from the changes that others follow."""
        for table in BOOKKEEPING.keys() - {CHANGES}:
            self.fetch(self.sql.delete_entity(table), [entity.id.lower()])

    def has_rows(self, table: Table, with_value_in: str | None = None) -> bool:
        return self.columns(table) is not None and bool(self.fetch(self.sql.any_row(table, with_value_in)))

    def recreate(self, stage: Stage, table: Table, columns: Mapping[str, DataType]) -> None:
        """An empty table with these columns. One that has them already stays, and with it its grants."""
        found = self.columns(table)
        if found is not None and list(found.items()) == list(columns.items()):
            self.run(self.sql.delete_all(table))
        else:
            self.run(
                *[self.sql.drop(table)] * (found is not None),
                *self.sql.create_like_stage(stage, table, columns),
            )

    def delete_files(self, table: Table, files: Iterable[tuple[int, str]]) -> None:
        by_batch = defaultdict(list)
        for batch, path in files:
            by_batch[batch].append(path)
        for batch, paths in by_batch.items():
            for part in _parts(paths):
                self.fetch(self.sql.delete_files(table, len(part)), [batch, *part])

    def append(self, table: Table, rows: "pa.RecordBatchReader", size: int) -> None:
        self._connection.append(table, rows, {"stg_create_time": datetime.now(UTC)}, size)


def _parts(values: Sequence[T]) -> Iterator[Sequence[T]]:
    return (
        values[start : start + _VALUES_PER_STATEMENT]
        for start in range(0, len(values), _VALUES_PER_STATEMENT)
    )
