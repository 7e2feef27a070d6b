import gzip
from decimal import Decimal as D

import pytest

from ingest_platform.errors import BadData

ROWS = [(1, "a"), (2, "b")]
WORDS = [("Al", "Oulu"), ("Bo", "Pori")]


@pytest.mark.parametrize(
    "content",
    [
        "id,item\n1,a\n2,b",
        "\ufeffid;item\r\n1;a\r\n2;b\r\n",
        "id\titem\r1\ta\r2\tb\r",
        '"id"|"item"\n"1"|"a"\n"2"|"b"\n',
        "id, item\n1, a\n2, b\n",
        "id,item,\n1,a,\n2,b,\n",
        "id,item\n1,a,\n2,b,\n",
        ",id,,item\n,1,,a\n,2,,b\n",
        ",id,item\n,1,a\n,2,b\n",
        "sep=;\nid;item\n1;a\n2;b\n",
        "\n\nid,item\n\n1,a\n,\n2,b\n",
        "Orders\nid,item\n1,a\n2,b\n",
        "Orders,\n,\nid,item\n1,a\n2,b\n",
        "Orders\nOf today\nFor you\nBy us\n\nid;item\n1;a\n2;b\n",
        "Orders, by day, for you\nid,item\n1,a\n2,b\n",
        "Exported,2024-01-31\nBy,admin\n\nid,item\n1,a\n2,b\n",
        "Exported:,today\nid,item\n1,a\n2,b\n",
        "id,item\n1,a\nid,item\n2,b\n",
    ],
)
def test_the_table_is_found_with_no_setting(adder, content):
    draft = adder.add(content)
    assert (list(draft.columns), draft.settings) == (["id", "item"], {"format": "csv"})
    assert adder.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("name,city\nAl,Oulu\nBo,Pori\n", ["name", "city"], WORDS),
        ("People\n\nname,city\nAl,Oulu\nBo,Pori\n", ["name", "city"], WORDS),
        ("name,city\n\nAl,Oulu\nBo,Pori\n", ["name", "city"], WORDS),
        ("name,city\n", ["name", "city"], []),
        ("note\nhello\nx;y\n", ["note"], [("hello",), ("x;y",)]),
        ("name\nDoe, Jo\nRoe, Al\n", ["name"], [("Doe, Jo",), ("Roe, Al",)]),
        ("price\n1,5\n2,5\n", ["price"], [(D("1.5"),), (D("2.5"),)]),
        ("Counts\n\nn\n1\n2\n", ["n"], [(1,), (2,)]),
        ("a;b\n1,5;2,5\n", ["a", "b"], [(D("1.5"), D("2.5"))]),
        ("land,2020,2021\nFI,5,6\n", ["land", "c_2020", "c_2021"], [("FI", 5, 6)]),
        (",item\n1,a\n2,b\n", ["column_1", "item"], ROWS),
        ("1,a\n2,b\n", ["column_1", "column_2"], ROWS),
        ("1,\n2,b\n", ["column_1", "column_2"], [(1, None), (2, "b")]),
        ("Orders\n\n1;a\n2;b\n", ["column_1", "column_2"], ROWS),
        ("1\n2\n", ["column_1"], [(1,), (2,)]),
        ("id,\n1,a\n2,b\n", ["id_1", "column_2"], ROWS),
        ("id,id\n1,a\n2,b\n", ["id_1", "id_2"], ROWS),
        (",,x\n1,a,\n2,b,\n", ["column_1", "column_2", "x_3"], [(1, "a", None), (2, "b", None)]),
        ("A B,a_b\n1,a\n2,b\n", ["a_b_2", "a_b"], ROWS),
        ("stg_batch_id,no\n1,a\n2,b\n", ["c_stg_batch_id", "no"], ROWS),
        ('"a: ""b"" #c\nd",null\n1,a\n2,b\n', ["a_b_c_d", "null"], ROWS),
        ("*&,<<\n1,a\n2,b\n", ["column", "column_2"], ROWS),
        ("Määrä (€),名前\n1,a\n2,b\n", ["maara", "名前"], ROWS),
    ],
)
def test_any_header_or_none_ends_up_loadable(adder, content, names, rows):
    assert list(adder.add(content).columns) == names
    assert adder.rows() == rows


