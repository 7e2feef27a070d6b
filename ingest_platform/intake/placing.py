"""Gives each file of a delivery its batch: the rules for ids, and for a path that comes again."""

from datetime import date

from sqlalchemy import Connection

from ingest_platform.config import Entity
from ingest_platform.intake.delivery import Delivery
from ingest_platform.ledger import Entry, batches, entries
from ingest_platform.ledger.entries import PastEntry
from ingest_platform.ledger.records import now
from ingest_platform.storage import Archive, Content

_DAY = 86_400_000
_EPOCH = date(1970, 1, 1)


def has_grown(archive: Archive, old: Entry, new: Entry) -> bool:
    return bool(old.digest and new.digest) and archive.has_grown(
        Content(old.digest or "", old.size), Content(new.digest or "", new.size)
    )


class Placing:
    def __init__(self, db: Connection, archive: Archive, entity: Entity, delivery: Delivery) -> None:
        self._db, self._archive, self._entity, self._delivery = db, archive, entity, delivery
        self._origin, self._snapshot = delivery.operation.origin, delivery.operation.snapshot
        self.earlier = entries.last_at(db, entity.id, [entry.path for entry in delivery.entries])
        self._time = max((e.stated_time for e in delivery.entries if e.stated_time is not None), default=None)
        self._home: int | None = None
        self._created: set[int] = set()

    def is_known(self, entry: Entry) -> bool:
        """Whether this very content was the last thing to come at its path."""
        before = self.earlier.get(entry.path)
        return before is not None and before.digest == entry.digest and not self._is_new_upload(entry, before)

    def place(self) -> None:
        delivery = self._delivery
        self._home = self._batch_to_repeat()
        for entry in delivery.entries:
            self._check_time(entry)
        for entry in list(delivery.entries):
            before = self.earlier.get(entry.path)
            corrects = self._corrected_batch(entry, before) if before and entry.digest else None
            entry.batch = (
                self._own_batch(entry) if corrects is None or delivery.operation.refusal else corrects
            )
            if entry.takes_over == entry.batch:
                entry.takes_over = None
            if self._origin == "manifest" and entry.batch != (own := self._own_batch(entry)):
                # The sender will look for the batch that the manifest names.
                note = f"{entry.path} corrects its earlier version, in batch {entry.batch}."
                delivery.entries.append(Entry(batch=own, stated_batch=own, warnings=[note]))

    def _corrected_batch(self, entry: Entry, before: PastEntry) -> int | None:
        """The batch whose file this one corrects, or None if it belongs in a batch of its own."""
        entity, stated = self._entity, entry.stated_batch is not None
        announced = stated or self._origin == "manifest"
        if self._origin == "manifest" and before.rank is None:
            # The last try at taking over a drop did not commit.
            entry.takes_over = before.takes_over
        if before.state in ("failed", "aborted"):
            # A failed correction leaves the version before it in the table, and that is the one to compare.
            loaded = entries.last_at(self._db, entity.id, [entry.path], loaded=True).get(entry.path)
            before = loaded if loaded and loaded.batch == before.batch else before
        never_loaded = before.state in ("failed", "aborted", "reverted")
        same = entry.digest == before.digest
        grown = has_grown(self._archive, before, entry)
        replaces = entity.same_name == "replace"

        if self._origin == "manifest" and before.origin != "manifest":  # noqa: SIM102
            if same or grown or replaces or never_loaded or before.stated_time is not None:
                entry.takes_over = before.batch
                return None
        if self._snapshot and (self._origin in ("manifest", "command") or self._delivery.is_set):
            return None
        if self._shares_id_or_date(entry, before):
            return before.batch
        if same:
            entry.repeats = self._is_new_upload(entry, before)
            return None if announced or entry.repeats or self._delivery.is_set else before.batch
        if self._snapshot and before.state == "superseded":
            return None
        if never_loaded and announced:
            return None
        if grown or (replaces and not (stated and self._origin == "command")):
            return before.batch
        if entity.key or self._snapshot or entity.same_name or (stated and self._origin == "command"):
            return None
        if never_loaded:
            return before.batch
        self._delivery.refuse(
            f"{entry.path} came again with other rows, and its earlier version is batch {before.batch}. "
            f"Say which is meant on {entity.id}: `same_name: replace` corrects that batch, "
            "and `same_name: append` adds each upload.",
            "same_name",
        )
        return None

    def _shares_id_or_date(self, entry: Entry, before: PastEntry) -> bool:
        if entry.stated_batch is not None:
            return entry.stated_batch == before.batch
        return entry.stated_time is not None and entry.stated_time == before.stated_time

    def _is_new_upload(self, entry: Entry, before: PastEntry) -> bool:
        return (
            self._entity.same_name == "append"
            and entry.modified != before.modified
            and not self._shares_id_or_date(entry, before)
        )

    def _batch_to_repeat(self) -> int | None:
        """A retry keeps its id. So does a command typed again after it failed, or for the same date."""
        if repeated := self._delivery.retries:
            # A changed pattern may have given the name a date, and the id must follow that.
            was = max(
                (entry.stated_time for entry in repeated if entry.stated_time is not None), default=None
            )
            return repeated[0].batch if was == self._time else None
        for entry in self._delivery.entries if self._origin == "command" else ():
            before = self.earlier.get(entry.path)
            if before and self._snapshot:
                if entry.stated_time == self._time and self._shares_id_or_date(entry, before):
                    return before.batch
            elif before and before.state == "failed" and (self.is_known(entry) or not self._entity.same_name):
                return before.batch
        return None

    def _own_batch(self, entry: Entry) -> int:
        entity, time = self._entity, None
        if entry.stated_batch is not None:
            batch = entry.stated_batch
        elif self._origin == "manifest":
            batch = entry.stated_time or 0
        else:
            if self._home is None:
                self._home = batches.new_id(self._db, entity.id, self._time)
            batch, time = self._home, self._time
        if batch not in self._created:
            batches.create(self._db, entity.id, batch, time, entity.order == "arrival", entry.stated_time)
            self._created.add(batch)
        return batch

    def _check_validity(self, name: str, entry: Entry) -> None:
        entity, first, last = self._entity, self._entity.valid_from, self._entity.valid_to
        day = (now() if entry.stated_time is None else entry.stated_time) // _DAY + _EPOCH.toordinal()
        if (first and day < first.toordinal()) or (last and day > last.toordinal()):
            limit = f"valid_from: {first}" if first and day < first.toordinal() else f"valid_to: {last}"
            what = "it arrived" if entry.stated_time is None else "its date is"
            self._delivery.refuse(
                f"{name}: {what} outside the days on which {entity.id} is valid ({limit}). "
                "Send it to the entity that was valid then, or change that setting and retry."
            )

    def _check_time(self, entry: Entry) -> None:
        name = self._delivery.operation.source or entry.path
        self._check_validity(name, entry)
        if entry.stated_batch is not None:
            return
        if entry.stated_time is None and self._entity.dated:
            self._delivery.refuse(
                f"{name} has no date by the pattern of {self._entity.id}, {self._entity.pattern}, so it has "
                "no place among the dated batches. Rename it, or give its id with --batch."
            )
        elif (entry.stated_time or 0) > now() + _DAY:
            self._delivery.refuse(
                f"{name}: the time in its name is more than a day ahead, and would put it after every "
                "batch to come. Rename it; a time in a name is a date, or epoch milliseconds."
            )
