import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from ingest_platform.config import Layout
from ingest_platform.conform import check_layout
from ingest_platform.errors import ConfigError


def calculated(type, expression, **rules):
    return {"type": type, "calculated": expression, **rules}


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (calculated("decimal(9,2)", "n * price"), Decimal("7.50")),
        (calculated("int", "n * 1.000"), 3),
        (calculated("decimal(9,2)", "round(price / n, 2)"), Decimal("0.83")),
        (calculated("double", "price / n"), 2.5 / 3),
        (calculated("text", "stg_file_name || ':' || stg_row_number -- where from"), "in/f.csv:1"),
        (calculated("text", '"The Note".upper()'), "A;B"),
        (calculated("boolean", "N > 2"), True),
        (calculated("date", "make_date(2024, n, 1) + 1", format="%d/%m/%Y"), date(2024, 3, 2)),
        (calculated("date", "'01/0' || n || '/2024'", format="%d/%m/%Y"), date(2024, 3, 1)),
        (calculated("date", "NULL::date", format="%d/%m/%Y", default="01/02/2024"), date(2024, 2, 1)),
        (calculated("timestamptz", "TIMESTAMPTZ '2024-01-01 12:00'"), datetime(2024, 1, 1, 12, tzinfo=UTC)),
        (calculated("json", "{'n': list_transform([1], lambda x: x + n)}"), '{"n":[4]}'),
        (calculated("int", "(to_json(n) -> '$')::int + len([x for x in [n, n]])"), 5),
        (calculated("binary", "unhex('00ff')"), b"\0\xff"),
        (calculated("int", "NULL"), None),
    ],
)
def test_a_calculated_value(conform, column, value):
    columns = {"x": column, "n": "int", "price": "decimal(9,2)", "The Note": "text"}
    read = conform("n,price,the note\n3,2.5,a;b\n", columns)
    assert ([row[0] for row in read.rows], read.warnings) == ([value], [])


def test_calculated_columns_follow_each_other_and_take_no_field(conform):
    columns = {"c": calculated("int", "b * 2"), "a": "int", "b": calculated("int", "a + z"), "z": "int"}
    assert conform("1;2\n", columns, header_lines=0).rows == [(6, 1, 3, 2)]
    assert "'c'" in conform("a,z,c\n1,2,9\n", columns).warnings[0]


def test_a_result_is_never_rounded(conform):
    read = conform("a\n4\n3\n", {"a": "int", "half": calculated("int", "a / 2")})
    assert (read.rows, read.rejects) == ([(4, 2)], [(2, "half", "1.5")])


@pytest.mark.parametrize(
    ("expression", "good", "bad"),
    [
        ("a::int", "1", "x"),
        ("1 / a::int", "1", "0"),
        ("a::int * 2147483647 // 2147483647", "1", "2"),
        ("hour(timezone(a, TIMESTAMPTZ '2024-01-01 00:00Z'))", "Europe/Paris", "Nowhere/City"),
    ],
)
def test_an_error_rejects_only_its_row(conform, expression, good, bad):
    read = conform(f"a\n{good}\n{bad}\n{good}\n", {"a": "text", "x": calculated("int", expression)})
    assert (read.rows, read.rejects) == ([(good, 1)] * 2, [(2, "x", None)])
    assert "gives an error" in read.reasons[0]


def test_false_rejects_a_row_and_null_does_not(conform):
    columns = {"a": {"type": "int", "validate": "a < b"}, "b": "int"}
    read = conform("a,b\n1,2\n 03,2\n,2\n", columns)
    assert (read.rows, read.rejects) == ([(1, 2), (None, 2)], [(2, "a", " 03")])
    assert read.reasons == ["The row fails the column's `validate`: a < b"]


def test_all_faults_come_at_once_but_none_that_follows_from_another(conform):
    columns = {
        "a": {"type": "int", "validate": "a IS NOT NULL"},
        "b": {"type": "int", "validate": "b > 0"},
        "c": calculated("int", "a + 1", nullable=False),
        "d": calculated("int", "c + 1", validate="d IS NOT NULL"),
        "e": calculated("int", "b * 2", validate="e > 0"),
    }
    assert conform("a,b\nx,-1\n", columns).rejects == [(1, "a", "x"), (1, "b", "-1"), (1, "e", "-2")]


def test_results_stay_with_their_rows_in_a_long_file(conform):
    columns = {"a": {"type": "int", "validate": "a % 9999 > 0"}, "b": "text", "c": calculated("int", "-a")}
    read = conform("a,b\n" + "".join(f"{row},{'x' * 80}\n" for row in range(1, 30_001)), columns)
    assert len(read.batches) > 1 and all(a == -c for a, _, c in read.rows)
    assert [row for row, *_ in read.rejects] == [9999, 19998, 29997]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "not one SQL expression"),
        ("a +", "not one SQL expression"),
        ("a, a", "not one SQL expression"),
        ("a; SELECT 1", "not one SQL expression"),
        ("a) + (a", "not one SQL expression"),
        ("a FROM t", "not one SQL expression"),
        ("a WHERE a > 1", "not one SQL expression"),
        ("(SELECT 1 FROM 'other.csv')", "subquery"),
        ("sum(a)", "several rows"),
        ("geomean(a)", "several rows"),
        ("unnest([a, a])", "several rows"),
        ("row_number() OVER ()", "window"),
        ("COLUMNS('a')", "COLUMNS"),
        ("$1", "parameter"),
        ("random()", "can change"),
        ("year(now())", "can change"),
        ("year(current_date)", "can change"),
        ("current_date.year()", "can change"),
        ("year(age(TIMESTAMP '2000-01-01'))", "can change"),
        ("aa + 1", "'aa' is not a column. Did you mean 'a'?"),
        ("no_such(a)", "no_such"),
        ("upper(a)", "upper(INTEGER)"),
        ("x + 1", "x reads x"),
    ],
)
def test_a_wrong_expression_is_found_without_a_file(conform, expression, message):
    columns = {"a": "int", "x": calculated("int", expression)}
    [(keys, fault)] = check_layout(Layout(columns=columns))
    assert keys == ("columns", "x", "calculated") and message in fault
    with pytest.raises(ConfigError, match=r"columns\.x\.calculated"):
        conform("a\n1\n", columns)


def test_a_circle_and_a_condition_that_is_none_are_both_found():
    columns = {
        "a": {"type": "int", "validate": "a + 1"},
        "b": calculated("int", "c"),
        "c": calculated("int", "b"),
    }
    condition, circle = (message for _, message in check_layout(Layout(columns=columns)))
    assert "gives INTEGER" in condition and "b reads c" in circle


def test_duckdb_is_imported_only_for_expressions():
    script = (
        "import sys; from ingest_platform import config, conform\n"
        "conform.check_layout(config.Layout(columns={'a': 'int'})); sys.exit('duckdb' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
