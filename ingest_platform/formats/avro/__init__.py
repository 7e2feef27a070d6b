"""Avro object container files."""

import io
import json
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any

import fastavro
from fastavro.schema import SchemaParseException

from ingest_platform.config import Layout
from ingest_platform.formats.avro.arrays import Arrays
from ingest_platform.formats.avro.container import Container
from ingest_platform.formats.chunk import RawChunk, Refusal
from ingest_platform.formats.compression import read_bytes
from ingest_platform.formats.limits import Allowance, too_deep
from ingest_platform.formats.records import Records, Selection, chunks_of
from ingest_platform.formats.source import Source
from ingest_platform.formats.typed.field import TypedField
from ingest_platform.formats.unpacking import Damaged

_BATCH_BYTES = 1 << 19
_BATCH_ROWS = 1 << 13
# fastavro has no error of its own for bad data.
_BAD_DATA = (ValueError, EOFError, LookupError, TypeError, AttributeError, OverflowError, MemoryError)


def read(
    source: Source, layout: Layout, on_progress: Callable[[int], object]
) -> Generator[RawChunk, None, None]:
    return chunks_of(read_records(source, layout, on_progress), Selection(layout))


def read_records(
    source: Source, layout: Layout, on_progress: Callable[[int], object]
) -> Generator[Records, None, None]:
    with closing(read_bytes(source, on_progress)) as pieces:
        try:
            container = Container(pieces, Allowance(source))
            named: dict[str, Any] = {}
            schema, wire = _schemas(container.schema, named)
            for values in _batches(container, wire):
                try:
                    array = Arrays(named).of(values, schema)
                except (ValueError, OverflowError):
                    raise Damaged("a value does not fit its type") from None
                yield Records(TypedField(array), len(values))
        except Damaged as damage:
            cause = f": {damage}" if damage.args else ""
            raise Refusal(f"it is cut off, damaged or not Avro at all{cause}. Send it again whole.") from None
        except RecursionError:
            raise too_deep() from None


def _schemas(text: bytes, named: dict[str, Any]) -> tuple[Any, Any]:
    """The writer's schema, and the one that reads a block: a record with an array of its values."""
    try:
        declared = json.loads(text)
        # Defaults matter only to a reader's schema, and writers often get them wrong.
        schema = fastavro.parse_schema(_without(declared, "default"), named)
        items = {"type": "array", "items": _without(declared, "default", "logicalType")}
        wire = fastavro.parse_schema(
            {"type": "record", "name": "_Block", "fields": [{"name": "values", "type": items}]}
        )
    except (SchemaParseException, *_BAD_DATA):
        raise Damaged("its schema is not valid") from None
    return schema, wire


def _without(schema: Any, *keys: str) -> Any:
    if isinstance(schema, dict):
        return {key: _without(value, *keys) for key, value in schema.items() if key not in keys}
    return [_without(each, *keys) for each in schema] if isinstance(schema, list) else schema


def _batches(container: Container, wire: Any) -> Iterator[list[Any]]:
    """At least one."""
    values: list[Any] = []
    size = 0
    for count, data in container.blocks():
        values += _decoded(count, data, wire)
        size += len(data)
        if size >= _BATCH_BYTES or len(values) >= _BATCH_ROWS:
            yield values
            values, size = [], 0
    yield values


def _decoded(count: int, data: bytes, wire: Any) -> list[Any]:
    """With its count before it and a zero after, a block is an Avro array, which one call decodes."""
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, "long", count)
    stream.write(data + b"\0" if count else data)
    stream.seek(0)
    try:
        block: Any = fastavro.schemaless_reader(stream, wire, None, return_named_type=True)
    except _BAD_DATA:
        raise Damaged("a block does not hold what its schema says") from None
    if stream.read(1) or len(block["values"]) != count:
        raise Damaged("a block has a wrong count of records")
    return list(block["values"])
