"""How a stage table follows its entity's columns without losing a value."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ingest_platform.config import DataType, Entity
from ingest_platform.errors import ConfigError
from ingest_platform.targets.statements import Statements, stage_table

_INTEGER_DIGITS = {"int": 10, "bigint": 19}


class Change(NamedTuple):
    description: str
    statement: str | None


def holds_every_value(new: DataType, old: DataType) -> bool:
    if new.name == "decimal" and old.name in ("decimal", *_INTEGER_DIGITS):
        digits = _INTEGER_DIGITS.get(old.name, old.precision - old.scale)
        return new.scale >= old.scale and new.precision - new.scale >= digits
    return new == old or (old.name, new.name) in {("int", "bigint"), ("int", "double"), ("date", "timestamp")}


def table_changes(
    entity: Entity,
    previous: Entity,
    existing: Mapping[str, DataType],
    sql: Statements,
    has_values: Callable[[str], bool],
) -> list[Change]:
    """Raises `ConfigError` for a change that could lose values."""
    table, changes = stage_table(entity), []
    present = {name.lower(): kind for name, kind in existing.items()}
    last = {name.lower(): column for name, column in previous.columns.items()}
    for name, column in entity.columns.items():
        place = f"sources/{entity.system}.yaml, entities.{entity.name}.columns.{name}"
        now_named, earlier = name, (column.renamed_from or name)
        if earlier.lower() != name.lower() and earlier.lower() in present:
            if name.lower() not in present:
                now_named = earlier
                changes.append(Change(f"rename {earlier} to {name}", sql.rename_column(table, earlier, name)))
            elif has_values(earlier):
                raise ConfigError(
                    f"{place}: the table has both {earlier} and {name}, so a rename would lose one. "
                    "Remove `renamed_from` to keep both, or choose a name that the table does not have."
                )
        old, new = present.get(now_named.lower()), column.stored_type
        was = last.pop(name.lower(), None) or last.pop(earlier.lower(), None)
        if old is None:
            changes.append(Change(f"add {name} {new}", sql.add_column(table, name, new)))
            continue
        protection_differs = column.protect != (was.protect if was else column.protect)
        if (protection_differs or not holds_every_value(new, old)) and has_values(now_named):
            held = f"{old} values, which {new} could change"
            if was and protection_differs:
                held = f"values loaded with `protect: {was.protect}`" if was.protect else "clear values"
            raise ConfigError(
                f"{place}: the table holds {held}. Declare it as it was, or give the column a new name with "
                f"`source: {now_named}`, which leaves the old values in the old column."
            )
        if old != new:
            changes.append(Change(f"change {name} from {old} to {new}", sql.retype_column(table, name, new)))
    return changes + [
        Change(f"keep {name}, which is no longer declared", None) for name in last if name in present
    ]
