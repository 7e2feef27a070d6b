"""The files that an entity is drafted from, and what the caller says about them."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import pyarrow as pa
from pydantic import ValidationError

from ingest_platform.config import Layout
from ingest_platform.errors import BadData, UsageError, some
from ingest_platform.formats import RawChunk, Refusal, Source
from ingest_platform.progress import Meter

_ENDINGS = {
    **dict.fromkeys(("csv", "tsv", "psv", "tab", "txt"), "csv"),
    **dict.fromkeys(("json", "jsonl", "ndjson", "geojson"), "json"),
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    **{"xml": "xml", "avro": "avro"},
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "excel"),
}
_FORMATS = ", ".join(dict.fromkeys(_ENDINGS.values()))
_ONLY_FOR = {
    **dict.fromkeys(("delimiter", "quote"), ("csv",)),
    **{"header_lines": ("csv", "excel"), "range": ("excel",)},
    **{"records": ("json", "xml"), "encoding": ("csv", "json", "xml")},
}


@dataclass(frozen=True)
class Given:
    """Each is the entity's setting of the same name, which is found or left out when it is None."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    header_lines: int | None = None
    records: str | None = None
    range: str | None = None
    """The `range` of a workbook's one view."""

    def settings(self, sources: Sequence[Source]) -> dict[str, Any]:
        """The format, and whatever else was given."""
        given = {key: value for key, value in vars(self).items() if value is not None}
        format = (self.format or _format_of(sources)).lower()
        if format not in _ENDINGS.values():
            raise UsageError(f"{format!r} is not a format. Give one of {_FORMATS}.")
        for key in given.keys() & _ONLY_FOR.keys():
            if format not in _ONLY_FOR[key]:
                raise UsageError(f"{_option(key)} means nothing for {format} files. Leave it out.")
        settings = {"format": format} | {key: given[key] for key in given if key != "format"}
        own = {key: value for key, value in settings.items() if key != "range"}
        try:
            Layout.model_validate(own | {"columns": {"a": "text"}})
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            key = str(fault["loc"][0] if fault["loc"] else fault["ctx"]["key"])
            raise UsageError(f"{_option(key)}: {fault['msg'].removeprefix('Value error, ')}.") from None
        return settings


def open_sources(paths: Iterable[str | Path]) -> list[Source]:
    sources = []
    for path in dict.fromkeys(map(Path, paths)):
        name = os.fsencode(path).decode(errors="backslashreplace")
        try:
            if not path.is_file():
                problem = "is not a file. Name the files in it" if path.exists() else "does not exist"
                raise UsageError(f"{name} {problem}.")
            _open(path).close()
        except OSError as error:
            raise UsageError(f"{name} cannot be opened: {error.strerror}. Check its permissions.") from None
        sources.append(Source(name, partial(_open, path), path.stat().st_size))
    if not sources:
        raise UsageError("Name at least one file.")
    return sources


def metered(source: Source, meter: Meter) -> Source:
    """For a reader that tells nothing of its progress."""

    class Metered(io.BufferedReader):
        def read(self, size: int | None = -1, /) -> bytes:
            meter.advance(len(data := super().read(size)))
            return data

    return replace(source, open=lambda: Metered(source.open().detach()))  # type: ignore[attr-defined]


@contextmanager
def reading(*sources: Source) -> Iterator[None]:
    """Puts the files' names before a refusal, and speaks of options where it speaks of settings."""
    try:
        yield
    except Refusal as refusal:
        message = str(refusal)
        settings = (key for key in _ONLY_FOR if f"`{key}`" in message or f"`{key}:" in message)
        if options := " and ".join(map(_option, settings)):
            message += f" `ingest add` takes {options}."
        raise BadData(f"{some(source.name for source in sources)}: {message}") from None


class RowCount:
    def __init__(self, skip_broken: bool) -> None:
        self._skip_broken = skip_broken
        self.sound = self.broken = 0

    def see(self, chunk: RawChunk) -> None:
        self.sound += len(chunk.rows)
        if chunk.broken:
            self.see_broken(chunk.broken.rows, chunk.broken.reasons[0].as_py())

    def see_broken(self, rows: pa.Array, first_reason: str) -> None:
        if not self._skip_broken:
            raise Refusal(
                f"row {rows[0].as_py():,} cannot load. {first_reason} "
                "--skip-broken drafts the entity from the other rows."
            )
        self.broken += len(rows)

    def notes(self) -> list[str]:
        rows = "1 broken row was" if self.broken == 1 else f"{self.broken:,} broken rows were"
        return [f"{rows} skipped. Set `max_rejected_percent` to load the rest."] if self.broken else []


def _format_of(sources: Sequence[Source]) -> str:
    found: dict[str, str] = {}
    for source in sources:
        # The last ending may be that of a compression.
        endings = [ending[1:].lower() for ending in reversed(PurePath(source.name).suffixes[-2:])]
        format = next((_ENDINGS[ending] for ending in endings if ending in _ENDINGS), None)
        if format is None:
            raise UsageError(f"{source.name}: its name tells no known format. Give --format: {_FORMATS}.")
        found.setdefault(format, source.name)
    if len(found) > 1:
        files = " and ".join(f"{name} is {format}" for format, name in found.items())
        raise UsageError(f"An entity has one format, but {files}. Add an entity for each.")
    return next(iter(found))


def _open(path: Path) -> BinaryIO:
    return path.open("rb")


def _option(key: str) -> str:
    return "--" + key.replace("_", "-")
