"""What a warehouse's adapter provides."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ingest_platform.config import DataType

if TYPE_CHECKING:
    import pyarrow as pa

    from ingest_platform.targets.unloading import Unloader


class Table(NamedTuple):
    """With no schema, a temporary table of the connection."""

    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"


class Relation(NamedTuple):
    """A table or a view that the warehouse has."""

    table: Table
    is_view: bool
    comment: str


class Connection(Protocol):
    """Its methods raise `Unavailable` for whatever the warehouse refuses."""

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]: ...

    def columns(self, table: Table) -> dict[str, DataType] | None:
        """None if there is no such table."""

    def relations(self) -> dict[str, Relation]:
        """All of them, by `<schema>.<name>` in lower case."""

    def append(self, table: Table, rows: "pa.RecordBatchReader", same: Mapping[str, Any], size: int) -> None:
        """Add rows by column name. `same` holds the columns with one value; `size` is the largest file's."""

    def transaction(self) -> AbstractContextManager[None]: ...


class Adapter(Protocol):
    use_utc: str
    """The statement that makes a connection reckon in UTC."""

    def connect(self, read_only: bool = False) -> AbstractContextManager[Connection]:
        """Waits a bounded time for its turn."""

    def scratch(self) -> AbstractContextManager[Connection]:
        """An empty warehouse to try statements in, which is gone afterwards."""

    def unloading(self) -> "AbstractContextManager[Unloader]":
        """One state of the warehouse, to write files from."""

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> "pa.Table":
        """Run a statement that can change nothing."""

    def check(self) -> None:
        """Raise if a load could not connect."""

    def quote(self, name: str) -> str: ...

    def literal(self, text: str) -> str: ...

    def schema_name(self, schema: str) -> str: ...

    def table_name(self, table: Table) -> str: ...

    def type_name(self, data_type: DataType) -> str: ...

    def constant(self, text: str) -> str:
        """The end of the definition of a column that the table fills with this text by itself."""

    def append_statement(self, table: Table, streamed: Sequence[str], same: Sequence[str]) -> str:
        """What `Connection.append` sends."""
