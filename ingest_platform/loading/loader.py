"""Works through entities' queues, one operation at a time and in number order."""

import time
from collections.abc import Iterable
from contextlib import ExitStack

from ingest_platform.config import Entity, ProjectConfig
from ingest_platform.errors import ConfigError, IngestError, Unavailable
from ingest_platform.ledger import Ledger, Operation, operations, renames
from ingest_platform.loading.attempt import Attempt, record_commit
from ingest_platform.loading.layout_check import check_entity
from ingest_platform.progress import Meter, Progress
from ingest_platform.storage import Archive
from ingest_platform.targets import adapter_for
from ingest_platform.targets.warehouse import Warehouse

# Connecting costs more than a small load, so a burst shares a connection. It is given up this often,
# for long enough that a waiting query or load gets its turn.
_TURN_SECONDS = 5
_PAUSE_SECONDS = 0.06


class Loader:
    def __init__(self, config: ProjectConfig, ledger: Ledger, archive: Archive, progress: Progress) -> None:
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
                self._disconnect()
                lock.enter_context(self._ledger.lock(entity_id, what))
            try:
                self._load_queue(entity)
            except BaseException:
                self._put_back(entity_id)
                raise

    def _load_queue(self, entity: Entity) -> None:
        with self._ledger.reading() as db:
            queue, outdated = operations.unfinished(db, entity.id), operations.columns_changed(db, entity)
            meter = Meter(
                self._progress, f"Loading {entity.id}", operations.size_of(db, [o.id for o in queue])
            )
        if not (queue or outdated):
            return
        check_entity(entity)
        receipt = self._settle(entity, queue)
        for operation in queue:
            if operation.state != "committed" and Attempt(
                self._ledger, self._archive, entity, operation, meter
            ).run(self._connect(), receipt):
                receipt = operation.token
            self.finished.append(operation)

    def _settle(self, entity: Entity, queue: list[Operation]) -> str | None:
        """Agree with the target on what has committed, ready the table, and return the last receipt."""
        warehouse = self._connect()
        receipt = warehouse.last_receipt(entity)
        if queue and receipt == queue[0].token:
            with self._ledger.writing() as db:
                record_commit(db, queue[0])
        with self._ledger.reading() as db:
            last = operations.last_committed(db, entity.id)
            previous = operations.last_configuration(db, entity.id) or entity
        has_table = warehouse.has_table(entity)
        if has_table and receipt is not None and last and receipt == last.token:
            warehouse.follow_configuration(entity, previous)
            self._note_renames(entity, last)
            return receipt
        if has_table and warehouse.has_rows(entity):
            raise Unavailable(
                f"The table {entity.id} is not as the ledger left it: something else filled it, or one of "
                "the two was replaced by an older copy. Put back the ledger or warehouse that belongs with "
                "the other, or rename the table; the next load then builds it from the live batches."
            )
        if queue:
            warehouse.start_afresh(entity)
            self._note_renames(entity, last)
        return None

    def _note_renames(self, entity: Entity, last: Operation | None) -> None:
        if last and any(column.renamed_from for column in entity.columns.values()):
            with self._ledger.writing() as db:
                renames.note(db, entity, last.number)

    def _connect(self) -> Warehouse:
        if self._unreachable:
            raise self._unreachable
        if self._warehouse and time.monotonic() - self._connected_at > _TURN_SECONDS:
            self._disconnect()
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

    def _disconnect(self) -> None:
        self._warehouse = None
        self._connection.close()

    def _put_back(self, entity_id: str) -> None:
        """Its outcome stays with it, because the target may have committed it all the same."""
        self._disconnect()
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
