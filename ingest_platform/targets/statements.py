"""The SQL of a load, written once for every SQL warehouse."""

from collections.abc import Mapping

from ingest_platform.config import DataType, Entity
from ingest_platform.targets.adapter import Adapter, Table

_TEXT, _BIGINT, _INSTANT = DataType("text"), DataType("bigint"), DataType("timestamptz")
LINEAGE = {
    "stg_batch_id": _BIGINT,
    "stg_create_time": _INSTANT,
    "stg_source_system": _TEXT,
    "stg_source_entity": _TEXT,
    "stg_file_name": _TEXT,
    "stg_row_number": _BIGINT,
}
# A system's name starts with a letter, so none can take this schema.
RECEIPTS = Table("_ingest", "receipts")
RECEIPT_COLUMNS = {"entity": _TEXT, "operation": _BIGINT, "token": _TEXT, "committed_at": _INSTANT}


def stage_table(entity: Entity) -> Table:
    return Table(entity.system, entity.name)


def stage_columns(entity: Entity) -> dict[str, DataType]:
    return {name: column.stored_type for name, column in entity.columns.items()} | LINEAGE


class Statements:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._name, self._quote = adapter.table_name, adapter.quote
        receipts = self._name(RECEIPTS)
        self.last_receipt = f"SELECT token FROM {receipts} WHERE entity = ? ORDER BY operation DESC LIMIT 1"
        self.add_receipt = f"INSERT INTO {receipts} VALUES (?, ?, ?, ?)"
        self.delete_receipts = f"DELETE FROM {receipts} WHERE entity = ?"

    def create(self, table: Table, columns: Mapping[str, DataType], **constants: str) -> list[str]:
        ends = {name: " " + self._adapter.constant(text) for name, text in constants.items()}
        lines = ",\n".join(
            f"  {self._column(name, kind)}{ends.get(name, '')}" for name, kind in columns.items()
        )
        return [
            f"CREATE SCHEMA IF NOT EXISTS {self._adapter.schema_name(table.schema)}",
            f"CREATE TABLE IF NOT EXISTS {self._name(table)} (\n{lines}\n)",
        ]

    def create_stage(self, entity: Entity) -> list[str]:
        names = {"stg_source_system": entity.system, "stg_source_entity": entity.name}
        return self.create(stage_table(entity), stage_columns(entity), **names)

    def drop(self, table: Table) -> str:
        return f"DROP TABLE {self._name(table)}"

    def add_column(self, table: Table, name: str, kind: DataType) -> str:
        return f"ALTER TABLE {self._name(table)} ADD COLUMN {self._column(name, kind)}"

    def rename_column(self, table: Table, old: str, new: str) -> str:
        return f"ALTER TABLE {self._name(table)} RENAME COLUMN {self._quote(old)} TO {self._quote(new)}"

    def retype_column(self, table: Table, name: str, kind: DataType) -> str:
        column, new_type = self._quote(name), self._adapter.type_name(kind)
        return f"ALTER TABLE {self._name(table)} ALTER COLUMN {column} SET DATA TYPE {new_type}"

    def any_row(self, table: Table, with_value_in: str | None = None) -> str:
        condition = f" WHERE {self._quote(with_value_in)} IS NOT NULL" if with_value_in else ""
        return f"SELECT 1 FROM {self._name(table)}{condition} LIMIT 1"

    def delete_all(self, table: Table) -> str:
        return f"DELETE FROM {self._name(table)}"

    def delete_files(self, table: Table, count: int) -> str:
        return (
            f"{self.delete_all(table)} WHERE stg_batch_id = ? AND stg_file_name IN ({', '.join('?' * count)})"
        )

    def script(self, entity: Entity) -> str:
        """A load, for people to read."""
        table = stage_table(entity)
        streamed = [*entity.columns, "stg_row_number", "stg_batch_id", "stg_file_name"]
        parts = {
            "Before the first load": [*self.create(RECEIPTS, RECEIPT_COLUMNS), *self.create_stage(entity)],
            "An operation goes on only if the last receipt is the one that the ledger knows": [
                "BEGIN",
                self.last_receipt,
            ],
            "For a snapshot that supersedes every row": [self.delete_all(table)],
            "Otherwise, for the files that it corrects or supersedes": [self.delete_files(table, 1)],
            "The rows, streamed with their types already checked": [
                self._adapter.append_statement(table, streamed, ["stg_create_time"])
            ],
            "The receipt commits with the rows": [self.add_receipt, "COMMIT"],
        }
        return "\n".join(
            f"-- {comment}\n" + "".join(f"{sql};\n" for sql in statements)
            for comment, statements in parts.items()
        )

    def _column(self, name: str, kind: DataType) -> str:
        return f"{self._quote(name)} {self._adapter.type_name(kind)}"
