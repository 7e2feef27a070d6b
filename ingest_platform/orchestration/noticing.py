"""Notes in the cursor what has changed since the last tick, in the ledger and in the project's files."""

from collections.abc import Mapping

from ingest_platform.config import Entity
from ingest_platform.ledger import batches
from ingest_platform.orchestration import ledger_view
from ingest_platform.orchestration.cursor import Behind, Cursor
from ingest_platform.project import Project


def note_changes(project: Project, cursor: Cursor, with_work: list[str]) -> list[str]:
    """Returns the entities with a batch that has changed."""
    with project.ledger.reading() as db:
        if (last := batches.last_revision(db)) < cursor.revision:
            # The ledger was replaced by an older copy, or by a new one.
            cursor.revision, cursor.behind = 0, {}
        changed = batches.changed_entities(db, cursor.revision)
    for name in (*changed, *with_work):
        # Any other name is a sender's mistake, which the landing asset shows.
        if "." in name:
            cursor.behind.setdefault(name, Behind(revision=cursor.revision))
    cursor.revision = last
    return changed


def note_edits(project: Project, cursor: Cursor, entities: Mapping[str, Entity], edits: str) -> None:
    """All tables are compared with their YAML after an edit, and otherwise only those that differed."""
    names = [name for name in cursor.to_alter if name in entities]
    if cursor.edits != edits:
        cursor.edits, cursor.landing.asked_at, names = edits, 0, list(entities)
    cursor.to_alter = ledger_view.tables_behind(project, (entities[name] for name in names))
    for name in set(names).difference(cursor.to_alter):
        # Derived tables can be built anew with no change to any batch.
        if entities[name].derived:
            cursor.behind.setdefault(name, Behind(revision=cursor.revision))
