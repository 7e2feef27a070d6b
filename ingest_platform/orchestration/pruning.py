"""`ingest prune` in Dagster's storage."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from ingest_platform.config import Entity
from ingest_platform.ledger import Ledger, batches
from ingest_platform.orchestration.services import HOME

_OUT_OF_THE_TABLE = ("superseded", "reverted", "aborted")


def prune_partitions(
    root: Path, ledger: Ledger, entities: Iterable[Entity], before: int, dry_run: bool
) -> int:
    """Remove the keys of batches that had left the table by this time, and count them."""
    if not (root / HOME / "history").is_dir():
        return 0
    import dagster as dg

    from ingest_platform.orchestration import runs
    from ingest_platform.orchestration.keys import partitioned_keys
    from ingest_platform.orchestration.partitions import Partitions

    if not dry_run:
        # Noted first, so that a tick cannot add a key that has just gone.
        with ledger.writing() as db:
            batches.note_partitions_pruned(db, before)
    count, limit = 0, datetime.fromtimestamp(before / 1000, UTC)
    with dg.DagsterInstance.from_config(str(root / HOME)) as instance:
        unfinished = runs.unfinished(instance)
        for entity in entities:
            own = set(partitioned_keys(entity))
            live = [run for run in unfinished if own.intersection(run.asset_selection or own)]
            keys = Partitions(instance, entity.id, live)
            with ledger.reading() as db:
                gone = batches.with_status(db, entity.id, _OUT_OF_THE_TABLE)
                found = batches.get(db, entity.id, [batch for batch in gone if batch in keys])
            for batch in found:
                if not (batch.updated > limit or keys.in_live_run(batch.batch)):
                    count += 1
                    if not dry_run:
                        keys.remove(batch.batch)
    return count
