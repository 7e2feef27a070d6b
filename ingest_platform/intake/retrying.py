"""Queues failed operations again, or gives them up."""

from collections.abc import Collection
from dataclasses import replace

from ingest_platform.config import Entity
from ingest_platform.intake.delivery import Delivery, deliver_files
from ingest_platform.intake.drop_sets import check_count
from ingest_platform.intake.given_files import fetch_given, list_given, locate
from ingest_platform.intake.landing import Landing
from ingest_platform.intake.manifest_intake import take_manifest
from ingest_platform.intake.scan import Scan
from ingest_platform.intake.submit import submit
from ingest_platform.ledger import Entry, Ledger, Operation, batches, entries, operations
from ingest_platform.ledger.entries import PastEntry
from ingest_platform.progress import no_progress


def retry(landing: Landing, entity: str, batch_ids: Collection[int]) -> None:
    """A file that was corrected where it lies is taken from there; any other comes from the archive."""
    with landing.ledger.reading() as db:
        failed = [e for e in entries.of_batches(db, entity, batch_ids) if e.state in ("failed", "aborted")]
        failures = [operations.get(db, i) for i in sorted({e.operation_id for e in failed if not e.ended_by})]
        paths = {e.path for failure in failures for e in entries.of_operation(db, failure.id)}
    if sources := {failure.source for failure in failures if failure.source}:
        Scan(landing).run(only=sources | paths)
    for failure in failures:
        _repeat(landing, failure)


def retry_answered(landing: Landing) -> None:
    """A file that was refused for want of `same_name` needs nothing more once that is set."""
    with landing.ledger.reading() as db:
        failures = operations.open_failures(db, refusal="same_name")
    for failure in failures:
        if (entity := landing.config.find(*failure.entity.split(".", 1))) and entity.same_name:
            _repeat(landing, failure)


def abort(ledger: Ledger, entity: str, batch_ids: Collection[int]) -> None:
    with ledger.writing() as db:
        failed = [e for e in entries.of_batches(db, entity, batch_ids) if e.state == "failed" and e.unmended]
        entries.change(db, (entry.id for entry in failed), state="aborted")
        batches.refresh(db, entity, {entry.batch for entry in failed})


def _repeat(landing: Landing, failure: Operation) -> None:
    with landing.ledger.reading() as db:
        its_entries = entries.of_operation(db, failure.id)
        latest = operations.last_from(db, failure.source or "")
    still_open = [entry for entry in its_entries if not entry.ended_by]
    entity = landing.config.find(*failure.entity.split(".", 1)) if "." in failure.entity else None
    if not still_open:
        return
    if failure.origin == "manifest" and failure.refusal in ("input", "entity"):
        if latest and latest.id == failure.id:
            take_manifest(
                landing, landing.arrivals([failure.source or ""])[failure.source or ""], changed=True
            )
        return
    if entity is None:
        return
    if failure.kind != "load":
        again = Operation(entity=entity.id, kind=failure.kind, origin="command", retries=failure.id)
        again.whole_batch, again.reason = failure.whole_batch, failure.reason
        with landing.ledger.writing() as db:
            operations.queue(db, again, [Entry(batch=entry.batch) for entry in its_entries], still_open)
        landing.findings.operations.append(again)
        return

    # Part of a snapshot would pass for the whole table.
    repeated = its_entries if failure.snapshot else still_open
    delivery = _delivery(landing, entity, failure, repeated)
    operation = delivery.operation
    operation.retries, operation.forced = failure.id, landing.forced or failure.forced
    operation.snapshot |= failure.snapshot
    operation.whole_batch, delivery.retries, delivery.insists = failure.whole_batch, repeated, True
    with landing.ledger.writing() as db:
        if failure.refusal:
            submit(db, landing.archive, entity, delivery)
        else:
            operations.queue(db, operation, delivery.entries, still_open)
    landing.findings.operations.append(operation)


def _delivery(landing: Landing, entity: Entity, failure: Operation, repeated: list[PastEntry]) -> Delivery:
    asked = ("batch", "path", "digest", "size", "modified", "options", "stated_batch", "stated_time")
    copies = [
        Entry(**{name: getattr(entry, name) for name in (*asked, "takes_over", "repeats")})
        for entry in repeated
    ]
    if failure.origin == "command" and failure.refusal != "same_name":
        copies = [_as_it_lies(landing, entity, entry) for entry in copies]
    if failure.refusal and failure.origin != "manifest":
        # What a name says may have changed with the entity's pattern.
        delivery = deliver_files(entity, failure.origin, copies, batch=repeated[0].stated_batch)
        if failure.origin == "drop" and not landing.forced:
            check_count(entity, delivery)
        return delivery
    return Delivery(Operation(entity=entity.id, origin=failure.origin, source=failure.source), copies)


def _as_it_lies(landing: Landing, entity: Entity, entry: Entry) -> Entry:
    path = locate(landing.config, entry.path)
    if not path.is_file():
        return entry
    [now] = fetch_given(landing.archive, entity, list_given(landing.config, [path]), no_progress)
    return replace(entry, digest=now[1].digest, size=now[1].size, modified=now[0].modified)
