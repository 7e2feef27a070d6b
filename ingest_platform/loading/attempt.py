"""One try at one operation."""

import time
from collections.abc import Generator
from functools import partial
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection

from ingest_platform.config import Entity
from ingest_platform.conform import ConformedFile
from ingest_platform.errors import BadData, IngestError, Unavailable
from ingest_platform.formats import Source
from ingest_platform.ledger import Ledger, Operation, batches, entries, operations
from ingest_platform.ledger.entries import PastEntry
from ingest_platform.ledger.records import now
from ingest_platform.loading.guards import check_rejects, check_snapshots
from ingest_platform.loading.plan import make_plan
from ingest_platform.loading.rejects import RejectLog
from ingest_platform.loading.stream import pump
from ingest_platform.progress import Meter
from ingest_platform.storage import Archive, Content
from ingest_platform.targets.table_changes import holds_every_value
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
            first_read_with = {entry.configuration for entry in plan.restored if entry.configuration}
            self._layouts = {d: self._fitted(operations.configuration(db, d)) for d in first_read_with}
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
        size = sum(entry.size for entry in (*plan.restored, *plan.own))
        pump(self._rows(), lambda rows: warehouse.append(entity, rows, size))
        check_rejects(entity, plan, self._rejects.examples)
        if not (self._operation.forced or entity.allow_shrink):
            check_snapshots(entity, plan)
        warehouse.add_receipt(entity, self._operation.number, self._operation.token)

    def _rows(self) -> Generator[pa.RecordBatch, None, None]:
        doomed = False
        for entry in self._plan.own:
            if not entry.has_rows:
                self._meter.advance(entry.size)
                continue
            source = self._source(entry, fresh=not self._operation.retries)
            file = ConformedFile(
                source,
                self._entity,
                on_rejects=partial(self._rejects.add, entry.batch),
                on_progress=self._meter.advance,
            )
            try:
                for rows in file:
                    # Reading goes on when writing is of no use, so that every fault is found at once.
                    doomed = doomed or (
                        bool(self._rejects.examples) and not self._entity.max_rejected_percent
                    )
                    if entry.state == "live" and not doomed:
                        yield _with_lineage(rows, entry)
            except (IngestError, OSError, MemoryError):
                raise
            except Exception as error:
                # Left queued, a file that trips the reader would hold up its entity for ever.
                raise BadData(
                    f"{entry.path} could not be read, through a fault in ingest-platform: "
                    f"{error!r}. Please report it."
                ) from error
            entry.rows_loaded, entry.rows_rejected = file.rows_loaded, file.rows_rejected
            entry.warnings += file.warnings
        for entry in self._plan.restored:
            if entry.has_rows and not doomed:
                yield from self._restored_rows(entry)

    def _restored_rows(self, entry: PastEntry) -> Generator[pa.RecordBatch, None, None]:
        layout = self._layouts[entry.configuration or ""]
        file = ConformedFile(
            self._source(entry, fresh=False), layout, on_rejects=_ignore, on_progress=_ignore
        )
        for rows in file:
            yield _with_lineage(rows, entry)
        if file.rows_loaded != entry.rows_loaded:
            raise BadData(
                f"{entry.path} of batch {entry.batch} must come back into the table, but gives "
                f"{file.rows_loaded:,} of its {entry.rows_loaded:,} rows. "
                "Declare its columns as they were, and retry."
            )

    def _fitted(self, first: Entity) -> Entity:
        """The configuration that a file first had, within the columns that the table has today."""
        today = {name.lower(): column for name, column in self._entity.columns.items()}
        columns = {}
        for name, column in first.columns.items():
            current = today.get(name.lower(), column)
            columns[name] = column if holds_every_value(current.type, column.type) else current
        return first.model_copy(update={"columns": columns})

    def _source(self, entry: PastEntry, fresh: bool) -> Source:
        digest = entry.digest or ""
        # A file that was archived a moment ago was hashed as it was written.
        self._archive.verify(Content(digest, entry.size), entry.path, thorough=not fresh)
        return Source(entry.path, partial(self._archive.open, digest), entry.size, entry.options)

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


def _with_lineage(rows: pa.RecordBatch, entry: PastEntry) -> pa.RecordBatch:
    first = pa.repeat(pa.scalar(0, pa.int8()), len(rows))
    name = pa.DictionaryArray.from_arrays(first, pa.array([entry.path]), safe=False)
    batch = pa.repeat(pa.scalar(entry.batch, pa.int64()), len(rows))
    return rows.append_column("stg_batch_id", batch).append_column("stg_file_name", name)


def _ignore(_: object) -> None:
    """A restored file's rejects and progress were reported when it first loaded."""
