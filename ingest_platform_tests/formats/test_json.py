import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from ingest_platform.config import Layout
from ingest_platform.errors import BadData
from ingest_platform.formats import Refusal, Source, compression, read_chunks
from ingest_platform.formats import json as json_format
from ingest_platform.formats.json import cursor

RECORDS = [{"a": "x", "b": "1"}, {"a": 'é "},{\n\\', "b": None}, {"b": "3", "a": ""}]
ROWS = [(each["a"], each["b"]) for each in RECORDS]
LINES = "\n".join(map(json.dumps, RECORDS))
ARRAY = json.dumps(RECORDS)


@pytest.fixture(params=["whole", "in small blocks"])
def load(request, read, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(compression, "PIECE_BYTES", 7)
        monkeypatch.setattr(cursor, "BLOCK_BYTES", 1)
        monkeypatch.setattr(json_format, "BLOCK_BYTES", 1)
    return lambda content, columns="a b", **more: read(content, columns, "f.json", format="json", **more)


def at(source, type="text", **more):
    return {"type": type, "source": source, **more}


SHAPES = {
    "lines": LINES,
    "crlf and blank lines": "\r\n" + LINES.replace("}\n", "}\r\n \r\n") + "\r\n",
    "cr": LINES.replace("}\n", "}\r"),
    "mark": "\ufeff" + LINES,
    "concatenated": "".join(map(json.dumps, RECORDS)),
    "pretty objects": "\n".join(json.dumps(each, indent=2) for each in RECORDS),
    "a line, then pretty": "\n".join(json.dumps(each, indent=n or None) for n, each in enumerate(RECORDS)),
    "array": ARRAY,
    "pretty array": json.dumps(RECORDS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
    "joined arrays": json.dumps(RECORDS[:1]) + "\n[]\n" + json.dumps(RECORDS[1:]),
    "under a key": f'{{"count": 3, "links": [{{"next": 1}}], "data": {ARRAY}, "a": "]"}}',
    "two keys deep": json.dumps({"meta": {}, "data": {"items": RECORDS}}, indent=1),
    "a record a line under a key": '{"data": [\n' + LINES.replace("}\n", "},\n") + "\n]}",
    "pages": json.dumps({"data": RECORDS[:2]}) + "\n" + json.dumps({"data": RECORDS[2:]}),
    "other spellings": LINES.replace('"a"', '"A"', 1).replace('"b"', '" B_"'),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_rows(load, shape):
    result = load(SHAPES[shape])
    assert (result.rows, result.warnings) == (ROWS, [])


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252"])
def test_a_declared_encoding(load, encoding):
    content = json.dumps(RECORDS, ensure_ascii=False).encode(encoding)
    assert load(content, encoding=encoding).rows == ROWS
    with pytest.raises(BadData, match="not valid utf-8"):
        load(content)


def test_records_settles_what_the_columns_cannot(load):
    content = f'{{"new": {ARRAY}, "Old Rows": {{"a.b": [{{"a": "1", "b": "2"}}]}}}}'
    with pytest.raises(BadData, match=r"any of new, Old Rows.a.b. Set `records`"):
        load(content)
    assert load(content, records="new").rows == ROWS
    assert load(content, records="old_rows.a.b").rows == [("1", "2")]
    with pytest.raises(BadData, match="nothing at data"):
        load(content, records="data")


def test_a_wrapper_is_never_a_row_of_nulls(load):
    with pytest.raises(BadData, match="Set `records`"):
        load('{"data": [{"x": 1}]}')
    for empty in ("[]", '{"data": []}', '{"count": 0, "data": {"items": []}}'):
        assert load(empty).rows == []


def test_a_lone_record_with_an_array_of_its_own(load):
    order = '{"a": "1", "lines": [{"a": "2"}]}'
    assert load(order, {"a": "text", "lines": "json"}).rows == [("1", '[{"a": "2"}]')]
    with pytest.raises(BadData, match="Set `records`"):
        load(order, "a")
    assert load(order, "a", records="$").rows == [("1",)]


def test_numbers_keep_every_digit(load):
    columns = {"i": "bigint", "d": "decimal(20,18)", "t": "text", "j": "json", "w": "decimal(38,0)"}
    content = f'{{"i": 9007199254740993, "d": 0.1, "t": 1.50, "j": [1.10, 1e400], "w": {10**37 + 1}}}'
    assert load(content, columns).rows == [(2**53 + 1, Decimal("0.1"), "1.50", "[1.10, 1e400]", 10**37 + 1)]


def test_a_number_has_one_reading_and_a_string_follows_the_column(load):
    comma = {"type": "double", "decimal_mark": ","}
    assert load('{"x": 1.234}\n{"x": "1.234"}\n{"x": "1,5"}', {"x": comma}).rows == [
        (1.234,),
        (1234,),
        (1.5,),
    ]
    result = load('{"x": 1.000}\n{"x": "1.000"}\n{"x": 1.234}\n{"x": true}\n{"x": [1]}', {"x": "int"})
    assert result.rows == [(1,)]
    starts = ["The number has two", "Not a whole", "Not a number", "Not a number"]
    assert all(each.reason.startswith(start) for each, start in zip(result.rejects, starts, strict=True))
    epoch = {"type": "timestamptz", "format": "epoch_milliseconds"}
    assert load('{"x": 1000}', {"x": epoch}).rows == [(datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC),)]


def test_null_and_what_only_looks_like_it(load):
    content = (
        '{"a": null, "b": "null"}\n{"a": "", "b": "\\u0000\\ud83d\\ude00"}\n{}\n{"a": false, "b": {"c": 1}}'
    )
    assert load(content).rows == [(None, "null"), ("", "\0😀"), (None, None), ("false", '{"c": 1}')]
    assert load('{"a": "x"}\n{"a": null}', {"a": "json"}).rows == [('"x"',), (None,)]


def test_paths(load):
    columns = {"city": at("customer.address.city"), "tag": at("tags[1]"), "sku": at("items[0].sku")}
    content = (
        '{"customer": {"address": {"city": "Oulu", "zip": 1}}, "tags": ["a", "b"], "items": [{"sku": 7}]}\n'
        '{"Customer": {"address.city": "Espoo"}, "tags": ["a"], "items": null}\n'
        '{"customer.address.city": "Turku", "customer": null}\n'
        '{"customer": "Ann"}\n'
        '{"tags": {"1": "x"}}'
    )
    result = load(content, columns)
    assert result.rows == [("Oulu", "b", "7"), ("Espoo", None, None), ("Turku", None, None)]
    assert [each.reason[:33] for each in result.rejects] == [
        "The field for city is not the obj",
        "The field for tag is not the obje",
    ]
    assert result.new_columns == ["customer.address.zip", "tags.1"]


def test_the_whole_record_and_rows_that_are_no_objects(load):
    result = load('{"a": "1", "z": [ 2 ]}', {"a": "text", "all": at("$", "json")})
    assert (result.rows, result.new_columns) == ([("1", '{"a": "1", "z": [ 2 ]}')], [])
    assert load("[1, 2]", {"n": at("$", "int")}).rows == [(1,), (2,)]
    assert load('[[1, "x"], [2]]', {"n": at("[0]", "int"), "t": at("[1]")}).rows == [(1, "x"), (2, None)]
    result = load('[{"a": "1"}, 5, null, []]', "a")
    assert [(each.row, each.value) for each in result.rejects] == [(2, "5"), (3, None), (4, "[]")]


@pytest.mark.parametrize("other", ["b", "b:c", "b\\u003ac", 'b\\"'])
def test_a_key_given_twice_never_loses_a_value(load, other):
    records = [
        '"a": "0"',
        '"a": "1", "a": "2"',
        '"a": "3", "a": "3"',
        '"a": "4:", "\\u0061": null',
        '"a": "5"',
    ]
    result = load("\n".join(f'{{{each}, "{other}": 0}}' for each in records), "a")
    assert result.rows == [("0",), ("3",), ("5",)]
    assert all("given twice" in each.reason for each in result.rejects)


def test_keys_given_twice_deeper_down(load):
    content = '{"a": {"b": 1, "b": 2}}\n{"a": {"b": 1}, "a": {"c": 1}}\n{"a": {"b": 1}, "a.b": 2}'
    assert load(content, {"x": at("a.b")}).rows == []
    assert load(content, {"a": "json"}).rows[0] == ('{"b": 1, "b": 2}',)


def test_the_closest_spelling_in_each_record_wins(load):
    result = load(
        '{"id": "1", "ID": "2"}\n{"ID": "3"}\n{"ID": "4", "Id": "5"}\n{"id": null, "ID": "6"}', "id"
    )
    assert result.rows == [("1",), ("3",), (None,)]
    assert "two spellings" in result.rejects[0].reason
    assert "'ID' is not loaded" in result.warnings[0]


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("line", ['{"a": "x', '{"a": ', '{"a": 1,}', "{'a': 1}", '{"a": NaN}', "oops", "}"])
def test_a_broken_line_rejects_only_its_row(load, place, line):
    lines = LINES.splitlines()
    result = load("\n".join([*lines[:place], line, *lines[place:]]))
    assert result.rows == ROWS
    assert [(each.row, each.value) for each in result.rejects] == [(place + 1, line)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n{"a": 1},\n{"a": 2,}\n]', "line 3 is not valid JSON"),
        ('[{"a": 1},]', "line 1 is not valid JSON"),
        ('[{"a": 1}\n{"a": 2}]', "line 2 is not valid JSON"),
        ('[{"a": 1}]\nx', "line 2 is not valid JSON"),
        ('{\n "a": 1\n}\n{\n "a": tru\n}', "line 5 is not valid JSON"),
        ("a,b\n1,2", "line 1 is not valid JSON"),
        (" \n", "only white space"),
    ],
)
def test_a_broken_document_is_refused(load, content, message):
    with pytest.raises(BadData, match=message):
        load(content)