def test_source_is_written_only_where_the_name_would_not_match(adder):
    draft = adder.add("Trip ID,pickupTime,Fare ($)\n1,2,3\n")
    sources = {name: column.settings.get("source") for name, column in draft.columns.items()}
    assert sources == {"trip_id": None, "pickup_time": None, "fare": ["Fare ($)"]}


def test_the_whole_file_settles_a_delimiter_that_its_top_leaves_open(adder):
    adder.add("a,b;c\n" + "1,x;y\n" * 500 + "2,z\n")
    assert adder.rows()[-1] == (2, "z")


def test_the_columns_and_types_of_several_files_are_united(adder):
    adder.add("Trip ID,fare\n1,2\n", "Title\n\nnote;trip_id;FARE\nx;2;2.5\n", "fare,trip_id\n")
    assert adder.types() == {"trip_id": "int", "fare": "decimal(12,1)", "note": "text"}
    assert adder.rows() == [(1, 2, None), (2, D("2.5"), "x")]


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("Al,Oulu\nBo,Pori\n", {"header_lines": 0}, WORDS),
        ("People\nname,city\nAl,Oulu\nBo,Pori\n", {"header_lines": 2}, WORDS),
        ("id,5\n1,2\n", {"header_lines": 1}, [(1, 2)]),
        ("id~item\n1~a\n2~b\n", {"delimiter": "~"}, ROWS),
        ('id,item\n1,"a\n', {"quote": "none"}, [(1, '"a')]),
        ("id,item\n1,ä\n".encode("cp1252"), {"encoding": "windows-1252"}, [(1, "ä")]),
        ("id\titem\n1\tä\n".encode("utf-16"), {"encoding": "utf-16"}, [(1, "ä")]),
        ("id,item\n1,a\n2,b\n", {"name": "export.dat", "format": "csv"}, ROWS),
        (gzip.compress(b"id,item\n1,a\n2,b\n", mtime=0), {"name": "F.CSV.GZ"}, ROWS),
    ],
)
def test_what_the_caller_says_is_used_and_kept(adder, content, options, rows):
    adder.add(content, **options)
    assert adder.rows() == rows


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "it is empty"),
        ("\n \n", "no row can be read"),
        ("id,item\n1,ä\n".encode("cp1252"), "--encoding"),
        ("id,item\n".encode("utf-16-le"), "--encoding"),
        ("a;b\nx;1\ny;2;3\n", "row 2 cannot load. The row is too wide"),
        ("a,b,c\n1,2\n3,4\n", "row 1 cannot load. The row is too short"),
        ("a,b\n1,2,3\n4,5,6\n", "row 1 cannot load. The row is too wide"),
        ('a,b\n1,"x\n', "--quote"),
        ("id,5\n1,2\n", "line 1 may be its header or a row"),
        ("People\nname,city\nAl,Oulu\n", "its header may be on line 2"),
    ],
)
def test_a_file_that_would_not_load_is_refused_and_nothing_is_written(adder, content, words):
    with pytest.raises(BadData, match=rf"f\.csv: .*{words}"):
        adder.add(content)
    assert not (adder.site.root / "sources/new.yaml").exists()


def test_files_without_headers_must_have_the_same_fields(adder):
    with pytest.raises(BadData, match="cannot be matched by name"):
        adder.add("1,2\n", "1,2,3\n")


def test_broken_rows_are_skipped_when_asked(adder):
    draft = adder.add("a;b\nx;1\ny;z;3\nw;2\n", skip_broken=True)
    assert (adder.types(), draft.rows) == ({"a": "text", "b": "int"}, 2)
    assert "1 broken row was skipped" in draft.notes[0]


def test_a_last_row_that_looks_like_a_total_is_pointed_out(adder):
    assert "`trailer`" in adder.add("id,n\n1,2\nTotal,2\n", write=False).notes[0]
    assert not adder.add("id,n\nTotal,2\n1,2\n", write=False).notes


@pytest.mark.parametrize("title", ["Orders\n", '"Orders" of,today\n'])
def test_text_above_the_header_is_pointed_out(adder, title):
    assert "starts on line 2" in adder.add(f"{title}id,n\n1,2\n").notes[0]


def test_a_zero_byte_in_a_value_is_no_sign_of_another_encoding(adder):
    adder.add("a,b\n1,x\0y\n2,z\n")
    assert adder.rows() == [(1, "x\0y"), (2, "z")]
