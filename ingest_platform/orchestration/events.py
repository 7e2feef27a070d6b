"""A batch as Dagster's events, and what Dagster has been told so far."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import dagster as dg

from ingest_platform.config import Entity
from ingest_platform.ledger import Batch
from ingest_platform.orchestration.ledger_view import get_batches, with_status
from ingest_platform.orchestration.specs import CHECK, source_key, stage_key
from ingest_platform.orchestration.wording import MOST_LINES, first_lines, headline
from ingest_platform.project import Project

DONE = ("loaded", "superseded")
"""The statuses of a green partition. A superseded batch did nothing wrong; it only has no rows now."""
_PAGE = 500


class Shown(NamedTuple):
    """The last event of a stage partition."""

    operation: object
    status: object

    def tells(self, batch: Batch) -> bool:
        return self == (batch.operation, batch.status)


def source_materialization(entity: Entity, batch: Batch) -> dg.AssetMaterialization:
    metadata: dict[str, Any] = {"files": _listed(batch.files), "file_count": len(batch.files)}
    metadata["bytes"] = batch.size
    return dg.AssetMaterialization(source_key(entity), partition=str(batch.batch), metadata=metadata)


def stage_materialization(entity: Entity, batch: Batch, table_rows: int | None) -> dg.AssetMaterialization:
    metadata = _stage_metadata(batch)
    if table_rows is not None:
        metadata["dagster/row_count"] = table_rows
    return dg.AssetMaterialization(
        stage_key(entity), headline(batch), partition=str(batch.batch), metadata=metadata
    )


def stage_observation(entity: Entity, batch: Batch) -> dg.AssetObservation:
    """Leaves the partition's colour as it is, and puts the batch's state and error beside it."""
    return dg.AssetObservation(
        stage_key(entity), headline(batch), partition=str(batch.batch), metadata=_stage_metadata(batch)
    )


def failed_batches_check(project: Project, entity: Entity) -> dg.AssetCheckEvaluation:
    """It speaks for the whole entity, so a good batch does not hide an earlier failure."""
    failed = with_status(project, entity.id, ["failed"])
    reasons = [headline(batch) for batch in get_batches(project, entity.id, failed[-MOST_LINES:])]
    if len(failed) > len(reasons):
        reasons.append(f"`ingest batches {entity.id} --status failed` lists all {len(failed):,}.")
    return dg.AssetCheckEvaluation(
        asset_key=stage_key(entity),
        check_name=CHECK,
        passed=not failed,
        description="\n\n".join(reasons) or "No batch is failed.",
        metadata={"failed_batches": len(failed)},
    )


def as_result(check: dg.AssetCheckEvaluation) -> dg.AssetCheckResult:
    """The same verdict in the form that a run gives it."""
    return dg.AssetCheckResult(
        asset_key=check.asset_key,
        check_name=check.check_name,
        passed=check.passed,
        severity=check.severity,
        description=check.description,
        metadata=check.metadata,
    )


def last_shown(instance: dg.DagsterInstance, entity: Entity, ids: Collection[int]) -> dict[int, Shown]:
    """Asking Dagster, and keeping no list of our own, holds whoever reported and whatever crashed."""
    if not ids:
        return {}
    wanted = dg.AssetRecordsFilter(stage_key(entity), asset_partitions=[str(batch) for batch in ids])
    records = [*_all(instance.fetch_materializations, wanted), *_all(instance.fetch_observations, wanted)]
    shown = {}
    for record in sorted(records, key=lambda record: record.storage_id):
        if (event := record.asset_materialization or record.asset_observation) and event.partition:
            told = {name: value.value for name, value in event.metadata.items()}
            shown[int(event.partition)] = Shown(told.get("operation"), told.get("status"))
    return shown


def _all(
    fetch: Callable[..., dg.EventRecordsResult], wanted: dg.AssetRecordsFilter
) -> Iterator[dg.EventLogRecord]:
    page = fetch(wanted, _PAGE)
    yield from page.records
    while page.has_more:
        page = fetch(wanted, _PAGE, page.cursor)
        yield from page.records


def _stage_metadata(batch: Batch) -> dict[str, Any]:
    metadata = {
        "status": batch.status,
        "error": batch.error,
        "warnings": _listed(batch.warnings) or None,
        "dagster/partition_row_count": batch.rows_loaded if batch.live else 0,
        "rows_rejected": batch.rows_rejected,
        "files": _listed(batch.files) or None,
        "snapshot": batch.snapshot,
        "operation": batch.operation,
        "load_seconds": None if batch.seconds is None else float(batch.seconds),
    }
    return {name: value for name, value in metadata.items() if value is not None}


def _listed(lines: list[str]) -> str:
    return "\n".join(first_lines(lines))
