"""The stretches of superseded batches that an entity's history must be made from again."""

from typing import NamedTuple

from sqlalchemy import Connection

from ingest_platform.ledger import entries
from ingest_platform.ledger.entries import PastEntry
from ingest_platform.loading.plan import Plan
from ingest_platform.targets.keyed import BEFORE_ALL


class Era(NamedTuple):
    start: int
    snapshot: bool
    """False for the batches before the first snapshot."""
    entries: list[PastEntry]


def past_eras(db: Connection, entity: str, plan: Plan, everything: bool) -> tuple[int, list[Era]]:
    """The rank from which history changes, and the eras from there up to the last snapshot."""
    floor, lowest = plan.floor, BEFORE_ALL if everything else plan.lowest
    if floor is None:
        return BEFORE_ALL, []
    if lowest is None or lowest >= floor:
        return floor, []
    own = [entry for entry in plan.own if entry.state == "superseded"]
    earlier = [
        *entries.last_snapshot(db, entity, plan.gone, below=lowest + 1),
        *(e for e in own if e.snapshot),
    ]
    start = max((e.rank for e in earlier if e.rank is not None and e.rank <= lowest), default=BEFORE_ALL)
    stored = [e for e in entries.ranked(db, entity, "superseded", start, floor) if e.id not in plan.gone]
    found = [e for e in (*stored, *plan.superseded, *own) if (e.rank or 0) >= start]

    eras: list[Era] = []
    for entry in sorted(found, key=lambda entry: (entry.rank, not entry.snapshot)):
        if not eras or (entry.snapshot and entry.rank != eras[-1].start):
            eras.append(Era((entry.rank or 0) if entry.snapshot else BEFORE_ALL, entry.snapshot, []))
        eras[-1].entries.append(entry)
    return start, eras
