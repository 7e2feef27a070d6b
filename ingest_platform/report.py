"""What a call to `Project` did."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

    from ingest_platform.ledger import Batch


@dataclass
class Report:
    batches: "list[Batch]" = field(default_factory=list)
    """The batches that the call worked on, as they stand after it."""
    unchanged: "list[Batch]" = field(default_factory=list)
    """Those that it was asked for and that needed nothing."""
    blocked: dict[str, str] = field(default_factory=dict)
    """Entities that cannot load now, and whose batches stay queued, with the reason."""
    scheduled: dict[str, str] = field(default_factory=dict)
    """Entities with batches that wait for a schedule, and until when."""
    misconfigured: bool = False
    """One of the reasons for `blocked` lies in the configuration."""
    waiting: dict[str, str] = field(default_factory=dict)
    """Paths in the landing area that cannot be taken yet, with the reason."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """Paths in the landing area that belong to no entity, with the reason."""
    dry_run: bool = False
    """Nothing was changed, and `batches` are as they would be."""
    rejects: "pa.Table | None" = None
    """The first 10,000 rejects of a dry run."""
    deferred: bool = False
    """A bounded `take_in` left files for a later call."""

    @property
    def ok(self) -> bool:
        return not self.blocked and not any(batch.status == "failed" for batch in self.batches)

    def problems(self) -> list[str]:
        failed = [
            f"{b.entity} batch {b.batch} {'would fail' if self.dry_run else 'failed'}: {b.error}"
            for b in self.batches
            if b.status == "failed"
        ]
        return failed + [f"{entity} is held up: {reason}" for entity, reason in self.blocked.items()]
