"""The index: what a consumer reads first, and an export writes last."""

import json
from typing import Any

from ingest_platform.exporting.folder import ExportFolder
from ingest_platform.exporting.outcome import ExportRun
from ingest_platform.exporting.record import Exported, File, Record

INDEX = "index.json"


def index_of(run: ExportRun, record: Record, project: str) -> dict[str, Any]:
    """The old files of an object that failed are named apart from the others, and with no checksum."""
    good = [(each, record.objects[each.object.lower()]) for each in run.objects if each.status != "failed"]
    failed = {each.object: record.objects.get(each.object.lower()) for each in run.objects}
    for outcome, _ in good:
        del failed[outcome.object]
    return {
        "export": run.export,
        "project": project,
        "exported_at": run.started.isoformat(timespec="milliseconds"),
        "complete": not failed,
        "files": [
            {"name": f.name, "object": each.object, "part": f.part}
            | {"rows": f.rows, "bytes": f.size, "sha256": f.sha256}
            for _, each in good
            for f in each.files
        ],
        "columns": {each.object: each.columns for _, each in good},
        "behind": {outcome.object: outcome.behind for outcome, _ in good if outcome.behind},
        "failed": [
            {"object": name, "stale_files": [file.name for file in old.files] if old else []}
            for name, old in failed.items()
        ],
    }


def read_index(folder: ExportFolder) -> dict[str, Any]:
    """Empty if there is none, or the file is something else."""
    try:
        found = json.loads(folder.read(INDEX)) if folder.is_file(INDEX) else {}
    except (FileNotFoundError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def record_from(index: dict[str, Any], project: str) -> Record:
    """When the project's data was removed, and with it the record, the index tells which files are ours."""
    if index.get("project") != project:
        return Record()
    record = Record(has_index=True)
    try:
        for each in index["files"]:
            exported = record.objects.setdefault(
                each["object"].lower(), Exported(each["object"], True, {}, None, [])
            )
            exported.files.append(
                File(each["name"], each["part"], each["rows"], each["bytes"], each["sha256"])
            )
        record.earlier = {name: [] for each in index["failed"] for name in each["stale_files"]}
    except (KeyError, TypeError, AttributeError):
        return Record()
    return record
