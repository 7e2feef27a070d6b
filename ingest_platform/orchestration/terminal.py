"""What `ingest up` says while it runs."""

import sys
import time
from collections import defaultdict

from ingest_platform.ledger import Batch, Ledger, batches

_MOST_LINES = 10


def say(message: str) -> None:
    # File names and values come from senders, and could hold a terminal's control codes.
    lines = ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in message.split("\n")]
    print(time.strftime("%H:%M:%S"), "\n         ".join(lines), file=sys.stderr, flush=True)


class BatchNews:
    """Follows the ledger, so it tells of every load, whoever made it."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._blocked: dict[str, str] = {}
        with ledger.reading() as db:
            self._revision = batches.last_revision(db)

    def lines(self) -> list[str]:
        with self._ledger.reading() as db:
            changed = batches.changed_since(db, self._revision, limit=5000)
        self._revision = changed[-1].revision if changed else self._revision
        groups = defaultdict(list)
        for batch in changed:
            groups[batch.entity, batch.status].append(batch)
        return [line for group in groups.values() for line in self._tell(group)]

    def _tell(self, group: list[Batch]) -> list[str]:
        entity, status = group[0].entity, group[0].status
        if status in ("queued", "loading"):
            error = group[0].error
            if not error or self._blocked.get(entity) == error:
                return []
            self._blocked[entity] = error
            return [f"{entity} is still queued: {error}"]
        self._blocked.pop(entity, None)
        if status == "failed":
            rest = [f"{entity}: {len(group) - _MOST_LINES:,} more failed"] * (len(group) > _MOST_LINES)
            return [f"{entity} batch {b.batch} failed: {b.error}" for b in group[:_MOST_LINES]] + rest
        parts = [group] if len(group) > _MOST_LINES else [[batch] for batch in group]
        return [_summary(part) for part in parts]


def _summary(part: list[Batch]) -> str:
    first = part[0]
    line = (
        f"{first.entity} batch {first.batch}" if len(part) == 1 else f"{first.entity}: {len(part):,} batches"
    )
    if first.status != "loaded":
        return f"{line} {first.status}"
    rows, rejected = sum(batch.rows_loaded for batch in part), sum(batch.rows_rejected for batch in part)
    line += f" loaded: {rows:,} row{'s' * (rows != 1)}" + f", {rejected:,} rejected" * bool(rejected)
    return "\n".join([line, *[warning for batch in part for warning in batch.warnings][:_MOST_LINES]])
