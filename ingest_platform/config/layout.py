"""What an entity's files hold, and how they are read."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field, field_validator

from ingest_platform.config.base import Model, wrong_key
from ingest_platform.config.column import Column, DeclaredColumn

LINEAGE_PREFIX = "stg_"


class Layout(Model):
    format: Literal["csv"] = "csv"
    """The format of the entity's files."""
    columns: dict[str, DeclaredColumn] = Field(min_length=1)
    """The stage table's columns in order: each a type, or a mapping with `type`."""

    @field_validator("columns")
    @classmethod
    def _usable_names(cls, columns: dict[str, Column]) -> dict[str, Column]:
        seen: set[str] = set()
        for name in columns:
            if not name.strip() or not name.isprintable():
                raise wrong_key(name, "a column needs a name of printable characters")
            if name.lower().startswith(LINEAGE_PREFIX):
                raise wrong_key(
                    name, f"{LINEAGE_PREFIX} names are taken. Rename the column, and set `source: {name}`"
                )
            if name.lower() in seen:
                raise wrong_key(name, "two columns have this name, apart from letter case. Rename one")
            seen.add(name.lower())
        return columns


@dataclass(frozen=True)
class FileOptions:
    """What the sender said about one file, in a manifest or in its name. It wins over the layout."""

    format: str | None = None
    """In lower case."""
    delimiter: str | None = None
    """The character itself."""
    skip_lines: int | None = None
    """`skiph`: how many lines stand before the data, the header included."""
    columns: tuple[str, ...] = ()
    """Declared columns in the order of the file's fields."""
    compression: str | None = None
    """`gzip`, `bzip2`, `zstd`, `zip` or `lzop`. Without it, the name's ending decides."""
