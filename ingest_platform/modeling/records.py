"""What is remembered of a model.

Its last `Build` commits in the warehouse with its rows, and is the truth. The ledger keeps `Notes`, with a
copy of it, so that asking what is behind needs no warehouse.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from ingest_platform.ledger import schema

_table = schema.models


@dataclass(frozen=True)
class Build:
    token: str
    """Random. Dependants tell by it that the rows have changed."""
    definition: str
    inputs: dict[str, str]
    """The token of each entity's last receipt and of each model's last build, as it read them."""
    built_at: int
    basis: str = ""
    """For an incremental model, a digest of all that must stay the same for its old rows to stay right."""
    generation: str = ""
    """The token of its last whole build."""
    entity: str = ""
    operation: int = 0
    receipt: str = ""
    """The entity whose batches it holds, and the number and token of the last operation that it consumed."""


@dataclass(frozen=True)
class Notes:
    build: Build | None = None
    checked: str = ""
    """The last definition that was found valid."""
    columns: dict[str, str] = field(default_factory=dict)
    behind_since: int | None = None
    succeeded_at: int | None = None
    rows: int | None = None
    batches: int | None = None
    seconds: float | None = None
    error: str | None = None
    failures: int = 0
    absent: str | None = None
    """An input that the last try did not find in the warehouse."""


def read_notes(db: Connection) -> dict[str, Notes]:
    return {model: _notes(stored) for model, stored in db.execute(select(_table.c.model, _table.c.notes))}


def notes_of(db: Connection, model: str) -> Notes:
    return _notes(db.scalar(select(_table.c.notes).where(_table.c.model == model)) or {})


def note(db: Connection, model: str, **values: Any) -> None:
    notes = replace(notes_of(db, model), **values)
    db.execute(delete(_table).where(_table.c.model == model))
    db.execute(insert(_table), {"model": model, "notes": asdict(notes)})


def _notes(stored: dict[str, Any]) -> Notes:
    build = stored.pop("build", None)
    return Notes(build and Build(**build), **stored)
