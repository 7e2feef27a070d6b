import io
import json
import random
import zlib
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pytest

from ingest_platform.errors import BadData


def saved(types, *rows, codec="null"):
    fields = [{"name": name, "type": type} for name, type in types.items()]
    schema = {"type": "record", "name": "Row", "namespace": "shop", "fields": fields}
    records = [dict(zip(types, row, strict=True)) for row in rows]
    fastavro.writer(buffer := io.BytesIO(), schema, records, codec, sync_interval=40, sync_marker=b"#" * 16)
    return buffer.getvalue()


def logical(type, name, /, **more):
    return {"type": type, "logicalType": name, **more}


@pytest.fixture
def load(read):
    return lambda content, columns="a b", **more: read(content, columns, "f.avro", format="avro", **more)


MOMENT = datetime(9999, 12, 31, 23, 59, 59, 999_999)


@pytest.mark.parametrize(
    ("avro", "sent", "declared", "loaded"),
    [
        (logical("long", "timestamp-micros"), 253402300799999999, "timestamptz", MOMENT.replace(tzinfo=UTC)),
        (
            logical("long", "timestamp-millis"),
            -1000,
            "timestamptz",
            datetime(1969, 12, 31, 23, 59, 59, 0, UTC),
        ),
        (logical("long", "local-timestamp-micros"), 253402300799999999, "timestamp", MOMENT),
        (logical("long", "local-timestamp-nanos"), 1000, "timestamp", datetime(1970, 1, 1, 0, 0, 0, 1)),
        (logical("int", "date"), -719162, "date", date.min),
        (logical("int", "time-millis"), 1001, "time", time(0, 0, 1, 1000)),
        (logical("long", "time-micros"), 1, "time", time(0, 0, 0, 1)),
        (
            logical("bytes", "decimal", precision=4, scale=2),
            Decimal("-0.01"),
            "decimal(9,3)",
            Decimal("-0.01"),
        ),
        (
            logical("fixed", "decimal", name="D", size=17, precision=40),
            Decimal(10**37),
            "decimal(38,0)",
            10**37,
        ),
        (logical("string", "unheard-of"), "x", "text", "x"),
        ({"type": "enum", "name": "E", "symbols": ["A", "B"]}, "B", "text", "B"),
        ("long", 2**63 - 1, "bigint", 2**63 - 1),
        ("bytes", b"\0\xff", "binary", b"\0\xff"),
        ({"type": "map", "values": logical("int", "date")}, {"k": 1}, "json", '{"k":"1970-01-02"}'),
        ({"type": "array", "items": ["null", "long"]}, [1, None], "json", "[1,null]"),
    ],
)
def test_exact_values_alone_and_in_nullable_unions(load, avro, sent, declared, loaded):
    assert load(saved({"a": avro}, [sent]), {"a": declared}).rows == [(loaded,)]
    assert load(saved({"a": [avro, "null"]}, [None], [sent]), {"a": declared}).rows == [(None,), (loaded,)]


def test_a_value_that_python_cannot_hold_rejects_only_its_row(load):
    content = saved({"a": logical("long", "timestamp-micros")}, [2**62], [0])
    result = load(content, {"a": "timestamptz"})
    assert result.numbers == [2]
    assert "outside the years" in result.rejects[0].reason


def test_a_union_of_several_types(load):
    point = {"type": "record", "name": "Point", "fields": [{"name": "x", "type": "int"}]}
    content = saved(
        {"a": ["null", "long", "double", "string", point]}, [1], [1.234], ["1,5"], [{"x": 2}], [None]
    )
    assert load(content, {"a": "json"}).rows == [("1",), ("1.234",), ('"1,5"',), ('{"x":2}',), (None,)]
    numbers = load(content, {"a": {"type": "double", "decimal_mark": ","}})
    assert numbers.rows == [(1,), (1.234,), (1.5,), (None,)]
    assert load(content, {"x": {"type": "int", "source": "a.x"}}).rows == [(2,), (None,)]


def test_a_record_that_holds_its_own_kind(load):
    content = saved({"a": "int", "b": ["null", "Row"]}, [1, {"a": 2, "b": {"a": 3, "b": None}}], [4, None])
    rows = load(content, {"b": "json", "third": {"type": "int", "source": "b.b.a"}}).rows
    assert [(b and json.loads(b), third) for b, third in rows] == [
        ({"a": 2, "b": {"a": 3, "b": None}}, 3),
        (None, None),
    ]


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz", "zstandard"])
def test_codecs_and_damage(load, codec):
    rows = [(f"row {n}", str(n)) for n in range(9)]
    whole = saved({"a": "string", "b": "string"}, *rows, codec=codec)
    assert load(whole).rows == rows
    for size in range(0, len(whole), 5):
        if not whole[:size].endswith(b"#" * 16):
            with pytest.raises(BadData, match="cut off, damaged or not Avro"):
                load(whole[:size])


def test_a_snappy_block_and_its_checksum(load):
    header = saved({"a": "string"}).replace(b"\x08null", b"\x0csnappy")
    block = b"\x02\x10" + b"\x02\x04\x02x" + zlib.crc32(b"\x02x").to_bytes(4) + b"#" * 16
    assert load(header + block, "a").rows == [("x",)]
    with pytest.raises(BadData, match="wrong checksum"):
        load(header + block.replace(b"x", b"y"), "a")


def test_a_changed_byte_never_crashes(load):
    types = {"a": ["null", "string"], "b": {"type": "array", "items": logical("int", "date")}}
    whole, outcomes, chance = saved(types, ["x", [1]], [None, []]), set(), random.Random(1)
    for position in range(len(whole)):
        try:
            outcomes.add(len(load(whole[:position] + chance.randbytes(1) + whole[position + 1 :]).rows))
        except BadData:
            outcomes.add("refused")
    assert outcomes >= {2, "refused"}


def test_a_bomb_in_a_block(load):
    with pytest.raises(BadData, match="max_decompressed_mb"):
        load(saved({"a": "string"}, ["x" * (2 << 20)], codec="deflate"), "a", max_decompressed_mb=1)


def test_endless_nesting_and_weightless_items(load):
    size = io.BytesIO()
    fastavro.schemaless_writer(size, "long", 1_000_001)
    block = b"\x02" + size.getvalue() + b"\x02" * 1_000_000 + b"\0" + b"#" * 16
    with pytest.raises(BadData, match="nested more than 100 deep"):
        load(saved({"a": ["null", "Row"]}) + block, {"a": "json"})
    with pytest.raises(BadData, match="items hold nothing"):
        load(saved({"a": {"type": "array", "items": "null"}}), {"a": "json"})
