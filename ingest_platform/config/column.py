"""One declared column."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from ingest_platform.config.base import Model, Texts
from ingest_platform.config.types import DeclaredType


class Column(Model):
    type: DeclaredType
    """What the values are converted to."""
    nullable: bool = True
    """With false, a row that has no value here is rejected."""
    source: Texts = ()
    """The names that the column has in files, when they differ from its own."""
    format: str | None = None
    """How dates and times are written, in strptime codes."""
    description: str | None = None
    """Shown in Dagster."""


def _long_form(given: Any) -> Any:
    if isinstance(given, str):
        return {"type": given}
    if isinstance(given, dict) and str(given.get("type")).count("(") > str(given.get("type")).count(")"):
        # Between braces, YAML ends an unquoted decimal(12,2) at its comma and takes "2)" for a key.
        rest = {key: value for key, value in given.items() if not key.endswith(")")}
        return rest | {"type": ",".join([given["type"], *(key for key in given if key not in rest)])}
    return given


DeclaredColumn = Annotated[Column, BeforeValidator(_long_form, json_schema_input_type=DeclaredType | Column)]
