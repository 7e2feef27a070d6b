"""What `ingest check` tries beyond the configuration itself."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from ingest_platform.config import Entity
from ingest_platform.config.schema import json_schemas
from ingest_platform.errors import Unavailable
from ingest_platform.runner import Runner
from ingest_platform.targets import adapter_for

SCHEMA_FOLDER = ".schemas"


def check_connections(runner: Runner, entities: list[Entity]) -> None:
    config, settings, faults = runner.config, runner.config.settings, []
    tidied = settings.after_load != "keep"
    for key, location, written in (("landing", settings.landing, tidied), ("notify", settings.notify, True)):
        if location and not config.path(location).is_dir():
            faults.append(f"{key}: the folder {config.path(location)} does not exist. Create it.")
        elif location and not os.access(config.path(location), os.R_OK | os.X_OK | (os.W_OK * written)):
            faults.append(
                f"{key}: no permission to {'change' if written else 'read'} {config.path(location)}."
            )
    exported = {f"exports.{name}.to": export.to for name, export in settings.exports.items()}
    for key, location in ({"archive": settings.archive} | exported).items():
        try:
            config.path(location).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=config.path(location)).close()
        except OSError as error:
            faults.append(f"{key}: {config.path(location)} cannot be written: {error.strerror}.")
    try:
        adapter_for(config).check()
    except (Unavailable, OSError) as error:
        faults.append(f"target: {error}")
    if faults:
        raise Unavailable("\n".join(faults))
    # Each raises if it cannot be had.
    _ = runner.ledger, any(entity.protected for entity in entities) and runner.archive.key


def refresh_schemas(root: Path) -> None:
    """Keep the schemas for editors in step with the installed release, in a project that has them."""
    for name, schema in json_schemas().items():
        path, text = root / SCHEMA_FOLDER / name, json.dumps(schema, indent=2) + "\n"
        with suppress(OSError):
            if not path.exists() or path.read_text(encoding="utf-8") != text:
                path.write_text(text, encoding="utf-8")
