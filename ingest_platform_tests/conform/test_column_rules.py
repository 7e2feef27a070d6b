import io
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from ingest_platform.config import Column, Layout
from ingest_platform.config.entity import EntitySettings
from ingest_platform.conform import ConformedFile, check_layout
from ingest_platform.errors import BadData, ConfigError
from ingest_platform.formats import Source


@pytest.mark.parametrize(
    ("rules", "text", "value"),
    [
        ({"trim": True}, " \ta b\xa0", "a b"),
        ({"trim": True}, "  ", ""),
        ({"trim": True, "empty_as_null": True}, "  ", None),
        ({"empty_as_null": True}, " ", " "),
        ({"remove_quotes": True}, '"é"', "é"),
        ({"remove_quotes": True}, "''a''", "'a'"),
        ({"remove_quotes": True}, "'a\"", "'a\""),
        ({"remove_quotes": True}, '"', '"'),
        ({"remove_quotes": True, "trim": True}, " ' a ' ", " a "),
        ({"replace": {"a": "b", "bb": "c", ".": ""}}, "ab.x", "cx"),
        ({"replace": {"?": ""}, "empty_as_null": True, "default": "none"}, "??", "none"),
        ({"null_text": ["NA", "-"]}, "-", None),
        ({"null_text": "NA"}, "na", "na"),
        ({"null_text": "NA"}, " NA", " NA"),
        ({"max_length": 2, "trim": True}, " 名前 ", "名前"),
        ({"default": "x"}, "", ""),
        ({"type": "int", "null_text": "NA"}, " NA ", None),
        ({"type": "int", "null_text": "NA", "default": "7", "nullable": False}, "NA", 7),
        ({"type": "int", "default": "7"}, " ", 7),
        ({"type": "decimal(9,2)", "replace": {"€": ""}}, "1 234,50 €", Decimal("1234.50")),
        ({"type": "date", "format": "%d/%m/%Y", "default": "01/02/2024"}, None, date(2024, 2, 1)),
    ],
)
def test_rules_apply_in_order(convert, rules, text, value):
    assert convert({"type": "text"} | rules, text) == [value]


@pytest.mark.parametrize(
    ("rules", "text", "reason"),
    [
        ({"type": "text", "max_length": 2, "trim": True}, " abc ", "longer than 2 characters"),
        ({"type": "binary", "max_length": 2}, "名", "longer than 2 bytes"),
        ({"type": "text", "null_text": "NA", "nullable": False}, "NA", "needs a value"),
        ({"type": "int", "replace": {"€": ""}, "default": "0"}, "x €", "Not a number"),
    ],
)
def test_a_reject_shows_the_text_as_sent(convert, rules, text, reason):
    [fault] = convert(rules, text)
    assert isinstance(fault, ValueError) and reason in str(fault)


def test_a_columns_null_text_replaces_the_entitys(conform):
    columns = {"a": "int", "b": {"type": "text", "null_text": []}, "c": {"type": "text", "null_text": "-"}}
    read = conform("a,b,c\nNA,NA,NA\n1,-,-\n", columns, null_text="NA")
    assert read.rows == [(None, "NA", "NA"), (1, "-", None)]


def test_an_absent_column_takes_its_default(conform):
    read = conform("a\n1\n", {"a": "int", "b": {"type": "int", "default": "5", "nullable": False}})
    assert read.rows == [(1, 5)]
    assert read.warnings == ["in/f.csv: it lacks b, loaded as the `default`."]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"type": "int", "default": "1.5"}, "Not a whole number"),
        ({"type": "int", "default": " "}, "empty"),
        ({"type": "text", "default": "abc", "max_length": 2}, "longer than 2"),
    ],
)
def test_a_wrong_default_is_found_without_a_file(conform, column, message):
    [(keys, fault)] = check_layout(Layout(columns={"a": column}))
    assert keys == ("columns", "a", "default") and message in fault
    with pytest.raises(ConfigError, match=message):
        conform("a\n1\n", {"a": column})