@pytest.mark.parametrize("shape", ["array", "two keys deep", "a record a line under a key"])
def test_a_document_cut_off_anywhere_loads_nothing(read, shape):
    whole = SHAPES[shape]
    for size in range(1, len(whole)):
        with pytest.raises(BadData):
            read(whole[:size], format="json")


def test_a_key_first_seen_on_line_30000(read):
    content = f'{{"a": "{"x" * 50}"}}\n' * 29_999 + '{"a": "y", "b": "late"}'
    result = read(content, format="json")
    assert (result.rows[-1], result.warnings) == (("y", "late"), [])
    assert read(content, "a", format="json").new_columns == ["b"]
    assert read(content, "a", format="json", new_columns="add").rows[-1] == ("y", "late")
    with pytest.raises(BadData, match="undeclared 'b'"):
        read(content, "a", format="json", new_columns="fail")


def test_absent_and_undeclared_are_judged_on_the_whole_file(load):
    assert load('{"a": "1", "c": "2"}\n{"b": "3"}').rows == [("1", None), (None, "3")]
    assert "it lacks b, loaded as NULL" in load('{"a": "1"}').warnings[0]
    with pytest.raises(BadData, match="lacks b, and has the undeclared 'c'"):
        load('{"a": "1"}\n{"c": "2"}')
    assert load('{"a": null, "c": 1}', {"x": at("a.b")}).rows == [(None,)]


