import pytest

from ingest_platform.errors import BadData

COLUMNS = {"a": "text", "b": "decimal(9,2)"}
BOTH = {"marker": "TRL", "count_field": 2, "total_field": 3, "total_of": "b"}


@pytest.mark.parametrize(
    ("last", "trailer"),
    [
        ("TRL,2,3.30\n", BOTH),
        ('"trl", 0002 ,3.3,,,,\r\n\r\n,\n  \n\x1a', BOTH),
        ("TRL,2,3.3", BOTH),
        ("2\n", {"count_field": 1}),
        ("Rows: 3\n", {"marker": "Rows:", "count_field": 1, "count_includes": "header"}),
        ("T0004\n", {"marker": "T", "count_field": 1, "count_includes": ["header", "trailer"]}),
        (",3.30\n", {"total_field": 2, "total_of": "b"}),
        ("EOF\n", {"marker": "EOF"}),
    ],
)
@pytest.mark.parametrize("is_tiny", [False, True])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_trailer_that_agrees_is_no_row(read, request, last, trailer, is_tiny, end):
    if is_tiny:
        request.getfixturevalue("tiny_blocks")
    file = read(f'a,b{end}"x\nTRL",1.1{end}y,2.2{end}{last}', COLUMNS, trailer=trailer)
    assert ([row[0] for row in file.rows], file.rejects) == (["x\nTRL", "y"], [])


@pytest.mark.parametrize(
    ("rows", "trailer", "message"),
    [
        ("x,1\nTRL,2,1\n", BOTH, "row count of 2, but the file has 1"),
        ("x,1\nTRL,1,1.01\n", BOTH, r"total of 1\.01, but b adds up to 1\.00\."),
        ("x,1\ny,?\nz\nTRL,3,5\n", BOTH, "adds up to 1.00, without 2 of its rows"),
        ("x,1\nTRL,1\n", BOTH, "field 3 of its last row is no total of b. It is empty"),
        ("x,1\nTRL,1,1.001\n", BOTH, "no total of b. The number has more decimals"),
        ("x,1\ny,2\n", BOTH, "no trailer: its last row does not start with 'TRL'"),
        ("x,1\nTRL,1,1\ny,2\n", BOTH, "no trailer"),
        ("x,1\ny,2\n", {"count_field": 1}, "no trailer: field 1 of its last row is no row count"),
        ("", BOTH, "it has no trailer"),
        ('x,1\ny,2\n"z', BOTH, "row 3 has a quote that does not close"),
    ],
)
def test_a_file_that_disagrees_or_is_cut_off_is_refused(read, rows, trailer, message):
    with pytest.raises(BadData, match=message):
        read("a,b\n" + rows, COLUMNS, trailer=trailer)


def test_rejected_rows_count_and_defaults_do_not(read):
    columns = {"a": "int", "b": {"type": "int", "default": "9", "validate": "b > 0"}}
    file = read("a,b\nx,5\n1,-2\n2,\nshort\nTRL,4,3\n", columns, trailer=BOTH)
    assert (file.rows, len(file.rejects)) == ([(2, 9)], 3)


def test_a_total_is_exact_beyond_its_columns_range(read):
    most = 2**63 - 1
    file = read(f"a,b\nx,{most}\ny,{most}\nTRL,2,{2 * most}\n", {"a": "text", "b": "bigint"}, trailer=BOTH)
    assert len(file.rows) == 2


@pytest.mark.parametrize(
    ("text", "columns", "settings", "count"),
    [
        ("a;b\nx;1.234,5\nTRL;1;1.234,50\n", COLUMNS, {}, 1),
        ("b\n1\n2\nTRL;2;3\n", {"b": "int"}, {}, 2),
        ("a,b\nTRL,0,0\n", COLUMNS, {}, 0),
        ("TRL|0|0\n", COLUMNS, {"header_lines": 0}, 0),
        ("x|1\nTRL|1|1\n", COLUMNS, {"header_lines": 0}, 1),
    ],
)
def test_the_trailer_follows_the_files_dialect(read, text, columns, settings, count):
    file = read(text, columns, trailer=BOTH, **settings)
    assert (len(file.rows), file.rejects) == (count, [])


def test_a_short_trailer_does_not_hide_that_rows_end_in_delimiters(read):
    assert read("a,b\nx,y,\n1\n", trailer={"count_field": 1}).rows == [("x", "y")]