@pytest.mark.parametrize(
    ("text", "value"), [("Old Name,b\n1,x\n", 1), ("new,b\n2,x\n", 2), ("old_name,new,b\n1,2,x\n", 2)]
)
def test_files_may_use_a_columns_former_name(conform, text, value):
    columns = {"new": {"type": "int", "renamed_from": "old_name"}, "b": "text"}
    assert conform(text, columns).rows == [(value, "x")]


@pytest.mark.parametrize(
    "rows",
    [
        "1.234;1\n1.234,5;1\n",
        "1.234;1\n45,38 €;1\n",
        "1.234;1\n1,234;1\n",
        "1.230;1\n2,345678;1\n",
        "1.234;1\n987;45,38\n",
        "(1.234);45,38\n2;1\n",
    ],
)
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("between", [0, 20_000])
def test_a_point_that_may_group_is_never_read_beside_decimal_commas(conform, rows, order, between):
    first, last = (f"{row};\n" for row in rows.splitlines()[::order])
    text = "a;b;c\n" + first + f"1;1;{'x' * 100}\n" * between + last
    with pytest.raises(BadData, match=r"column a.*`decimal_mark`"):
        conform(text, {"a": "decimal(12,3)", "b": "double", "c": "text"})


def test_a_decimal_mark_on_one_column_casts_doubt_on_the_next(conform):
    columns = {"a": "double", "b": {"type": "double", "decimal_mark": ","}}
    with pytest.raises(BadData, match="column a, row 1, may group thousands"):
        conform("a;b\n1.234;1.234\n", columns)
    assert conform("a;b\n1.234;1.234\n0.5;2,5\n", columns).rows == [(1.234, 1234), (0.5, 2.5)]


def test_a_column_survives_being_stored():
    column = Column(type="text", replace={"b": "a", "a": ""}, null_text=[], validate="a > ''", default="")
    assert {Column.model_validate_json(column.model_dump_json(exclude_none=True))} == {column}


@pytest.mark.parametrize(
    ("column", "entity", "message"),
    [
        ({"type": "int", "max_length": "3"}, {}, "int has no length"),
        ({"null_text": None}, {}, "Put it in quotes"),
        ({}, {"null_text": ["NA", None]}, "Put it in quotes"),
        ({"replace": {"a": None}}, {}, "needs a text to replace it"),
        ({"replace": "a"}, {}, "give each text with what replaces it"),
        ({"keep_last": "4", "protect": "hash"}, {}, "needs `protect: mask`"),
        ({"protect": "mask"}, {"key": "a"}, "a has `protect: mask`, which hides"),
        ({"calculated": "1", "trim": "true"}, {}, "not read from files"),
        ({"calculated": "1"}, {}, "all of them are calculated"),
        ({}, {"trailer": {}}, "to tell it from a row"),
        ({}, {"trailer": {"marker": "T"}, "format": "json"}, "only CSV files have one"),
        ({}, {"trailer": {"total_of": "a"}}, "needs `total_field`"),
        ({}, {"trailer": {"total_of": "b", "total_field": "2"}}, "'b' is not a column"),
        ({}, {"trailer": {"total_of": "a", "total_field": "2"}}, "int, bigint or decimal"),
    ],
)
def test_rules_that_cannot_work_are_errors(column, entity, message):
    with pytest.raises(ValidationError, match=message):
        EntitySettings(columns={"a": {"type": "text"} | column}, **entity)


def test_rules_apply_to_typed_input():
    sent = {"n": [-999, 5, 7], "raw": [b" a ", b"NA", b"\xff"], "Extra Price": [Decimal("1e-8"), None, None]}
    file, rejects = io.BytesIO(), []
    pq.write_table(pa.table(sent), file)
    columns = {
        "n": {"type": "int", "null_text": "-999", "default": "0"},
        "raw": {"type": "text", "trim": True},
    }
    layout = Layout(format="parquet", columns=columns, null_text="NA", new_columns="add")
    source = Source("f.parquet", lambda: io.BytesIO(file.getvalue()), file.tell())
    assert [row for batch in ConformedFile(source, layout, rejects.append) for row in batch.to_pylist()] == [
        {"n": 0, "raw": "a", "extra_price": "0.00000001", "stg_row_number": 1},
        {"n": 5, "raw": None, "extra_price": None, "stg_row_number": 2},
    ]
    assert rejects[0]["row"].to_pylist() == [3]
