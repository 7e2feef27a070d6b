"""A file's last row, which says what the file should hold."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ingest_platform.config.base import Model, one_or_more, wrong_key

_Line = Literal["header", "trailer"]
_Lines = Annotated[
    tuple[_Line, ...], BeforeValidator(one_or_more, json_schema_input_type=_Line | list[_Line])
]


class Trailer(Model):
    marker: str | None = Field(default=None, pattern=r"\S")
    """The text that the trailer's first field starts with, in any letter case. It is no part of a figure."""
    count_field: int | None = Field(default=None, ge=1)
    """Which field of the trailer, from 1, holds the number of rows."""
    count_includes: _Lines = ()
    """What the sender counts beside the rows: `header`, `trailer` or both."""
    total_field: int | None = Field(default=None, ge=1)
    """Which field of the trailer, from 1, holds the control total."""
    total_of: str | None = None
    """The `int`, `bigint` or `decimal` column whose sum the control total is."""

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if self.total_of and not self.total_field:
            raise wrong_key("total_of", "it needs `total_field`, the place of the total in the trailer")
        if self.total_field and not self.total_of:
            raise wrong_key("total_field", "it needs `total_of`, the column that is summed")
        if self.count_includes and not self.count_field:
            raise wrong_key("count_includes", "it needs `count_field`")
        if self.count_field and self.count_field == self.total_field:
            raise wrong_key("total_field", "it is also the `count_field`. Change one of them")
        if not (self.marker or self.count_field or self.total_field):
            raise ValueError("give a `marker`, a `count_field` or a `total_field`, to tell it from a row")
        return self
