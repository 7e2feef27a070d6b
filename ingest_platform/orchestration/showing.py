"""Brings Dagster's view of one entity up to the ledger's: keys, runless events and requests for runs."""

import time
from collections.abc import Collection, Sequence
from functools import cached_property

import dagster as dg

from ingest_platform.config import Entity
from ingest_platform.ledger import Batch
from ingest_platform.orchestration import events, ledger_view, partitions, runs, specs
from ingest_platform.orchestration.cursor import Behind
from ingest_platform.orchestration.ledger_view import UNFINISHED
from ingest_platform.project import Project

_WITHDRAWN = ("aborted", "reverted")


class Showing:
    def __init__(
        self,
        instance: dg.DagsterInstance,
        project: Project,
        entity: Entity,
        behind: Behind,
        live: Sequence[dg.DagsterRun],
    ) -> None:
        self._instance, self._project, self._entity = instance, project, entity
        self._behind, self._live = behind, live
        self._keys = partitions.Partitions(instance, entity.id, live)
        self._check_is_stale = False
        self.up_to_date = False
        self.note: str | None = None

    def advance(self, own: Collection[int], deadline: float, most_runs: int) -> list[dg.RunRequest]:
        """`own` are the batches that this tick took in or loaded. A run reports those."""
        project, name, most = self._project, self._entity.id, partitions.MOST_KEYS
        failed = ledger_view.with_status(project, name, ["failed"])[-most:]
        queued = ledger_view.with_status(project, name, UNFINISHED)[-most:]
        recent = ledger_view.changed_batches(project, name, self._behind.revision, most)
        found = ledger_view.get_batches(project, name, {*failed, *queued, *recent, *own})
        found = [b for b in found if b.revision > self._behind.revision or b.status in UNFINISHED]
        # A snapshot touches all earlier batches, and must not bring back the keys that were pruned.
        old = {b.batch for b in found if b.status == "superseded" and b.batch not in own}
        self._keys.add({b.batch for b in found if b.status not in _WITHDRAWN} - old, if_room=old)

        unfinished = [batch for batch in found if batch.status in UNFINISHED]
        ended = [batch for batch in found if batch.status not in UNFINISHED and batch.batch in self._keys]
        free = [batch for batch in ended if not self._keys.in_live_run(batch.batch)]
        fresh = [batch for batch in free if batch.batch in own and batch.status not in _WITHDRAWN]
        taken = {batch.batch for batch in fresh}
        unshown = self._show([batch for batch in free if batch.batch not in taken], deadline)

        # Only a failed run can turn a partition red, so a failure elsewhere gets a run that just tells it.
        to_tell = [batch for batch in unshown if batch.status == "failed"]
        to_load = []
        if unfinished and not (self._live or ledger_view.is_locked(project, name)):
            _, due = ledger_view.due_work(project, self._entity)
            to_load = [batch for batch in unfinished if batch.batch in due]
        requests = self._request(fresh, to_load, to_tell, most_runs)
        if self._check_is_stale and all(request.asset_check_keys == [] for request in requests):
            self._instance.report_runless_asset_event(events.failed_batches_check(project, self._entity))

        open_ = [*fresh, *unshown, *(batch for batch in ended if self._keys.in_live_run(batch.batch))]
        newest = max((batch.revision for batch in found), default=self._behind.revision)
        self._behind.revision = min((batch.revision - 1 for batch in open_), default=newest)
        self.up_to_date = not (open_ or unfinished)
        self._keys.prune(spared=[*failed, *(batch.batch for batch in (*open_, *unfinished))])
        return requests

    def _show(self, changed: list[Batch], deadline: float) -> list[Batch]:
        """Report what needs no run, and return what is still not shown."""
        shown = events.last_shown(self._instance, self._entity, [batch.batch for batch in changed])
        unshown = []
        for batch in sorted(changed, key=lambda batch: batch.revision):
            last = shown.get(batch.batch)
            if last and last.tells(batch) and batch.status not in _WITHDRAWN:
                continue
            if batch.status == "failed" or time.monotonic() > deadline:
                unshown.append(batch)
            elif batch.status in _WITHDRAWN:
                self._keys.remove(batch.batch)
                self._check_is_stale = True
            else:
                self._report(batch, was_green=last is not None and last.status in events.DONE)
        return unshown

    def _report(self, batch: Batch, was_green: bool) -> None:
        report, entity = self._instance.report_runless_asset_event, self._entity
        if was_green and batch.status == "superseded":
            report(events.stage_observation(entity, batch))
        else:
            report(events.source_materialization(entity, batch))
            report(events.stage_materialization(entity, batch, self._table_rows))
            self._check_is_stale = True

    @cached_property
    def _table_rows(self) -> int | None:
        return ledger_view.table_rows(self._project.root, self._entity)

    def _request(
        self, fresh: list[Batch], to_load: list[Batch], to_tell: list[Batch], most: int
    ) -> list[dg.RunRequest]:
        wanted = {batch.batch: batch for batch in (*fresh, *to_load, *to_tell)}
        if not wanted or most <= 0:
            return []
        work = min(batch.operation for batch in wanted.values())
        if not fresh and (pause := self._behind.pause_left(work)):
            reason = next((batch.error for batch in to_load if batch.error), "its last run did not finish.")
            self.note = f"{self._entity.id} gets another run in {pause:.0f} s: {reason}"
            return []
        attempt, entity = self._behind.count(work), self._entity
        only_told = {batch.batch for batch in to_tell}
        self._check_is_stale |= bool(only_told)
        return [
            dg.RunRequest(
                # A key is spent even when its run fails.
                run_key=f"{entity.id} {ids[0]}..{ids[-1]} operation {work} attempt {attempt}",
                asset_selection=[specs.source_key(entity), specs.stage_key(entity)],
                asset_check_keys=[] if only_told.issuperset(ids) else None,
                tags={runs.RANGE_START: str(ids[0]), runs.RANGE_END: str(ids[-1])}
                | {runs.ENTITY_TAG: entity.id},
            )
            for ids in self._keys.stretches(wanted)[:most]
        ]