@pytest.mark.parametrize("around", ["%s", "[%s]", '{"a": 1}\n%s', '{"data": [%s]}'])
def test_limits(read, around):
    def nested(depth):
        return around % ('{"a": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}")

    assert read(nested(100), "a", format="json").rejects == []
    for depth in (101, 100_000):
        with pytest.raises(BadData, match="nested more than 100 deep"):
            read(nested(depth), "a", format="json")
    with pytest.raises(BadData, match="more than 5,000 different fields"):
        read(around % json.dumps(dict.fromkeys(["a", *map(str, range(5000))])), "a", format="json")
    assert read(around % json.dumps({"a": "[" * 200_000}), "a", format="json").rows[-1] == ("[" * 200_000,)
    with pytest.raises(BadData, match="longer than 16 MiB"):
        read(around % json.dumps({"a": "x" * (18 << 20)}), "a", format="json")


def test_an_object_used_as_a_map_can_be_taken_whole(read):
    content = json.dumps({"a": dict.fromkeys(map(str, range(6000)), 1)})
    [(value,)] = read(content, {"a": "json"}, format="json").rows
    assert len(json.loads(value)) == 6000


def test_many_sparse_keys(read):
    content = "".join(f'{{"k{n % 150}": {n}}}\n' for n in range(90_000))
    rows = read(content, {f"k{n}": "int" for n in (0, 149)}, format="json").rows
    assert rows == [(n if n % 150 == 0 else None, n if n % 150 == 149 else None) for n in range(90_000)]


def test_a_refusal_quotes_no_key_when_columns_are_protected():
    content = b'{"ann@example.com": [{"a": 1}], "bob@example.com": [{"a": 2}]}'
    layout = Layout(format="json", columns={"a": {"type": "text", "protect": "mask"}})
    with pytest.raises(Refusal, match="could be in several places"):
        list(read_chunks(Source("f", lambda: io.BytesIO(content), 1), layout, lambda size: None))
