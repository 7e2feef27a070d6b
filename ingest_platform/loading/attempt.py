"""One try at one operation."""

import time
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection

from ingest_platform.config import DataType, Entity
from ingest_platform.errors import BadData, Unavailable
from ingest_platform.ledger import Ledger, Operation, batches, entries, operations
from ingest_platform.ledger.entries import PastEntry
from ingest_platform.ledger.records import now
from ingest_platform.loading.guards import check_rejects, check_snapshots
from ingest_platform.loading.plan import make_plan
from ingest_platform.loading.reading import read_entry
from ingest_platform.loading.rejects import RejectLog
from ingest_platform.loading.restoring import Restoring
from ingest_platform.loading.stream import pump
from ingest_platform.progress import Meter
from ingest_platform.storage import Archive
from ingest_platform.targets.warehouse import Warehouse

_RECORDED = ("state", "rank", "snapshot", "has_rows", "rows_loaded", "rows_rejected", "warnings")


class Attempt:
    def __init__(
        self, ledger: Ledger, archive: Archive, entity: Entity, operation: Operation, meter: Meter
    ) -> None:
        self._ledger, self._archive, self._meter = ledger, archive, meter
        self._entity, self._operation = entity, operation
        self._rejects = RejectLog(archive)

    def run(self, warehouse: Warehouse, receipt: str | None) -> bool:
        """Commit the operation or fail it. `receipt` is the last one seen, or None for an empty table."""
        operation, self._started = self._operation, time.perf_counter()
        with self._ledger.writing() as db:
            started = {"state": "loading", "attempts": operation.attempts + 1, "error": None, "outcome": None}
            operations.change(
                db, operation, configuration=operations.keep_configuration(db, self._entity), **started
            )
            self._plan = plan = make_plan(db, operation, rebuild=receipt is None)
            batches.refresh(db, operation.entity, {entry.batch for entry in plan.own})
            self._restoring = Restoring(db, self._archive, self._entity, plan.restored)
        try:
            with warehouse.transaction():
                self._write(warehouse, receipt)
                # The ledger learns the outcome first. After a crash the receipt says whether it counts.
                outcome = self._outcome()
                with self._ledger.writing() as db:
                    operations.change(db, operation, outcome=outcome)
        except BadData as fault:
            self._fail(str(fault))
            return False
        finally:
            self._rejects.close()
        with self._ledger.writing() as db:
            record_commit(db, operation)
        return True

    def _write(self, warehouse: Warehouse, receipt: str | None) -> None:
        entity, plan = self._entity, self._plan
        if warehouse.last_receipt(entity) != receipt:
            raise Unavailable(f"Another writer committed to {entity.id} meanwhile. Run this again.")
        if plan.empties_table:
            warehouse.delete_all(entity)
        else:
            warehouse.delete_files(entity, ((entry.batch, entry.path) for entry in plan.leaving))
        pump(self._own_rows(), partial(self._append, warehouse, plan.own, True))
        check_rejects(entity, plan, self._rejects.examples.by_batch)
        if not (self._operation.forced or entity.allow_shrink):
            check_snapshots(entity, plan)
        if plan.restored:
            pump(
                self._restored_rows(warehouse.columns(entity)),
                partial(self._append, warehouse, plan.restored, False),
            )
        warehouse.add_receipt(entity, self._operation.number, self._operation.token)

    def _append(
        self, warehouse: Warehouse, found: list[PastEntry], own: bool, rows: pa.RecordBatchReader
    ) -> None:
        present = () if own else warehouse.columns(self._entity)
        warehouse.add_new_columns(self._entity, (name for name in rows.schema.names if name not in present))
        warehouse.append(self._entity, rows, sum(entry.size for entry in found))

    def _own_rows(self) -> Generator[pa.RecordBatch, None, None]:
        entity, fresh = self._entity, not self._operation.retries
        for entry in self._plan.own:
            if not entry.has_rows:
                self._meter.advance(entry.size)
                continue
            on_rejects, lineage = partial(self._rejects.add, entry.batch), _lineage(entry)
            for rows in read_entry(self._archive, entry, entity, on_rejects, self._meter.advance, fresh):
                # Reading goes on when writing is of no use, so that every fault is found at once.
                doomed = self._rejects.examples.by_batch and not entity.max_rejected_percent
                if entry.state == "live" and not doomed:
                    yield lineage(rows)

    def _restored_rows(self, table: dict[str, DataType]) -> Generator[pa.RecordBatch, None, None]:
        for entry in self._plan.restored:
            if entry.has_rows:
                yield from map(_lineage(entry), self._restoring.rows(entry, table))

    def _outcome(self) -> dict[str, Any]:
        plan = self._plan
        moved = {"replaced": plan.replaced, "superseded": plan.superseded, "live": plan.restored}
        return {
            "own": {
                e.id: {name: getattr(e, name) for name in _RECORDED} | {"ended_by": None} for e in plan.own
            },
            "moved": {state: [entry.id for entry in found] for state, found in moved.items()},
            "batches": sorted({entry.batch for found in (plan.own, *moved.values()) for entry in found}),
            "rejects": self._rejects.close(),
            "seconds": self._seconds(),
        }

    def _fail(self, error: str) -> None:
        ending = {"rejects": self._rejects.close(), "finished_at": now(), "seconds": self._seconds()}
        with self._ledger.writing() as db:
            entries.change_each(
                db, {e.id: {"state": "failed", "rows_rejected": e.rows_rejected} for e in self._plan.own}
            )
            operations.change(db, self._operation, state="failed", error=error, **ending)
            operations.refresh(db, self._operation)

    def _seconds(self) -> float:
        return round(time.perf_counter() - self._started, 3)


def record_commit(db: Connection, operation: Operation) -> None:
    """Apply the outcome of an operation whose receipt the target holds."""
    outcome = operation.outcome or {}
    entries.change_each(db, outcome["own"])
    for state, ids in outcome["moved"].items():
        entries.change(db, ids, state=state, ended_by=operation.id if state == "replaced" else None)
    ending = {"rejects": outcome["rejects"], "seconds": outcome["seconds"], "finished_at": now()}
    operations.change(db, operation, state="committed", outcome=None, error=None, **ending)
    batches.refresh(db, operation.entity, outcome["batches"])


def _lineage(entry: PastEntry) -> Callable[[pa.RecordBatch], pa.RecordBatch]:
    batch, name = pa.scalar(entry.batch, pa.int64()), pa.scalar(entry.path, pa.string())
    return lambda rows: rows.append_column("stg_batch_id", pa.repeat(batch, len(rows))).append_column(
        "stg_file_name", pa.repeat(name, len(rows))
    )
