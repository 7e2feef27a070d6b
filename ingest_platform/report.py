"""What a call to `Project` did."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ingest_platform.ledger import Batch


@dataclass
class Report:
    batches: "list[Batch]" = field(default_factory=list)
    """The batches that the call worked on, as they stand after it."""
    unchanged: "list[Batch]" = field(default_factory=list)
    """Those that it was asked for and that needed nothing."""
    blocked: dict[str, str] = field(default_factory=dict)
    """Entities whose batches are still queued, with the reason."""
    misconfigured: bool = False
    """One of those reasons lies in the configuration."""
    waiting: dict[str, str] = field(default_factory=dict)
    """Paths in the landing area that cannot be taken yet, with the reason."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """Paths in the landing area that belong to no entity, with the reason."""
    deferred: bool = False
    """A bounded `take_in` left files for a later call."""

    @property
    def ok(self) -> bool:
        return not self.blocked and not any(batch.status == "failed" for batch in self.batches)

    def problems(self) -> list[str]:
        failed = [
            f"{b.entity} batch {b.batch} failed: {b.error}" for b in self.batches if b.status == "failed"
        ]
        return failed + [f"{entity} is still queued: {reason}" for entity, reason in self.blocked.items()]
