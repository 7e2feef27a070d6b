"""The SQL of a load, written once for every SQL warehouse."""

from collections.abc import Iterable, Mapping

from ingest_platform.config import DataType
from ingest_platform.targets.adapter import Adapter, Table
from ingest_platform.targets.stage import CHANGES, POSITIONS, RECEIPTS, Stage


class Statements:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self.name, self.quote, self.literal = adapter.table_name, adapter.quote, adapter.literal
        receipts = self.name(RECEIPTS)
        self.last_receipt = f"SELECT token FROM {receipts} WHERE entity = ? ORDER BY operation DESC LIMIT 1"
        self.add_receipt = f"INSERT INTO {receipts} VALUES (?, ?, ?, ?)"

    def create(self, table: Table, columns: Mapping[str, DataType], **constants: str) -> list[str]:
        ends = {name: " " + self._adapter.constant(text) for name, text in constants.items()}
        lines = ",\n".join(
            f"  {self._column(name, kind)}{ends.get(name, '')}" for name, kind in columns.items()
        )
        schema = f"CREATE SCHEMA IF NOT EXISTS {self._adapter.schema_name(table.schema)}"
        return [schema, f"CREATE TABLE IF NOT EXISTS {self.name(table)} (\n{lines}\n)"]

    def create_like_stage(self, stage: Stage, table: Table, columns: Mapping[str, DataType]) -> list[str]:
        entity = stage.entity
        return self.create(table, columns, stg_source_system=entity.system, stg_source_entity=entity.name)

    def drop(self, table: Table) -> str:
        return f"DROP TABLE IF EXISTS {self.name(table)}"

    def scratch(self, name: str, query: str, kind: str = "TABLE") -> str:
        return f"CREATE OR REPLACE TEMPORARY {kind} {self.quote(name)} AS\n{query}"

    def add_column(self, table: Table, name: str, kind: DataType) -> str:
        return f"ALTER TABLE {self.name(table)} ADD COLUMN {self._column(name, kind)}"

    def rename_column(self, table: Table, old: str, new: str) -> str:
        return f"ALTER TABLE {self.name(table)} RENAME COLUMN {self.quote(old)} TO {self.quote(new)}"

    def retype_column(self, table: Table, name: str, kind: DataType) -> str:
        column, new_type = self.quote(name), self._adapter.type_name(kind)
        return f"ALTER TABLE {self.name(table)} ALTER COLUMN {column} SET DATA TYPE {new_type}"

    def any_row(self, table: Table, with_value_in: str | None = None) -> str:
        condition = f" WHERE {self.quote(with_value_in)} IS NOT NULL" if with_value_in else ""
        return f"SELECT 1 FROM {self.name(table)}{condition} LIMIT 1"

    def delete_all(self, table: Table) -> str:
        return f"DELETE FROM {self.name(table)}"

    def delete_entity(self, table: Table) -> str:
        return f"{self.delete_all(table)} WHERE entity = ?"

    def delete_files(self, table: Table, count: int) -> str:
        return f"{self.delete_all(table)} WHERE stg_batch_id = ? AND stg_file_name IN ({_marks(count)})"

    def add_changes(self, count: int) -> str:
        return f"INSERT INTO {self.name(CHANGES)} VALUES {', '.join(['(?, ?, ?, ?, ?)'] * count)}"

    def add_positions(self, count: int) -> str:
        table = self.name(POSITIONS)
        return (
            f"INSERT INTO {table} SELECT * FROM (VALUES {', '.join(['(?, ?, ?, ?)'] * count)}) "
            f"AS new (entity, batch, place, instant)\n"
            f"WHERE NOT EXISTS (SELECT 1 FROM {table} old "
            "WHERE old.entity = new.entity AND old.batch = new.batch)"
        )

    def columns(self, names: Iterable[str], alias: str = "") -> str:
        return ", ".join(f"{alias}.{self.quote(name)}" if alias else self.quote(name) for name in names)

    def row_hash(self, names: Iterable[str]) -> str:
        return f"hash({self.columns(names)})"

    def equal(self, names: Iterable[str], left: str, right: str, operator: str = "=") -> str:
        return " AND ".join(f"{left}.{self.quote(n)} {operator} {right}.{self.quote(n)}" for n in names)

    def _column(self, name: str, kind: DataType) -> str:
        return f"{self.quote(name)} {self._adapter.type_name(kind)}"


def in_batches(batches: Iterable[int], column: str = "stg_batch_id") -> str:
    listed = ", ".join(f"{batch:d}" for batch in sorted(batches))
    return f"{column} IN ({listed})" if listed else "1 = 0"


def _marks(count: int) -> str:
    return ", ".join("?" * count)
