"""Which of an entity's queued operations may run now. With a schedule, what lands waits for its next tick."""

from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from ingest_platform.config import Entity
from ingest_platform.ledger import Operation, operations
from ingest_platform.ledger.records import now


class Turns(NamedTuple):
    due: list[Operation]
    waiting: list[Operation]


def turns(db: Connection, entity: Entity, ignore_schedule: bool = False) -> Turns:
    queue = operations.unfinished(db, entity.id)
    if ignore_schedule or entity.schedule is None:
        return Turns(queue, [])
    tick = entity.schedule.last_tick(_now()).timestamp() * 1000
    due = [
        o
        for o in queue
        if o.origin == "command" or o.retries or o.forced or o.attempts or o.queued_at <= tick
    ]
    waiting = [operation for operation in queue if operation not in due]
    # What a person asks of a batch comes after whatever had landed for it.
    asked, early = operations.batches_of(db, (operation.id for operation in due)), 0
    for place, operation in enumerate(waiting if due else (), start=1):
        if operation.number < due[-1].number and operations.batches_of(db, [operation.id]) & asked:
            early = place
    return Turns(sorted(due + waiting[:early], key=lambda operation: operation.number), waiting[early:])


def make_way(db: Connection, entity: Entity, due: list[Operation]) -> None:
    """Operations commit in number order, so those that wait go behind those that are due."""
    running = {operation.id for operation in due}
    others = [operation for operation in operations.unfinished(db, entity.id) if operation.id not in running]
    if due and others and others[0].number < due[-1].number:
        for operation in others:
            operations.send_to_back(db, operation)


def note_waiting(db: Connection, entity: Entity, waiting: list[Operation]) -> str:
    """Put the reason on their batches, and return it."""
    tick = entity.schedule.next_tick(_now()) if entity.schedule else _now()
    reason = f"It waits for the entity's schedule, until {tick:%Y-%m-%d %H:%M %Z}."
    for operation in waiting:
        if operation.error != reason:
            operations.change(db, operation, error=reason)
            operations.refresh(db, operation)
    return reason


def _now() -> datetime:
    return datetime.fromtimestamp(now() / 1000, UTC)
