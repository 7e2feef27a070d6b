import gzip
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal as D

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ingest_platform import Project
from ingest_platform.errors import BadData


def lines(*values):
    return "".join(f'{{"v": {value}}}\n' for value in values)


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("values", "type", "last"),
    [
        (["1", "2"], "int", 2),
        (["1.234"], "decimal(12,3)", D("1.234")),
        (["9223372036854775807"], "bigint", 2**63 - 1),
        (["18446744073709551615"], "decimal(28,0)", 2**64 - 1),
        (["1e5"], "double", 1e5),
        (["1e400"], "text", "1e400"),
        (["null", "true"], "boolean", True),
        (['"12"'], "text", "12"),
        (['"true"'], "text", "true"),
        (['"20240131"'], "text", "20240131"),
        (['"x"', "1"], "text", "1"),
        (['"2024-01-31"'], "date", date(2024, 1, 31)),
        (['"2024-01-31T10:00:00Z"'], "timestamptz", datetime(2024, 1, 31, 10, tzinfo=UTC)),
        (["1", "[1,2]"], "json", "[1,2]"),
        (["null"], "text", None),
    ],
)
def test_json_values_keep_their_kind(adder, values, type, last):
    adder.add(lines(*values), name="f.jsonl")
    assert (adder.types(), adder.rows()[-1]) == ({"v": type}, (last,))


def test_nested_json_under_a_key_becomes_columns(adder):
    items = [{"orderId": 1, "customer": {"name": "Al"}}, {"orderId": 2, "late": True}]
    draft = adder.add(gzip.compress(json.dumps({"data": {"items": items}}).encode()), name="f.json.gz")
    assert draft.settings == {"format": "json", "records": "data.items"}
    assert {name: column.settings for name, column in draft.columns.items()} == {
        "order_id": {},
        "customer_name": {"source": ["customer.name"]},
        "late": {},
    }
    assert adder.rows() == [(1, "Al", None), (2, None, True)]


def test_records_chooses_between_two_arrays(adder):
    content = '{"a": [{"x": 1}], "b": [{"y": 2}]}'
    with pytest.raises(BadData, match="--records"):
        adder.add(content, name="f.json")
    adder.add(content, name="f.json", records="b")
    assert adder.rows() == [(2,)]


@pytest.mark.parametrize(
    ("files", "types", "rows"),
    [
        ([lines("1"), lines("2.5"), "[]"], {"v": "decimal(12,1)"}, [(1,), (D("2.5"),)]),
        ([lines("1"), lines('"x"')], {"v": "text"}, [("1",), ("x",)]),
        ([lines("null"), lines('{"a":1}')], {"v_a": "int"}, [(None,), (1,)]),
        ([lines("1"), lines('{"a":1}')], {"v": "json"}, [("1",), ('{"a":1}',)]),
        (['{"tripId": 1}', '{"trip_id": 2, "b": 3}'], {"trip_id": "int", "b": "int"}, [(1, None), (2, 3)]),
    ],
)
def test_json_files_are_united(adder, files, types, rows):
    adder.add(*files, name="f.json")
    assert (adder.types(), adder.rows()) == (types, rows)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (["[]"], "no record has a field"),
        (['{"a": [{"x": 1}]}', '{"b": [{"x": 1}]}'], "different places: a, b"),
    ],
)
def test_json_that_makes_no_one_table_is_refused(adder, files, words):
    with pytest.raises(BadData, match=words):
        adder.add(*files, name="f.json")


def test_xml_attributes_and_text_are_typed_like_csv(adder):
    adder.add('<r><i id="1" zip="007">2024-01-31</i><i id="2" zip="1">2024-02-01</i></r>', name="f.xml")
    assert adder.types() == {"id": "int", "zip": "text", "text": "date"}
    assert adder.rows() == [(1, "007", date(2024, 1, 31)), (2, "1", date(2024, 2, 1))]


