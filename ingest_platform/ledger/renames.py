"""Renamed columns, which a file must follow when it is read again with an older configuration."""

from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from ingest_platform.config import Entity
from ingest_platform.ledger import schema

_table = schema.renames


class Rename(NamedTuple):
    old: str
    new: str
    after: int
    """The number of the last operation that used the old name."""


def of_entity(db: Connection, entity: str) -> list[Rename]:
    c = _table.c
    return [
        Rename(*row)
        for row in db.execute(select(c.old, c.new, c.after).where(c.entity == entity).order_by(c.id))
    ]


def note(db: Connection, entity: Entity, after: int) -> None:
    """Record the entity's `renamed_from`s that are new."""
    known = of_entity(db, entity.id)
    for name, column in entity.columns.items():
        if old := column.renamed_from:
            about_it = [(each.old, each.new) for each in known if old in (each.old, each.new)]
            if about_it[-1:] != [(old, name)]:
                db.execute(insert(_table), {"entity": entity.id, "old": old, "new": name, "after": after})
