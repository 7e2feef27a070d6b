"""The verbs of the command line, for Python.

Heavy modules are imported inside the methods, so that each command pays only for what it uses.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ingest_platform.config import ProjectConfig
from ingest_platform.errors import ConfigError, UsageError
from ingest_platform.progress import Progress, no_progress
from ingest_platform.report import Report
from ingest_platform.storage import Archive

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from ingest_platform.intake.landing import Landing
    from ingest_platform.ledger import Batch, Ledger, Operation

Batches = int | range | Iterable[int]


class Project:
    """A project's folder. A batch that fails raises nothing: look at the `Report` that comes back."""

    def __init__(self, root: str | Path = ".", progress: Progress = no_progress) -> None:
        self.config = ProjectConfig(Path(root))
        self.root, self._progress = self.config.root, progress
        self.archive = Archive(self.config.path(self.config.settings.archive))

    @classmethod
    def init(cls, root: str | Path, demo: bool = False) -> Self:
        """Create a project, with sample systems and files if `demo`."""
        from ingest_platform.scaffold import create_project

        create_project(Path(root), demo)
        return cls(root)

    @cached_property
    def ledger(self) -> "Ledger":
        from ingest_platform.ledger import Ledger

        return Ledger(self.config.path(self.config.settings.ledger), self.config.settings.lock_wait)

    def check(self, offline: bool = False) -> list[str]:
        """List the entities. Raises for a wrong configuration or, unless `offline`, a bad connection."""
        from ingest_platform.checking import check_connections, refresh_schemas

        refresh_schemas(self.root)
        entities = [entity.id for entity in self.config.entities()]
        if not offline:
            check_connections(self.config)
            self.ledger  # noqa: B018
        return entities

    def up(self, port: int = 3000) -> None:
        """Run the Dagster UI and its daemon until interrupted."""
        from ingest_platform.orchestration.up import up

        self.config.entities()
        up(self.root, port)

    def run(self) -> Report:
        """Take in whatever waits in the landing area, and load everything that is queued."""
        self.config.entities()
        with self._landing() as landing:
            self._scan(landing)
        return self._finish(None, landing.findings.operations, landing)

    def take_in(self, seconds: float = math.inf, size: float = math.inf) -> Report:
        """Archive and queue what has landed, within a time and a number of bytes. Loads nothing."""
        with self._landing(seconds, size) as landing:
            self._scan(landing)
        return self._finish([], landing.findings.operations, landing)

    def load_queued(self, *entities: str) -> Report:
        """Load what is queued for these entities, or for all."""
        return self._finish([self.config.entity(entity).id for entity in entities] or None, [])

    def load(
        self,
        entity: str,
        *files: str | Path | Iterable[str | Path],
        batch: int | None = None,
        full: bool = False,
        each: bool = False,
        replace: bool = False,
        force: bool = False,
    ) -> Report:
        """Load files as one batch, or a batch `each`, leaving them where they are.

        `full` makes a snapshot, and `force` accepts one that has shrunk. With `replace`, the files take
        the place of all that `batch` holds.
        """
        from ingest_platform.intake.given_files import fetch_given, list_given

        declared = self.config.entity(entity)
        if batch is not None and not 0 <= batch < 2**63:
            raise UsageError(f"A batch id is a whole number from 0 to {2**63 - 1}.")
        if each and batch is not None:
            raise UsageError("--batch names one batch, and --each makes many. Give one of them.")
        if replace and batch is None:
            raise UsageError("--replace needs --batch, the batch whose files to replace.")
        paths = [path for item in files for path in ([item] if isinstance(item, str | Path) else item)]
        given = list_given(self.config, paths)
        fetched = [] if each else fetch_given(self.archive, given, self._progress, meanwhile=self._warm_up)

        from ingest_platform.intake.command import Command, Request

        command = Command(self.ledger, self.archive, Request(declared, batch, full, replace, force))
        if each:
            command.queue_each(given, self._progress)
        else:
            command.queue([fetched])
        return self._finish([declared.id], command.operations, asked={declared.id: command.batches})

    def retry(self, entity: str | None = None, batches: Batches | None = None, force: bool = False) -> Report:
        """Try these failed batches again, or all. `force` accepts a snapshot that has shrunk."""
        from ingest_platform.intake.retrying import retry

        asked = self._choose(entity, batches, ["failed"])
        with self._landing() as landing:
            landing.forced = force
            for name, ids in asked.items():
                retry(landing, name, ids)
        queued = landing.findings.operations
        return self._finish(sorted({*asked, *(each.entity for each in queued)}), queued, landing, asked)

    def abort(self, entity: str, batches: Batches) -> Report:
        """Give up failed batches, so that they no longer show as failed. `retry` can still load them."""
        from ingest_platform.intake.retrying import abort

        asked = self._choose(entity, batches, [])
        for name, ids in asked.items():
            abort(self.ledger, name, ids)
        return Report(batches=self._describe(asked))

    def batches(
        self, entity: str | None = None, status: str | Sequence[str] = (), limit: int | None = None
    ) -> "list[Batch]":
        """Batches by entity and id. With `limit`, only those that changed last."""
        from ingest_platform.ledger import batches

        name = entity and self._known_name(entity)
        with self.ledger.reading() as db:
            return batches.latest(db, name, [status] if isinstance(status, str) else status, limit)

    def rejects(self, entity: str, batch: int) -> "pa.Table":
        """A batch's rejects: file, row, column, value and reason."""
        from ingest_platform.loading.rejects import read_rejects

        [name] = self._choose(entity, batch, [])
        return read_rejects(self.ledger, self.archive, name, batch)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> "pa.Table":
        """Run a read-only query on the target."""
        from ingest_platform.targets import adapter_for

        return adapter_for(self.config).query(sql, parameters)

    def query_frame(self, sql: str, parameters: Sequence[Any] = ()) -> "pd.DataFrame":
        """As `query`, in a pandas frame backed by Arrow, so that no integer becomes a float beside a NULL."""
        import pandas as pd

        return self.query(sql, parameters).to_pandas(types_mapper=pd.ArrowDtype)

    def sql(self, entity: str) -> str:
        """The statements that a load sends to the target."""
        from ingest_platform.targets import adapter_for
        from ingest_platform.targets.statements import Statements

        return Statements(adapter_for(self.config)).script(self.config.entity(entity))

    def _warm_up(self) -> None:
        """Runs while other threads copy and hash, which need no interpreter."""
        import ingest_platform.intake.command
        import ingest_platform.loading.loader  # noqa: F401
        from ingest_platform.targets import adapter_for

        adapter_for(self.config)
        self.ledger  # noqa: B018

    @contextmanager
    def _landing(self, seconds: float = math.inf, size: float = math.inf) -> Iterator["Landing"]:
        from ingest_platform.intake.landing import Budget, Landing

        with self.ledger.lock("landing", "The landing area", patient=seconds == math.inf):
            yield Landing(self.config, self.ledger, self.archive, self._progress, Budget(seconds, size))

    def _scan(self, landing: "Landing") -> None:
        from ingest_platform.intake.retrying import retry_answered
        from ingest_platform.intake.scan import Scan
        from ingest_platform.intake.tidy import tidy

        self.archive.sweep()
        Scan(landing).run()
        retry_answered(landing)
        if self._tidies:
            tidy(landing)

    @property
    def _tidies(self) -> bool:
        return bool(self.config.settings.notify) or self.config.settings.after_load != "keep"

    def _finish(
        self,
        entities: list[str] | None,
        queued: "list[Operation]",
        landing: "Landing | None" = None,
        asked: dict[str, set[int]] | None = None,
    ) -> Report:
        """Load these entities' queues, or all with None, and report."""
        from ingest_platform.ledger import operations

        report, done = Report(), list(queued)
        if landing:
            found = landing.findings
            report = Report(waiting=found.waiting, unmatched=found.unmatched, deferred=found.deferred)
        with self.ledger.reading() as db:
            work = [
                name for name in operations.entities_with_work(db) if entities is None or name in entities
            ]
        if work:
            from ingest_platform.loading.loader import Loader

            loader = Loader(self.config, self.ledger, self.archive, self._progress)
            loader.drain(work)
            done += loader.finished
            report.blocked = {name: str(fault) for name, fault in loader.blocked.items()}
            report.misconfigured = any(isinstance(fault, ConfigError) for fault in loader.blocked.values())
        if work and self._tidies:
            from ingest_platform.intake.tidy import tidy

            with self._landing() as again:
                tidy(again)
            report.waiting |= again.findings.waiting

        touched: dict[str, set[int]] = {}
        with self.ledger.reading() as db:
            for name in {operation.entity for operation in done}:
                touched[name] = operations.batches_of(db, {each.id for each in done if each.entity == name})
        report.batches = self._describe(touched)
        rest = self._describe({name: ids - touched.get(name, set()) for name, ids in (asked or {}).items()})
        report.batches += [batch for batch in rest if batch.status == "failed"]
        report.unchanged = [batch for batch in rest if batch.status != "failed"]
        return report

    def _describe(self, ids: dict[str, set[int]]) -> "list[Batch]":
        from ingest_platform.ledger import batches

        with self.ledger.reading() as db:
            return [batch for name in sorted(ids) for batch in batches.get(db, name, ids[name])]

    def _choose(self, entity: str | None, wanted: Batches | None, statuses: list[str]) -> dict[str, set[int]]:
        """These batches, which must exist, or without them all that have one of the statuses."""
        from ingest_platform.ledger import batches

        chosen = defaultdict(set)
        if wanted is None:
            for batch in self.batches(entity, statuses):
                chosen[batch.entity].add(batch.batch)
            return chosen
        if entity is None:
            raise UsageError("Name the entity of these batches.")
        name = self._known_name(entity)
        with self.ledger.reading() as db:
            if isinstance(wanted, range):
                last = min(wanted.stop, 2**63) - 1
                found = {b.batch for b in batches.between(db, name, wanted.start, last) if b.batch in wanted}
                absent = "" if found else f"from {wanted.start} to {last}"
            else:
                found = {wanted} if isinstance(wanted, int) else set(wanted)
                known = batches.positions(db, name, (each for each in found if abs(each) < 2**63))
                absent = ", ".join(map(str, sorted(found - known.keys())))
        if absent:
            raise UsageError(f"{name} has no batch {absent}. `ingest batches {name}` lists those it has.")
        return {name: found}

    def _known_name(self, entity: str) -> str:
        """The ledger also knows entities that are not declared, by a manifest that named one."""
        from ingest_platform.ledger import batches

        try:
            return self.config.entity(entity).id
        except UsageError:
            with self.ledger.reading() as db:
                if batches.latest(db, entity, (), 1):
                    return entity
            raise
