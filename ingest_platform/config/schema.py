"""JSON Schemas of the YAML files, for editors."""

from typing import Any

from pydantic import Field

from ingest_platform.config.entity import EntitySettings, System
from ingest_platform.config.settings import Settings


class SourceFile(System):
    # `System` leaves its entities unchecked, so that a command validates only the one that it needs.
    entities: dict[str, EntitySettings] = Field(default={}, description="The system's entities by name.")


def json_schemas() -> dict[str, dict[str, Any]]:
    """Schemas by the name of the file that holds each."""
    source = SourceFile.model_json_schema()
    # A workbook has views in place of columns.
    entity = source["$defs"]["EntitySettings"]
    del entity["required"]
    entity["anyOf"] = [{"required": [key]} for key in ("columns", "views", "entitySchema")]
    return {
        "ingest.schema.json": Settings.model_json_schema(),
        "source.schema.json": source,
    }
