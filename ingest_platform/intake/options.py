"""The options that a sender gives in a manifest or in a file's name."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from ingest_platform.config import FileOptions

_DELIMITERS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|", "hash": "#"}


def _not_a_flag(given: Any) -> Any:
    if isinstance(given, bool | float):
        raise ValueError("Input should be a whole number")
    return given


BatchId = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_not_a_flag)]


class SenderOptions(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    batch: BatchId | None = None
    fullscanned: bool | None = None
    delim: Literal["comma", "tab", "semicolon", "pipe", "hash"] | None = None
    skiph: int | None = Field(default=None, ge=0)
    columns: list[str] | None = None
    compression: Literal["gzip", "bzip2", "zstd", "zip", "lzop"] | None = None
    format: Literal["csv", "json", "xml", "parquet", "avro", "unknown"] | None = None

    @field_validator("delim", "compression", "format", mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        named = {character: name for name, character in _DELIMITERS.items()} | {"none": None, "": None}
        return named.get(given.lower(), given.lower()) if isinstance(given, str) else given

    def for_files(self) -> FileOptions:
        return FileOptions(
            format=None if self.format == "unknown" else self.format,
            delimiter=self.delim and _DELIMITERS[self.delim],
            skip_lines=self.skiph,
            columns=tuple(self.columns or ()),
            compression=self.compression,
        )


def explain(invalid: ValidationError) -> str:
    """The first faults, by key. Values are left out, because a URL may hold a secret."""
    return "; ".join(
        ".".join(map(str, fault["loc"])) + ": " + fault["msg"].removeprefix("Value error, ")
        for fault in invalid.errors()[:3]
    )
