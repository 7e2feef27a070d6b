"""The ledger's connection, its transactions and its locks."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine, event, insert, update
from sqlalchemy.exc import DatabaseError, OperationalError

from ingest_platform.errors import Unavailable
from ingest_platform.ledger import migrations, schema
from ingest_platform.storage.locks import hold

T = TypeVar("T")
_MOST_PARAMETERS = 900


class Ledger:
    def __init__(self, path: Path, wait: timedelta) -> None:
        self.path, self._wait = path, wait
        path.parent.mkdir(parents=True, exist_ok=True)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": max(wait.total_seconds(), 30), "isolation_level": None},
        )
        event.listen(self._engine, "connect", _configure)
        with self.reading() as db:
            current = migrations.version(db) == schema.VERSION
        if not current:
            # SQLite does not wait for its turn when it changes journal mode.
            with hold(path.parent / "locks" / "ledger", "The ledger", timedelta(minutes=10)):
                with self._transaction("PRAGMA journal_mode = WAL"):
                    pass
                with self.writing() as db:
                    migrations.bring_up_to_date(db)

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Connection]:
        """Writers take turns from the start, so what one reads still holds when it commits."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def trying(self) -> Iterator[Connection]:
        """As `writing`, but nothing is kept."""
        with self.writing() as db:
            yield db
            db.rollback()

    def lock(self, name: str, what: str, patient: bool = True) -> AbstractContextManager[None]:
        """Be the only process that does this. The lock ends with its process."""
        return hold(self.path.parent / "locks" / name.lower(), what, self._wait if patient else timedelta())

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as db:
                db.exec_driver_sql(begin)
                yield db
        except DatabaseError as error:
            if type(error) not in (OperationalError, DatabaseError):
                raise
            raise Unavailable(f"The ledger {self.path} cannot be used: {error.orig}.") from error


def _configure(connection: Any, _: Any) -> None:
    # The target may hold a receipt only for an operation that the ledger cannot forget.
    connection.execute("PRAGMA synchronous = FULL")


def advance(db: Connection, counter: str, by: int = 1, at_least: int = 0) -> int:
    """Raise a counter and return its new value."""
    table = schema.counters
    named = update(table).where(table.c.name == counter)
    value: int | None = db.scalar(named.values(value=table.c.value + by).returning(table.c.value))
    if value is None:
        db.execute(insert(table), {"name": counter, "value": max(by, at_least)})
    elif value < at_least:
        db.execute(named.values(value=at_least))
    return max(value or by, at_least)


def in_parts(values: Iterable[T]) -> Iterator[Sequence[T]]:
    """Parts that each fit in one IN list."""
    listed = list(values)
    for start in range(0, len(listed), _MOST_PARAMETERS):
        yield listed[start : start + _MOST_PARAMETERS]
