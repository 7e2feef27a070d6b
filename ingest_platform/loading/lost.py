"""Finds entities whose tables have gone from the target."""

from collections.abc import Iterable
from contextlib import suppress

from ingest_platform.config import Entity, ProjectConfig
from ingest_platform.errors import Unavailable
from ingest_platform.ledger import Ledger, operations
from ingest_platform.targets import adapter_for


def find_lost(config: ProjectConfig, ledger: Ledger, entities: Iterable[Entity]) -> set[str]:
    with ledger.reading() as db:
        loaded = [entity for entity in entities if operations.last_committed(db, entity.id)]
    if not loaded:
        return set()
    # A target that is busy can be looked at next time.
    with suppress(Unavailable), adapter_for(config).connect(read_only=True) as connection:
        present = connection.relations()
        return {
            e.id for e in loaded if any(f"{e.system}.{table}".lower() not in present for table in e.tables)
        }
    return set()
