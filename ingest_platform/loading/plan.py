"""What an operation changes, worked out from the ledger alone.

Every committed entry has a rank, and the newest snapshot's rank is the entity's floor. The table holds
exactly the entries at or above the floor that nothing has replaced. An operation adds entries and replaces
some; the rest of the plan is whatever makes that statement true again.
"""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from ingest_platform.ledger import Operation, batches, entries
from ingest_platform.ledger.entries import COMMITTED, PastEntry


@dataclass
class Plan:
    own: list[PastEntry]
    """The operation's entries, as they will be once it commits."""
    replaced: list[PastEntry] = field(default_factory=list)
    superseded: list[PastEntry] = field(default_factory=list)
    restored: list[PastEntry] = field(default_factory=list)
    empties_table: bool = False
    snapshots: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For each snapshot that it writes to, by rank: the rows that stay in it, and the previous one's rows."""

    @property
    def leaving(self) -> list[PastEntry]:
        return [e for e in (*self.replaced, *self.superseded) if e.state == "live" and e.has_rows]


def make_plan(db: Connection, operation: Operation, rebuild: bool) -> Plan:
    """With `rebuild` the table is empty, and everything live is read again."""
    entity, own = operation.entity, entries.of_operation(db, operation.id)
    near = {entry.batch for entry in own} | {e.takes_over for e in own if e.takes_over is not None}
    held = [entry for entry in entries.of_batches(db, entity, near) if entry.state in COMMITTED]
    positions = batches.positions(db, entity, {entry.batch for entry in own})

    replaced = _restated(db, operation, own, held)
    if operation.snapshot:
        replaced += _as_snapshot(db, operation, own, held, max(positions.values()))
    else:
        replaced += _as_increment(db, operation, own, held, {e.id for e in replaced}, positions)
    plan = Plan(own, replaced=list({entry.id: entry for entry in replaced}.values()))
    _move_floor(db, entity, plan, rebuild)
    _measure_snapshots(db, entity, plan)
    return plan


def _restated(
    db: Connection, operation: Operation, own: list[PastEntry], held: list[PastEntry]
) -> list[PastEntry]:
    """Dropped files that a manifest takes over, and the earlier version of a snapshot's manifest."""
    taken = {(entry.takes_over, entry.path) for entry in own}
    replaced = [entry for entry in held if (entry.batch, entry.path) in taken]
    if operation.origin == "manifest":
        for earlier in {e.operation_id for e in held if e.source == operation.source and e.snapshot}:
            replaced += [e for e in entries.of_operation(db, earlier) if e.state in COMMITTED and e.snapshot]
    return replaced


def _as_snapshot(
    db: Connection, operation: Operation, own: list[PastEntry], held: list[PastEntry], rank: int
) -> list[PastEntry]:
    for entry in own:
        entry.rank, entry.snapshot, entry.has_rows = rank, True, entry.digest is not None
    if operation.whole_batch:
        return [e for state in COMMITTED for e in entries.ranked(db, operation.entity, state, rank, rank + 1)]
    files = {(entry.batch, entry.path) for entry in own}
    return [entry for entry in held if entry.rank == rank and (entry.batch, entry.path) in files]


def _as_increment(
    db: Connection,
    operation: Operation,
    own: list[PastEntry],
    held: list[PastEntry],
    gone: set[int],
    positions: dict[int, int],
) -> list[PastEntry]:
    loaded = entries.last_at(db, operation.entity, [entry.path for entry in own], loaded=True)
    # A file that corrects or joins a batch of a snapshot becomes part of that snapshot.
    snapshot_ranks = {e.batch: e.rank for e in held if e.snapshot and e.id not in gone}
    kept = set()
    for entry in own:
        entry.snapshot = entry.batch in snapshot_ranks
        entry.rank = snapshot_ranks.get(entry.batch, positions[entry.batch])
        entry.has_rows = entry.digest is not None
        last = loaded.get(entry.path)
        if last and last.id not in gone and _is_loaded_as(entry, last):
            entry.has_rows = False
            kept.add(last.id)
            if last.batch != entry.batch:
                entry.warnings.append(f"{entry.path} was already loaded in batch {last.batch}.")

    files = {(entry.batch, entry.path) for entry in own}
    restates = operation.origin == "manifest"
    return [
        entry
        for entry in held
        if entry.batch in positions
        and entry.id not in kept
        and (
            (entry.batch, entry.path) in files
            or operation.whole_batch
            or (restates and entry.source == operation.source)
        )
    ]


def _is_loaded_as(entry: PastEntry, last: PastEntry) -> bool:
    read_alike = last.batch != entry.batch or last.options == entry.options
    return entry.digest == last.digest and read_alike and not entry.repeats


def _move_floor(db: Connection, entity: str, plan: Plan, rebuild: bool) -> None:
    gone = {entry.id for entry in plan.replaced}

    def remaining(found: list[PastEntry]) -> list[PastEntry]:
        return [entry for entry in found if entry.id not in gone]

    newest = entries.last_snapshot(db, entity, without=())
    before = _rank(newest)
    staying = remaining(newest) or (entries.last_snapshot(db, entity, without=gone) if newest else [])
    floor = _rank([*staying, *(entry for entry in plan.own if entry.snapshot)])

    for entry in plan.own:
        entry.state = "live" if floor is None or (entry.rank or 0) >= floor else "superseded"
        if entry.state == "superseded":
            entry.warnings.append(
                "Superseded on arrival by a newer snapshot. It is archived, and not in the table."
            )
    if floor is not None and (before is None or floor > before):
        plan.superseded = remaining(entries.ranked(db, entity, "live", None, floor))
        plan.empties_table = not remaining(entries.ranked(db, entity, "live", floor, None))
    elif floor != before:
        plan.restored = remaining(entries.ranked(db, entity, "superseded", floor, before))
    if rebuild:
        plan.restored += remaining(entries.ranked(db, entity, "live", floor, None))


def _measure_snapshots(db: Connection, entity: str, plan: Plan) -> None:
    gone = {entry.id for entry in plan.replaced}
    for rank in {entry.rank for entry in plan.own if entry.snapshot and entry.rank is not None}:
        same = [e for state in COMMITTED for e in entries.ranked(db, entity, state, rank, rank + 1)]
        previous = [e for e in same if e.snapshot] or entries.last_snapshot(db, entity, gone, below=rank)
        plan.snapshots[rank] = (
            sum(entry.rows_loaded for entry in same if entry.id not in gone),
            sum(entry.rows_loaded for entry in previous),
        )


def _rank(found: list[PastEntry]) -> int | None:
    return max((entry.rank for entry in found if entry.rank is not None), default=None)
