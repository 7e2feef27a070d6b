"""A load for each format beside plain CSV."""

from collections.abc import Callable
from pathlib import Path

import duckdb
import fastavro

from benchmarks import data
from benchmarks.loads import Load, typed_csv

_AVRO_TYPES = {
    **{"bigint": "long", "int": "int", "text": "string", "double": "double", "boolean": "boolean"},
    "date": {"type": "int", "logicalType": "date"},
    "timestamp": {"type": "long", "logicalType": "local-timestamp-micros"},
    "decimal(12,2)": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
}


def _typed_json(path: Path, format: str) -> str:
    return f"read_json('{path}', format = '{format}', columns = {data.TYPES})"


def json_lines(folder: Path) -> Load:
    query = data.trips(3_000_000)
    path = data.write(query, folder / "trips.jsonl", "(FORMAT json)")
    bare = _typed_json(path, "newline_delimited")
    return Load([path], query, ("duckdb_json", "imported_json"), bare, settings={"format": "json"})


def json_array(folder: Path) -> Load:
    query = data.trips(1_000_000)
    path = data.write(query, folder / "trips.json", "(FORMAT json, ARRAY true)")
    bare = _typed_json(path, "array")
    return Load([path], query, ("duckdb_json", "imported_json"), bare, settings={"format": "json"})


def xml(folder: Path) -> Load:
    query = data.trips(250_000)
    fields = ", ".join(f"'<{name}>' || {name} || '</{name}>'" for name in data.TYPES)
    rows = duckdb.sql(f"SELECT concat('<trip>', {fields}, '</trip>') FROM ({query})").fetchall()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "trips.xml"
    path.write_text("\n".join(["<trips>", *(row for (row,) in rows), "</trips>"]))
    return Load([path], query, ("etree_xml",), settings={"format": "xml"})


def parquet(folder: Path) -> Load:
    query = data.trips(3_000_000)
    path = data.write(query, folder / "trips.parquet")
    return Load(
        [path], query, ("arrow_parquet", "imported_parquet"), f"'{path}'", settings={"format": "parquet"}
    )


def avro(folder: Path) -> Load:
    query = data.trips(250_000)
    fields = [{"name": name, "type": ["null", _AVRO_TYPES[kind]]} for name, kind in data.TYPES.items()]
    rows = duckdb.sql(query).to_arrow_table().to_pylist()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "trips.avro"
    with path.open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "trip", "fields": fields}, rows, "deflate")
    return Load([path], query, ("fastavro",), settings={"format": "avro"})


def gzip_csv(folder: Path) -> Load:
    query = data.trips(2_000_000)
    path = data.write(query, folder / "trips.csv.gz")
    return Load([path], query, ("arrow_csv",), typed_csv(path))


FORMAT_LOADS: dict[str, Callable[[Path], Load]] = {
    "jsonl": json_lines,
    "json-array": json_array,
    "xml": xml,
    "parquet": parquet,
    "avro": avro,
    "gzip-csv": gzip_csv,
}
