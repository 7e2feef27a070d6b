"""Works through entities' queues, one operation at a time and in number order."""

import time
from collections.abc import Iterable
from contextlib import ExitStack

from ingest_platform.config import Entity, ProjectConfig
from ingest_platform.errors import ConfigError, IngestError, Unavailable
from ingest_platform.ledger import Ledger, Operation, operations
from ingest_platform.loading.attempt import Attempt
from ingest_platform.loading.layout_check import check_entity
from ingest_platform.loading.settling import Settled, settle
from ingest_platform.loading.turns import make_way, turns
from ingest_platform.progress import Meter, Progress
from ingest_platform.storage import Archive
from ingest_platform.targets import adapter_for
from ingest_platform.targets.warehouse import Warehouse

# Connecting costs more than a small load, so a burst shares a connection. It is given up this often,
# for long enough that a waiting query or load gets its turn.
_TURN_SECONDS = 5
_PAUSE_SECONDS = 0.06


class Loader:
    def __init__(
        self, config: ProjectConfig, ledger: Ledger, archive: Archive, progress: Progress, now: bool = False
    ) -> None:
        """With `now`, nothing waits for a schedule."""
        self._now = now
        self._config, self._ledger, self._archive, self._progress = config, ledger, archive, progress
        self._adapter = adapter_for(config)
        self._connection = ExitStack()
        self._warehouse: Warehouse | None = None
        self._unreachable: Unavailable | None = None
        self.finished: list[Operation] = []
        self.blocked: dict[str, IngestError] = {}
        """Why an entity's operations are still queued."""

    def drain(self, entity_ids: Iterable[str]) -> None:
        with self._connection:
            for entity_id in entity_ids:
                try:
                    self._drain(entity_id)
                except IngestError as fault:
                    self._block(entity_id, fault)
                except (OSError, MemoryError) as fault:
                    self._block(
                        entity_id, Unavailable(f"The load was stopped: {str(fault) or 'out of memory'}.")
                    )

    def _drain(self, entity_id: str) -> None:
        entity = self._config.find(*entity_id.split(".", 1))
        if entity is None or entity.id != entity_id:
            raise ConfigError(f"{entity_id} has batches queued, but is not declared. Declare it again.")
        # The entity's lock is always taken before the target's, or two loaders could wait for each other.
        with ExitStack() as lock:
            what = f"The entity {entity_id}"
            try:
                lock.enter_context(self._ledger.lock(entity_id, what, patient=False))
            except Unavailable:
                self.disconnect()
                lock.enter_context(self._ledger.lock(entity_id, what))
            try:
                self._load_queue(entity)
            except BaseException:
                self._put_back(entity_id)
                raise

    def _load_queue(self, entity: Entity) -> None:
        with self._ledger.reading() as db:
            found, behind = turns(db, entity, self._now), operations.tables_are_behind(db, entity)
        queue = found.due
        if not (queue or behind):
            return
        check_entity(entity)
        follow = [] if queue else [Operation(entity=entity.id, kind="follow", origin="command")]
        settled = settle(self._ledger, self.connect(), entity, queue or follow)
        self.finished += [operation for operation in queue if operation.state == "committed"]
        queue = [operation for operation in queue if operation.state != "committed"]
        if settled.lossy:
            queue = self._replay_first(queue, settled.lossy)
        elif follow:
            with self._ledger.writing() as db:
                operations.queue(db, follow[0], [], [])
            queue = follow
        if found.waiting:
            with self._ledger.writing() as db:
                make_way(db, entity, queue)
        with self._ledger.reading() as db:
            meter = Meter(self._progress, f"Loading {entity.id}", operations.size_of(db, queue))
        for operation in queue:
            committed = Attempt(self._ledger, self._archive, entity, operation).run(self, settled, meter)
            self.finished.append(operation)
            if committed:
                settled = Settled(operation.token, entity)
            elif settled.lossy and operation is not queue[-1]:
                raise settled.lossy
            elif operation.kind == "follow":
                raise ConfigError(f"The tables of {entity.id} cannot follow the YAML. {operation.error}")

    def _replay_first(self, queue: list[Operation], lossy: ConfigError) -> list[Operation]:
        """The operations ahead of a replay of everything wait for the very table that it builds."""
        replay = next((each for each in queue if each.kind == "replay" and each.whole_batch), None)
        if replay is None:
            raise lossy
        others = [operation for operation in queue if operation is not replay]
        with self._ledger.writing() as db:
            for operation in others:
                operations.send_to_back(db, operation)
        return [replay, *others]

    def connect(self) -> Warehouse:
        if self._unreachable:
            raise self._unreachable
        if self._warehouse and time.monotonic() - self._connected_at > _TURN_SECONDS:
            self.disconnect()
            time.sleep(_PAUSE_SECONDS)
        if self._warehouse is None:
            try:
                connection = self._connection.enter_context(self._adapter.connect())
            except Unavailable as fault:
                self._unreachable = fault
                raise
            self._warehouse = Warehouse(self._adapter, connection)
            self._warehouse.prepare()
            self._connected_at: float = time.monotonic()
        return self._warehouse

    def disconnect(self) -> None:
        self._warehouse = None
        self._connection.close()

    def _put_back(self, entity_id: str) -> None:
        """Its outcome stays with it, because the target may have committed it all the same."""
        self.disconnect()
        with self._ledger.writing() as db:
            for operation in operations.unfinished(db, entity_id):
                if operation.state == "loading":
                    operations.change(db, operation, state="queued")
                    operations.refresh(db, operation)

    def _block(self, entity_id: str, fault: IngestError) -> None:
        self.blocked[entity_id] = fault
        with self._ledger.writing() as db:
            for operation in operations.unfinished(db, entity_id):
                if operation.state == "queued" and operation.error != str(fault):
                    operations.change(db, operation, error=str(fault))
                    operations.refresh(db, operation)
