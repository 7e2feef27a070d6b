"""Seeded tables, written by other libraries in each format and compression."""

import bz2
import gzip
import io
import json
import random
import zipfile
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from xml.sax.saxutils import escape, quoteattr

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ingest_platform.config import parse_type
from ingest_platform.conform.schema import arrow_type
from ingest_platform.formats import compression
from ingest_platform.formats.json import cursor

WORDS = [
    "",
    " ",
    "null",
    "0123",
    '"',
    "\\",
    "\n",
    "\r",
    "\t",
    ",",
    ":",
    "},{",
    "]]>",
    "<&",
    "é",
    "😀",
    "\u2028",
]


def moment(chance):
    return datetime.min + timedelta(microseconds=chance.randrange(315_537_897_600 * 10**6))


# How to make a value of each type, and its Avro type.
TYPES = {
    "text": (lambda chance: "".join(chance.choices(WORDS, k=chance.randrange(4))), "string"),
    "boolean": (lambda chance: chance.random() < 0.5, "boolean"),
    "int": (lambda chance: chance.randrange(-(2**31), 2**31), "int"),
    "bigint": (lambda chance: chance.randrange(-(2**63), 2**63), "long"),
    "double": (lambda chance: chance.uniform(-1, 1) * 10.0 ** chance.randrange(-300, 300), "double"),
    "decimal(38,9)": (
        lambda chance: Decimal(f"{chance.randrange(-(10**38) + 1, 10**38) // 10 ** chance.randrange(38)}e-9"),
        {"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 9},
    ),
    "date": (lambda chance: moment(chance).date(), {"type": "int", "logicalType": "date"}),
    "time": (lambda chance: moment(chance).time(), {"type": "long", "logicalType": "time-micros"}),
    "timestamp": (moment, {"type": "long", "logicalType": "local-timestamp-micros"}),
    "timestamptz": (
        lambda chance: moment(chance).replace(tzinfo=UTC),
        {"type": "long", "logicalType": "timestamp-micros"},
    ),
}


def as_json(row, chance):
    def value(each):
        return str(each) if isinstance(each, Decimal) else json.dumps(each, default=str, ensure_ascii=False)

    kept = [name for name in row if row[name] is not None or name == "c0" or chance.random() < 0.5]
    return "{" + ", ".join(f'"{name}":{value(row[name])}' for name in chance.sample(kept, len(kept))) + "}"


def write_csv(columns, rows, chance):
    lines = [
        ["" if each is None else '"' + str(each).replace('"', '""') + '"' for each in row.values()]
        for row in rows
    ]
    return "\n".join(map(",".join, [list(columns), *lines])).encode()


def write_json(columns, rows, chance):
    around, between = chance.choice([("%s\n", "\n"), ("[%s]", ",\n"), ('{"n": 1, "data": [%s]}', ",")])
    return (around % between.join(as_json(row, chance) for row in rows)).encode()


def write_xml(columns, rows, chance):
    def element(row):
        texts = {name: str(value) for name, value in row.items() if value is not None}
        attributes = "".join(f" {name}={quoteattr(texts.pop(name))}" for name in list(texts)[::3])
        children = "".join(
            f"<{name}>{escape(text, {chr(13): '&#13;'})}</{name}>" for name, text in texts.items()
        )
        return f"<row{attributes}>{children}</row>"

    return f"<rows>{''.join(map(element, rows))}</rows>".encode()


def write_parquet(columns, rows, chance):
    schema = pa.schema({name: arrow_type(parse_type(type)) for name, type in columns.items()})
    pq.write_table(pa.Table.from_pylist(rows, schema), buffer := io.BytesIO(), chance.randrange(1, 30))
    return buffer.getvalue()


def write_avro(columns, rows, chance):
    fields = [{"name": name, "type": ["null", TYPES[type][1]]} for name, type in columns.items()]
    schema, codec = {"type": "record", "name": "Row", "fields": fields}, chance.choice(["null", "deflate"])
    fastavro.writer(buffer := io.BytesIO(), schema, rows, codec, chance.randrange(1, 500))
    return buffer.getvalue()


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("f", content)
    return buffer.getvalue()


WRITERS = {
    "csv": write_csv,
    "json": write_json,
    "xml": write_xml,
    "parquet": write_parquet,
    "avro": write_avro,
}
PACKERS = {
    **{"f": bytes, "f.gz": gzip.compress, "f.bz2": bz2.compress, "f.zip": zipped},
    "f.zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("format", WRITERS)
def test_any_table_loads_back_equal_or_is_rejected_by_row(read, monkeypatch, format, name, seed):
    chance = random.Random(f"{format} {name} {seed}")
    if seed % 2:
        monkeypatch.setattr(compression, "PIECE_BYTES", chance.randrange(200, 900))
        monkeypatch.setattr(cursor, "BLOCK_BYTES", 1)
    types = ["text", *chance.choices(list(TYPES), k=chance.randrange(1, 9))]
    columns = {f"c{number}": type for number, type in enumerate(types)}
    rows = [
        {name: None if chance.random() < 0.2 else TYPES[type][0](chance) for name, type in columns.items()}
        | {"c0": chance.choice(["1", "2", "3", "bad"])}
        for _ in range(chance.randrange(1, 40))
    ]
    content = PACKERS[name](WRITERS[format](columns, rows, chance))

    # The fixture checks that every row is either loaded or rejected.
    result = read(content, columns | {"c0": "int"}, name, format=format)
    assert result.rows == [(int(row["c0"]), *list(row.values())[1:]) for row in rows if row["c0"] != "bad"]
    assert [each.row for each in result.rejects] == [n for n, row in enumerate(rows, 1) if row["c0"] == "bad"]
