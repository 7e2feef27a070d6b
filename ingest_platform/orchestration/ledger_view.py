"""The questions that a tick or a run puts to a project. None costs more as history grows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from sqlalchemy import select

from ingest_platform.config import Entity
from ingest_platform.errors import IngestError, Unavailable
from ingest_platform.ledger import Batch, Operation, batches, operations, schema
from ingest_platform.loading.turns import turns
from ingest_platform.project import Project
from ingest_platform.targets import adapter_for
from ingest_platform.targets.stage import table_of

UNFINISHED = ("queued", "loading")
_c = schema.batches.c
_BRIEF_WAIT = timedelta(seconds=1)


@contextmanager
def open_project(root: Path, patient: bool = True) -> Iterator[Project]:
    """A fresh project, so that edited YAML counts. Unless `patient`, it hardly waits for a lock."""
    project = Project(root)
    settings = project.config.settings
    if not patient and settings.lock_wait > _BRIEF_WAIT:
        project.config.settings = settings.model_copy(update={"lock_wait": _BRIEF_WAIT})
    ledger = project.ledger
    try:
        yield project
    finally:
        ledger.close()


def get_batches(project: Project, entity: str, ids: Iterable[int]) -> list[Batch]:
    with project.ledger.reading() as db:
        return batches.get(db, entity, ids)


def changed_entities(project: Project, revision: int) -> tuple[list[str], int]:
    """The entities with a batch that changed after this revision, and the last revision."""
    # DISTINCT would tempt SQLite to walk the index by entity, which holds all history.
    query = select(_c.entity).where(_c.revision > revision).order_by(_c.revision)
    with project.ledger.reading() as db:
        return list(dict.fromkeys(db.scalars(query))), batches.last_revision(db)


def changed_batches(project: Project, entity: str, revision: int, most: int) -> list[int]:
    """The batches that changed last, of those that changed after this revision."""
    query = select(_c.batch).where(_c.entity == entity, _c.revision > revision)
    with project.ledger.reading() as db:
        return list(db.scalars(query.order_by(_c.revision.desc()).limit(most)))


def with_status(project: Project, entity: str, statuses: Sequence[str]) -> list[int]:
    # Sorted here, because SQLite would serve ORDER BY by walking the entity's whole history.
    query = select(_c.batch).where(_c.status.in_(statuses), _c.entity == entity)
    with project.ledger.reading() as db:
        return sorted(db.scalars(query))


def due_work(project: Project, entity: Entity) -> tuple[list[Operation], set[int]]:
    """The entity's queue, less what waits for its schedule, and the batches in that."""
    with project.ledger.reading() as db:
        due = turns(db, entity).due
        return due, operations.batches_of(db, [operation.id for operation in due])


def is_locked(project: Project, name: str) -> bool:
    """Whether some process is at work on this entity's queue, or on `landing`."""
    try:
        with project.ledger.lock(name, name, patient=False):
            return False
    except Unavailable:
        return True


def table_rows(root: Path, entity: Entity) -> int | None:
    """None if there is no table yet, or the warehouse is busy: a figure is not worth waiting for."""
    try:
        with open_project(root, patient=False) as project:
            table = adapter_for(project.config).table_name(table_of(entity))
            rows: int = project.query(f"SELECT count(*) FROM {table}")[0][0].as_py()
            return rows
    except IngestError:
        return None
