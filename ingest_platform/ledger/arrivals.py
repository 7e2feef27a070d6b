"""Arrivals: what was last seen at each path of the landing area."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from ingest_platform.ledger import schema
from ingest_platform.ledger.database import in_parts
from ingest_platform.ledger.records import Arrival

_table = schema.arrivals
_c = _table.c


def settled_versions(db: Connection, paths: Iterable[str]) -> dict[str, tuple[str | None, str | None]]:
    """The version tags of each taken file and its notification: all that a scan needs to pass it over."""
    query = select(_c.path, _c.tag, _c.notice, _c.state)
    return {
        path: (tag, notice)
        for part in in_parts(paths)
        for path, tag, notice, state in db.execute(query.where(_c.path.in_(part)))
        if state == "taken"
    }


def at(db: Connection, paths: Iterable[str]) -> dict[str, Arrival]:
    return {each.path: each for part in in_parts(paths) for each in _where(db, _c.path.in_(part))}


def waiting(db: Connection) -> list[Arrival]:
    return _where(db, _c.state == "waiting")


def untidy(db: Connection) -> list[Arrival]:
    return _where(db, _c.untidy == True)  # noqa: E712


def save(db: Connection, arrivals: Sequence[Arrival]) -> None:
    for part in in_parts(arrivals):
        db.execute(delete(_table).where(_c.path.in_([arrival.path for arrival in part])))
        db.execute(insert(_table), [vars(arrival) for arrival in part])


def _where(db: Connection, condition: ColumnElement[bool]) -> list[Arrival]:
    return [Arrival(**row._mapping) for row in db.execute(select(_table).where(condition))]
