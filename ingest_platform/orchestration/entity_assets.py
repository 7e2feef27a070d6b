"""An entity's source and stage assets, and the one step that materializes any range of their batches."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from ingest_platform.config import Entity
from ingest_platform.errors import IngestError, Unavailable
from ingest_platform.ledger import Batch, batches, entries
from ingest_platform.orchestration import events, runs, specs
from ingest_platform.orchestration.ledger_view import UNFINISHED, get_batches, open_project, table_rows
from ingest_platform.orchestration.wording import headline
from ingest_platform.project import Project
from ingest_platform.storage import Content

_BATCH_ID = re.compile(r"0|[1-9][0-9]{0,18}")


def entity_assets(root: Path, entity: Entity, target: str) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=specs.step_name(entity),
        specs=specs.asset_specs(entity, target),
        check_specs=[specs.check_spec(entity)],
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def step(context: dg.AssetExecutionContext) -> Iterator[Any]:
        problems: list[str] = []
        try:
            with open_project(root) as project, runs.sign_of_life(project, context.run.run_id):
                yield from _Step(context, project, entity, problems).events()
        except IngestError as fault:
            problems.append(str(fault))
        # Failing last leaves the reported partitions green, and turns all others red.
        if problems:
            raise runs.failure(context, problems)

    return step


class _Step:
    def __init__(
        self, context: dg.AssetExecutionContext, project: Project, entity: Entity, problems: list[str]
    ) -> None:
        self._context, self._project, self._entity, self._problems = context, project, entity, problems
        self._by_person = runs.is_by_person(context.run)

    def events(self) -> Iterator[Any]:
        context, entity = self._context, self._entity
        selected = context.selected_asset_keys
        found = self._find() if selected else []
        if specs.stage_key(entity) in selected:
            before, found = found, self._load(found)
            if specs.source_key(entity) not in selected:
                # Once the stage partition is reported, the sensor takes both for shown.
                loaded = [new for old, new in zip(before, found, strict=True) if new.revision != old.revision]
                for event in self._source_events(loaded, alone=False):
                    context.instance.report_runless_asset_event(event)
        if specs.source_key(entity) in selected:
            yield from self._source_events(found, alone=len(selected) == 1)
        if specs.stage_key(entity) in selected:
            yield from self._stage_events(found)
        if context.selected_asset_check_keys:
            yield events.as_result(events.failed_batches_check(self._project, entity))

    def _find(self) -> list[Batch]:
        """Anyone can add a partition key in the UI, so a key may name no batch."""
        keys, name = self._context.partition_keys, self._entity.id
        ids = [int(key) for key in keys if _BATCH_ID.fullmatch(key) and int(key) < 2**63]
        found = get_batches(self._project, name, ids)
        for key in sorted(set(keys) - {str(batch.batch) for batch in found}):
            self._complain(f"{name} has no batch {key}. `ingest batches {name}` lists those it has.")
        return found

    def _load(self, found: list[Batch]) -> list[Batch]:
        project, name = self._project, self._entity.id
        failed = [batch.batch for batch in found if batch.status == "failed"]
        if failed and self._by_person:
            project.retry(name, failed)
        if any(batch.status in UNFINISHED for batch in found):
            project.load_queued(name, now=self._by_person)
        return get_batches(project, name, [batch.batch for batch in found])

    def _source_events(self, found: list[Batch], alone: bool) -> Iterator[dg.AssetMaterialization]:
        by_batch = defaultdict(list)
        with self._project.ledger.reading() as db:
            for entry in entries.of_batches(db, self._entity.id, [batch.batch for batch in found]):
                by_batch[entry.batch].append(entry)
        for batch in found:
            if batch.status == "failed" and not batch.attempts:
                # Refused on arrival, so the fault lies with the delivery and not with its rows.
                if alone:
                    self._complain(headline(batch))
                continue
            try:
                for entry in batches.shown_entries(by_batch[batch.batch])[1]:
                    if entry.digest:
                        # The sensor's runs are for files that were hashed a moment ago.
                        content = Content(entry.digest, entry.size)
                        self._project.archive.verify(content, entry.path, thorough=self._by_person)
            except Unavailable as fault:
                self._complain(f"{batch.entity} batch {batch.batch}: {fault}")
            else:
                yield events.source_materialization(self._entity, batch)

    def _stage_events(self, found: list[Batch]) -> Iterator[dg.AssetMaterialization | dg.AssetObservation]:
        any_done = any(batch.status in events.DONE for batch in found)
        rows = table_rows(self._project.root, self._entity) if any_done else None
        for batch in found:
            if batch.status in events.DONE:
                yield events.stage_materialization(self._entity, batch, rows)
            else:
                self._complain(headline(batch))
                yield events.stage_observation(self._entity, batch)

    def _complain(self, problem: str) -> None:
        self._problems.append(problem)
        self._context.log.error(problem)
