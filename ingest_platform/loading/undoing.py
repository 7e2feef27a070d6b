"""Asks for a revert or a replay. The loader does the rest, in the operation's turn."""

from collections.abc import Collection

from sqlalchemy import Connection

from ingest_platform.ledger import Entry, Operation, entries, operations
from ingest_platform.ledger.entries import COMMITTED
from ingest_platform.loading.guards import check_archived
from ingest_platform.loading.planning import make_plan
from ingest_platform.storage import Archive


def queue_undo(db: Connection, archive: Archive, operation: Operation, batches: Collection[int]) -> bool:
    """False if none of the batches has anything to revert or replay. Raises if a needed file is pruned."""
    found = entries.of_batches(db, operation.entity, batches)
    kind = operation.kind
    states = {"pending", *COMMITTED} | (
        {"reverted"} if kind == "replay" and not operation.whole_batch else set()
    )
    chosen = {entry.batch for entry in found if entry.state in states and entry.kind == "load"}
    if operation.whole_batch:
        # Superseded batches whose files were pruned are no longer needed by any table.
        chosen -= {
            e.batch for e in found if e.state == "superseded" and e.has_rows and not archive.has(e.digest)
        }
        chosen |= {entry.batch for entry in found if entry.state == "live"}
    if chosen:
        # A replay stands in for one that failed, but leaves a failed correction to be seen.
        mends = [
            e for e in found if e.state == "failed" and e.unmended and e.batch in chosen and e.kind != "load"
        ]
        operations.queue(db, operation, [Entry(batch=batch) for batch in sorted(chosen)], mends)
        check_archived(archive, make_plan(db, archive, operation, rebuild=False).to_read)
    return bool(chosen)
