"""What an operation changes."""

from dataclasses import dataclass, field

from ingest_platform.ledger.entries import PastEntry
from ingest_platform.ledger.records import EntryState, Kind


@dataclass
class Plan:
    own: list[PastEntry]
    """The operation's entries and those that it replays, as they will be once it commits."""
    replaced: list[PastEntry] = field(default_factory=list)
    reverted: list[PastEntry] = field(default_factory=list)
    replayed: list[PastEntry] = field(default_factory=list)
    """As they are before the replay."""
    superseded: list[PastEntry] = field(default_factory=list)
    restored: list[PastEntry] = field(default_factory=list)
    floor: int | None = None
    moves_floor: bool = False
    empties_table: bool = False
    rebuilds: bool = False
    """The tables start empty, and everything live is read again."""
    is_first: bool = False
    only_appends: bool = False
    """Nothing leaves, and what comes is later than all that is there."""
    snapshots: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For each snapshot that it writes to, by rank: the rows that stay in it, and the previous one's rows."""

    @property
    def gone(self) -> set[int]:
        return {entry.id for entry in (*self.replaced, *self.reverted, *self.replayed)}

    @property
    def leaving(self) -> list[PastEntry]:
        found = (*self.replaced, *self.reverted, *self.replayed, *self.superseded)
        return [entry for entry in found if entry.state == "live" and entry.has_rows]

    @property
    def coming(self) -> list[PastEntry]:
        return [e for e in (*(own for own in self.own if own.state == "live"), *self.restored) if e.has_rows]

    @property
    def to_read(self) -> list[PastEntry]:
        return [entry for entry in (*self.own, *self.restored) if entry.has_rows]

    @property
    def moves(self) -> dict[EntryState, list[PastEntry]]:
        """Other operations' entries, by the state that they go to."""
        return {
            "replaced": self.replaced,
            "reverted": self.reverted,
            "superseded": self.superseded,
            "live": self.restored,
        }

    @property
    def lowest(self) -> int | None:
        """The lowest rank at which anything is added, changed or taken away."""
        return min(
            (e.rank for e in (*self.own, *self.replaced, *self.reverted) if e.rank is not None), default=None
        )

    @property
    def rows_in(self) -> int:
        return sum(entry.rows_loaded for entry in self.coming)

    @property
    def rows_out(self) -> int:
        return sum(entry.rows_loaded for entry in self.leaving)

    def changes(self, kind: Kind) -> dict[int, str]:
        """What happens to each batch whose rows change, for those who follow the tables."""
        left = {entry.batch for entry in self.leaving}
        changes = dict.fromkeys(left, "superseded") | {
            entry.batch: "changed" for entry in self.replaced if entry.batch in left
        }
        changes |= {entry.batch: "reverted" for entry in self.reverted}
        changes |= {entry.batch: "restored" for entry in self.restored if entry.has_rows}
        for entry in self.own:
            if entry.state == "live" and entry.has_rows:
                changes[entry.batch] = (
                    "replayed" if kind == "replay" else "changed" if entry.batch in left else "loaded"
                )
        return changes
