"""How a stage table follows its entity's columns without losing a value."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ingest_platform.config import DataType, Entity
from ingest_platform.errors import ConfigError
from ingest_platform.targets.statements import Statements, stage_table

_INTEGER_DIGITS = {"int": 10, "bigint": 19}


class Change(NamedTuple):
    description: str
    statement: str


def holds_every_value(new: DataType, old: DataType) -> bool:
    if new.name == "decimal" and old.name in ("decimal", *_INTEGER_DIGITS):
        digits = _INTEGER_DIGITS.get(old.name, old.precision - old.scale)
        return new.scale >= old.scale and new.precision - new.scale >= digits
    return new == old or (old.name, new.name) in {("int", "bigint"), ("int", "double"), ("date", "timestamp")}


def table_changes(
    entity: Entity, existing: Mapping[str, DataType], sql: Statements, has_values: Callable[[str], bool]
) -> list[Change]:
    """A column that is no longer declared keeps its values, and is NULL in new rows."""
    table, changes = stage_table(entity), []
    present = {name.lower(): kind for name, kind in existing.items()}
    for name, column in entity.columns.items():
        old, new = present.get(name.lower()), column.type
        if old is None:
            changes.append(Change(f"add {name} {new}", sql.add_column(table, name, new)))
        elif old != new:
            if not holds_every_value(new, old) and has_values(name):
                raise ConfigError(
                    f"sources/{entity.system}.yaml, entities.{entity.name}.columns.{name}: the table holds "
                    f"{old} values, which {new} could change. Declare it as {old} again, or give the column "
                    f"a new name with `source: {name}`, which leaves the old values in the old column."
                )
            changes.append(Change(f"change {name} from {old} to {new}", sql.retype_column(table, name, new)))
    return changes
