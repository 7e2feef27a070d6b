"""What `ingest up` says while it runs."""

import sys
import time
from collections import defaultdict

from ingest_platform.ledger import Batch, Ledger, batches
from ingest_platform.orchestration.wording import MOST_LINES, first_lines, headline, row_counts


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
        warnings = first_lines([warning for batch in group for warning in batch.warnings])
        if status == "failed" or len(group) <= MOST_LINES:
            return first_lines([headline(batch) for batch in group]) + warnings
        counts = f": {row_counts(group)}" * (status == "loaded")
        return [f"{entity}: {len(group):,} batches {status}{counts}", *warnings]
