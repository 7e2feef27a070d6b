"""A file that changes after a manifest has listed it."""

from dataclasses import replace

from ingest_platform.intake.landing import Landing
from ingest_platform.intake.manifest_intake import take_manifest
from ingest_platform.ledger import Arrival, entries, operations
from ingest_platform.ledger.entries import PastEntry
from ingest_platform.storage import Content, Listed

# A shorter id could be in a name by chance.
_SHORTEST_TELLING_ID = 6


def follow_listed_file(landing: Landing, file: Listed, last: Arrival) -> bool:
    """Have its manifest taken again if the change is a correction. True if it is to be taken as a drop."""
    if _is_current(last, file) or landing.out_of_time():
        return False
    # Taking the manifest again for another file's sake may have taken this one too.
    known = landing.arrivals([file.path, last.manifest or ""])
    last, manifest = known[file.path], known[last.manifest or ""]
    if _is_current(last, file) or manifest.state == "waiting":
        return False
    entity = landing.config.find_by_id(last.entity)
    if entity is None:
        return True
    if not (content := landing.contents([file], known, {file.path: entity}, [file]).get(file.path)):
        return False

    arrival = landing.arrival(last.entity, file, content, manifest.path)
    same_name = entity.same_name
    can_be_dropped = landing.router.find(file.path) is not None
    if last.state == "taken" and last.digest == content.digest:
        if can_be_dropped and same_name == "append" and last.modified != file.modified:
            return True
        landing.save([arrival])
        return False

    with landing.ledger.reading() as db:
        listing = operations.last_from(db, manifest.path)
        listed = [e for e in entries.of_operation(db, listing.id) if e.path == file.path] if listing else []
    if not listed:
        landing.save([replace(last, manifest=None, tag=None)])
        return True
    examined = last.state == "unlisted" and last.tag == file.tag
    if same_name == "replace" or (not examined and _is_correction(landing, listed[0], content)):
        landing.save([arrival])
        take_manifest(landing, replace(manifest, since=arrival.since), changed=False)
    elif can_be_dropped:
        return True
    else:
        # It may be the file of a manifest that is on its way. As a correction it would then destroy rows.
        note = f"it has changed since {manifest.path} listed it. Send that manifest again, or a new one."
        landing.findings.waiting[file.path] = note
        if not examined:
            landing.save([replace(arrival, state="unlisted", note=note, untidy=False)])
    return False


def _is_current(arrival: Arrival, file: Listed) -> bool:
    return arrival.state == "taken" and arrival.tag == file.tag


def _is_correction(landing: Landing, listed: PastEntry, content: Content) -> bool:
    batch = str(listed.batch)
    return (
        listed.digest in (None, content.digest)
        or listed.state == "failed"
        or (len(batch) >= _SHORTEST_TELLING_ID and batch in listed.path)
        or landing.archive.has_grown(Content(listed.digest or "", listed.size), content)
    )
