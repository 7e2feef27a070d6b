"""What Dagster has been told so far. Asking it holds whoever reported and whatever crashed."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import dagster as dg

from ingest_platform.config import Entity
from ingest_platform.ledger import Batch
from ingest_platform.orchestration.keys import stage_key

VERSION = "version"
"""The metadata that tells which state of an unpartitioned asset an event is about."""
_PAGE = 500


class Shown(NamedTuple):
    """The last event of a stage partition."""

    operation: object
    status: object

    def tells(self, batch: Batch) -> bool:
        return self == (batch.operation, batch.status)


def last_shown(instance: dg.DagsterInstance, entity: Entity, ids: Collection[int]) -> dict[int, Shown]:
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


def shows(instance: dg.DagsterInstance, key: dg.AssetKey, version: str) -> bool:
    for fetch in (instance.fetch_materializations, instance.fetch_observations):
        for record in fetch(key, 1).records:
            event = record.asset_materialization or record.asset_observation
            if event and VERSION in event.metadata and event.metadata[VERSION].value == version:
                return True
    return False


def _all(
    fetch: Callable[..., dg.EventRecordsResult], wanted: dg.AssetRecordsFilter
) -> Iterator[dg.EventLogRecord]:
    page = fetch(wanted, _PAGE)
    yield from page.records
    while page.has_more:
        page = fetch(wanted, _PAGE, page.cursor)
        yield from page.records
