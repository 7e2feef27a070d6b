import pytest

from ingest_platform.errors import BadData

REQUIRED = {"a": "text", "b": {"type": "text", "nullable": False}}


def test_a_header_alone_is_a_file_of_no_rows(read):
    assert read("a,b\n").rows == read("a,b").rows == read("a,b\n", header_lines=1).rows == []


def test_a_new_column_is_reported(read):
    result = read("b,a,c\n3,4,5\n")
    assert (result.rows, result.new_columns) == ([("4", "3")], ["c"])
    assert result.warnings == ["f.csv: new columns are not loaded: 'c'. Declare them to load them."]
    result = read("b,a,c\n3,4,5\n", new_columns="add")
    assert result.new_columns == ["c"] and "added as text: c." in result.warnings[0]


def test_a_column_without_a_name_is_reported_if_it_holds_values(read):
    result = read(",a,b\n0,1,2\n")
    assert (result.rows, result.new_columns) == ([("1", "2")], [])
    assert "field 1 has no name" in result.warnings[0]


def test_an_absent_nullable_column_is_null(read):
    result = read("a\n1\n", {"a": "int", "b": "date"})
    assert (result.rows, result.warnings) == ([(1, None)], ["f.csv: it lacks b, loaded as NULL."])


def test_text_above_the_header_is_reported(read):
    assert read("Title\n\na,b\n1,2\n").warnings == [
        "f.csv: the header is on line 3. The text above it is not loaded."
    ]
    assert read("sep=,\n\n,\na,b\n1,2\n").warnings == []


@pytest.mark.parametrize(
    ("header", "columns", "row"),
    [
        ("Old Name,b", {"a": {"type": "int", "source": ["New", "old name"]}, "b": "int"}, (1, 2)),
        ("a,b", {"a": {"type": "int", "source": "other"}, "b": "int"}, (1, 2)),
        ("a,b", {"a": {"type": "int", "source": "b"}, "b": {"type": "int", "source": "a"}}, (2, 1)),
        ("a,b", {"a": "int", "copy": {"type": "text", "source": "a"}}, (1, "1")),
        ("ab,a_b", {"a_b": "int", "ab": "int"}, (2, 1)),
        ("ID,id", {"id": "int"}, (2,)),
        ("Ka\u0308ynti,STRASSE", {"käynti": "int", "straße": "int"}, (1, 2)),
        ('"x;y","p,q"', {"x;y": "int", "p,q": "int"}, (1, 2)),
    ],
)
def test_names_match(read, header, columns, row):
    assert read(f"{header}\n1,2\n", columns).rows == [row]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("1;2\n", {"skip_lines": 0}),
        ("sep=#\n1#2\n", {"skip_lines": 0}),
        ("b,a\n2,1\n", {"skip_lines": 0}),
        ("b,a\n2,1\n", {"skip_lines": 1}),
        ("\r\nb,a\r\n2,1\r\n", {"skip_lines": 1}),
        ("Title\nb,a\n2,1\n", {"skip_lines": 1}),
        ("Title\nb,a\n2,1\n", {"skip_lines": 2}),
        ("b,a\nkg,m\n2,1\n", {"skip_lines": 2}),
        ("a#b\n1#2\n", {"delimiter": "#"}),
        ("2|1\n", {"columns": ("b", "a")}),
        ("a,b\n2,1\n", {"columns": ("b", "a")}),
        ("a,b\n2,1\n", {"columns": ("b", "a"), "skip_lines": 1}),
        ("x,y\n2,1\n", {"columns": ("B", "A"), "skip_lines": 1}),
    ],
)
def test_what_the_sender_says_wins(read, content, options):
    result = read(content, options=options)
    assert (result.rows, result.numbers, result.warnings) == ([("1", "2")], [1], [])


def test_options_win_over_settings(read):
    options = {"delimiter": "|", "skip_lines": 0}
    assert read("1|2\n", options=options, delimiter=";", header_lines=3).rows == [("1", "2")]


def test_a_value_that_is_a_name_is_still_a_value(read):
    assert read("a,x\ny,b\n", header_lines=0).rows == [("a", "x"), ("y", "b")]
    assert read("x\na\n", "a", header_lines=0).rows == read("a\nx\na\n", "a").rows == [("x",), ("a",)]
    assert read("x\na\n", "a", options={"columns": ("a",)}).rows == [("x",), ("a",)]


def test_a_title_that_is_a_name_does_not_swallow_the_rows(read):
    result = read("A\n1;2\n3;4\n")
    assert (result.rows, len(result.rejects)) == ([], 2)


def test_declared_order_under_a_foreign_header_is_never_silent(read):
    result = read("x,y\n1,2\n", header_lines=1)
    assert result.rows == [("1", "2")]
    assert "fields are taken in declared order" in result.warnings[0]


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("1,2\n", {}, "f.csv: no header .* `header_lines: 0`"),
        ("\n \n", {}, "no header"),
        ("a,b\n1,2\n", {"delimiter": ";"}, "no header .* when split at ';'"),
        ("a\n1\n", {"columns": REQUIRED}, "lacks b, which cannot be null"),
        ("a\n", {"columns": REQUIRED}, "lacks b, which cannot be null"),
        ("a,c\n1,2\n", {}, "lacks b, and has the undeclared 'c'.* `source`"),
        ("c,a\n1,2\n", {"header_lines": 1}, "lacks b, and has the undeclared 'c'"),
        (",a\n1,2\n", {}, "lacks b, and has the undeclared field 1"),
        ("a,b,c\n", {"new_columns": "fail"}, "undeclared 'c'.* `new_columns: warn`"),
        ("a,b,a\n1,2,3\n", {}, r"fields 1 \(a\) and 3 \(a\) are both column a"),
        ("Title\nMore\na,b\n1,2\n", {"header_lines": 1}, "header is on line 3.* `header_lines`"),
        ("1,5;x\n", {"header_lines": 0}, "both ',' and ';' split .* `delimiter`"),
        ("1,2,3\n", {"header_lines": 0}, "no usual delimiter splits its rows into 2 fields"),
        ("a,b\n", {"options": {"delimiter": "§"}}, "cannot separate fields"),
        ("a,b" + ",x" * 5000 + "\n", {}, "more than 5,000 columns"),
    ],
    ids=lambda given: str(given)[:30],
)
def test_refusals(read, content, settings, message):
    with pytest.raises(BadData, match=message):
        read(content, **settings)
