"""Files that came together, before they have their batches."""

from dataclasses import dataclass, field

from ingest_platform.config import Entity, FileOptions
from ingest_platform.errors import BadData
from ingest_platform.intake.frames import FRAME
from ingest_platform.intake.names import conventional_name, time_in_path
from ingest_platform.ledger import Entry, Operation
from ingest_platform.ledger.entries import PastEntry
from ingest_platform.ledger.records import Origin, Refusal
from ingest_platform.storage import Content, Listed


@dataclass
class Delivery:
    operation: Operation
    entries: list[Entry]
    insists: bool = False
    """A person or a manifest asks for these files, so they are not passed over for being known."""
    is_set: bool = False
    """Dropped files that make one new batch together."""
    resumes: bool = False
    """One of a series that may have been started before, so a superseded snapshot is not loaded again."""
    retries: list[PastEntry] = field(default_factory=list)
    """The entries of the failed operation that it repeats."""

    def refuse(self, error: str, refusal: Refusal = "input") -> None:
        if not self.operation.refusal:
            self.operation.refusal, self.operation.error = refusal, error


def entry_for(file: Listed, content: Content) -> Entry:
    options = FileOptions(format="frame" if file.tag == FRAME else None)
    return Entry(
        options=options, path=file.path, digest=content.digest, size=content.size, modified=file.modified
    )


def deliver_files(
    entity: Entity, origin: Origin, files: list[Entry], batch: int | None = None, full: bool = False
) -> Delivery:
    """Files that no manifest describes: their names and folders say all there is."""
    source = None if origin == "command" else files[0].path
    snapshot = full or entity.load == "snapshot"
    delivery = Delivery(Operation(entity=entity.id, origin=origin, source=source, snapshot=snapshot), files)
    for entry in files:
        entry.stated_batch, entry.stated_time = batch, None
        try:
            if name := conventional_name(entry.path):
                entry.stated_time = name.time
                options = name.options(entry.path)
                entry.options = options.for_files()
                entry.stated_batch = options.batch if batch is None else batch
                delivery.operation.snapshot |= bool(options.fullscanned)
            elif batch is None:
                entry.stated_time = time_in_path(entry.path, entity)
        except BadData as fault:
            delivery.refuse(str(fault))
    return delivery