@pytest.mark.parametrize(
    ("array", "type", "loaded"),
    [
        (pa.array([1], pa.int64()), "bigint", 1),
        (pa.array([1], pa.uint8()), "int", 1),
        (pa.array([2**32 - 1], pa.uint32()), "bigint", 2**32 - 1),
        (pa.array([2**64 - 1], pa.uint64()), "decimal(20,0)", 2**64 - 1),
        (pa.array([0.5], pa.float32()), "double", 0.5),
        (pa.array([D("1.50")], pa.decimal128(5, 2)), "decimal(5,2)", D("1.5")),
        (pa.array([D("9" * 50)], pa.decimal256(50, 0)), "text", "9" * 50),
        (pa.array([1000], pa.timestamp("ns")), "timestamp", datetime(1970, 1, 1, 0, 0, 0, 1)),
        (pa.array([1001], pa.timestamp("ns")), "text", "1970-01-01 00:00:00.000001001"),
        (pa.array([0], pa.timestamp("ms", "Asia/Tokyo")), "timestamptz", datetime(1970, 1, 1, tzinfo=UTC)),
        (pa.array(["2024-01-31"]), "text", "2024-01-31"),
        (pa.array(["12"]).dictionary_encode(), "text", "12"),
        (pa.array([b"\xff"]), "binary", b"\xff"),
        (pa.array([[1, 2]]), "json", "[1,2]"),
        (pa.array([None], pa.date32()), "date", None),
    ],
    ids=lambda case: str(getattr(case, "type", "")),
)
def test_parquet_keeps_its_declared_types(adder, array, type, loaded):
    adder.add(parquet(v=array), name="f.parquet")
    assert (adder.types(), adder.rows()) == ({"v": type}, [(loaded,)])


def test_a_time_that_no_type_takes_is_refused_or_skipped(adder):
    content = parquet(at=pa.array([0, 2**63 - 1], pa.timestamp("us")))
    with pytest.raises(BadData, match=r"row 2 cannot load\. Its at is infinite"):
        adder.add(content, name="f.parquet")
    draft = adder.add(content, name="f.parquet", skip_broken=True)
    assert (adder.types(), draft.rows) == ({"at": "timestamp"}, 1)


def test_a_far_year_makes_its_column_text(adder):
    adder.add(parquet(day=pa.array([0, 3_000_000], pa.date32())), name="f.parquet")
    assert adder.rows() == [("1970-01-01",), ("10183-09-21",)]


def test_keys_that_look_like_the_whole_record_keep_their_own_values(adder):
    adder.add('{"$": "x", "": 1, "$_": 2}\n{"$": "y"}', name="f.json")
    assert adder.rows() == [("x", 1, 2), ("y", None, None)]


def test_markup_inside_prose_is_not_taken_for_the_rows(adder):
    draft = adder.add("<r><book><p>a <i>b</i> c <i>d</i></p></book></r>", name="f.xml")
    assert draft.settings["records"] == "r/book"
    assert adder.rows() == [('{"#text":["a "," c "],"i":["b","d"]}',)]


def test_parquet_without_rows_still_has_types(adder):
    adder.add(parquet(a=pa.array([], pa.int64()), b=pa.array([], pa.string())), name="f.parquet")
    assert (adder.types(), adder.rows()) == ({"a": "bigint", "b": "text"}, [])


def test_parquet_files_that_disagree_get_a_type_that_holds_both(adder):
    one = parquet(a=pa.array([1], pa.int32()), b=[1], c=[2**60 + 1], d=[None], e=["x"])
    other = parquet(a=[2**40], b=[D("0.5")], c=[0.5], d=[True], e=[1])
    adder.add(one, other, name="f.parquet")
    assert list(adder.types().values()) == ["bigint", "decimal(20,1)", "text", "boolean", "text"]
    assert adder.rows() == [(1, 1, str(2**60 + 1), None, "x"), (2**40, D("0.5"), "0.5", True, "1")]


def test_avro_keeps_logical_types_and_unions(adder):
    fields = {
        "at": ({"type": "long", "logicalType": "timestamp-micros"}, datetime(2024, 1, 31, tzinfo=UTC)),
        "sum": ({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}, D("1.25")),
        "count": (["null", "long"], 3),
        "either": (["string", "int"], "007"),
    }
    schema = {"type": "record", "name": "r", "fields": [{"name": k, "type": v[0]} for k, v in fields.items()]}
    fastavro.writer(file := io.BytesIO(), schema, [{name: value for name, (_, value) in fields.items()}])
    adder.add(file.getvalue(), name="f.avro")
    assert list(adder.types().values()) == ["timestamptz", "decimal(9,2)", "bigint", "text"]
    assert adder.rows() == [tuple(value for _, value in fields.values())]


def test_progress_is_told_for_both_readings(site):
    path, told = site.write("f.json", lines(1, 2)), {}
    Project(site.root, lambda task, *sizes: told.update({task: sizes})).add("a.b", path)
    assert told == dict.fromkeys(["Finding the fields", "Reading"], (path.stat().st_size,) * 2)
