from datetime import date

import pytest

from ingest_platform.errors import BadData

SALES = [["region", "units"], ["North", 1], ["South", 2]]
COLUMNS = {"region": "text", "units": "int"}
ROWS = [("North", 1), ("South", 2)]


def test_columns_count_from_a_and_not_from_the_first_in_use(book, read):
    found = read(book([["b", "c", "d"], [1, 2, 3], [4, 5, 6]], "B1"), {"b": "int", "c": "int"}, range="B1:C3")
    assert (found.rows, found.warnings) == ([(1, 2), (4, 5)], "")


@pytest.mark.parametrize("cells", ["A2:C", "A2:C2", "Data!$A$2:$C$2", "'data '!a2:c900", "2:2"])
def test_a_header_under_a_title_takes_only_the_rows_with_values(book, read, cells):
    workbook = book([["Title"], ["a", "b", "c"], [1, 2, 3], [], [" "], [4, None, 6], [(None, "0.0")]])
    found = read(workbook, dict.fromkeys("abc", "int"), range=cells)
    assert (found.rows, found.warnings) == ([(1, 2, 3), (4, None, 6)], "")
    assert [row["stg_row_number"] for row in found.views["data"]] == [3, 6]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (["id", None, "id"], ["id0", "_c1", "id2"]),
        (["ID ", " ", "id"], ["id0", "_c1", "id2"]),
        ([None, None, "id"], ["_c0", "_c1", "id"]),
        (["Unit\nprice", 2024, (45292, "mmm yy")], ["unit_price", "2024", "2024-01-01"]),
    ],
)
def test_blank_and_repeated_names_get_their_position_in_the_range(book, read, header, names):
    found = read(book([header, [1, 2, 3]], "C2"), dict.fromkeys(names, "int"), range="C2:E2")
    assert (found.rows, found.warnings) == ([(1, 2, 3)], "")


def test_a_whole_sheet_starts_at_its_header(book, read):
    assert read(book([["Sales"], ["by", "region"], [], *SALES], "B2"), COLUMNS, sheet="Data").rows == ROWS


def test_a_view_without_a_header_takes_its_columns_in_order(book, read):
    assert read(book(SALES[1:], "B2"), COLUMNS, range="B2:C", header_rows=0).rows == ROWS


def test_an_excel_table_is_read_without_its_totals(book, read):
    workbook = book([*SALES, ["All", "=SUBTOTAL(109,C4:C5)"]], "B3").table("Sales", "B3:C6", totalsRowCount=1)
    for place in ({"table": "sales"}, {"range": "B3:C3"}, {"sheet": "Data"}):
        found = read(workbook, COLUMNS, **place)
        assert (found.rows, found.rejects) == (ROWS, [])


def test_a_growing_view_ends_above_another_excel_table(book, read):
    workbook = book([*SALES, [], ["item", "count"], ["nut", 9]]).table("Stock", "A5:B6")
    assert read(workbook, COLUMNS, range="A1:B1").rows == ROWS


def test_a_defined_name_gives_the_cells(book, read):
    workbook = book([*SALES, ["Elsewhere", 9]], "C5", "It's here").name("sales", "'It''s here'!$C$5:$D$7")
    assert read(workbook, COLUMNS, defined_name="Sales").rows == ROWS
    with pytest.raises(BadData, match="one rectangle"):
        read(workbook.name("lost", "#REF!"), COLUMNS, defined_name="lost")


def test_every_matching_sheet_is_read_with_its_name(book, read):
    workbook = book(SALES, name="2024-01").add_sheet("Notes", [["x"]])
    workbook.add_sheet("2024-02", [["units", "region"], [3, "East"], ["three", "West"]])
    month = {"type": "date", "format": "%Y-%m", "holds": "sheet"}
    found = read(workbook, COLUMNS | {"month": month}, sheets=r"\d{4}-\d\d", range="A1:B1")
    assert found.rows == [*((*row, date(2024, 1, 1)) for row in ROWS), ("East", 3, date(2024, 2, 1))]
    assert found.rejected_cells == ["'2024-02'!A3"]


def test_a_header_of_several_rows_joins_its_merged_groups(book, read):
    rows = [["Code", "Q1", None, "Q2"], [None, "In", "Out", "In", "Out"], [7, 1, 2, 3, 4]]
    workbook = book(rows).merge("A1:A2", "B1:C1", "D1:E1")
    joined = dict.fromkeys(["code", "q2_out", "q2_in", "q1_out", "q1_in"], "int")
    assert read(workbook, joined, range="A1:E2", header_rows=2).rows == [(7, 4, 3, 2, 1)]
    last_row = dict.fromkeys(["code", "in1", "out2", "in3", "out4"], "int")
    assert read(workbook, last_row, range="A2:E2").rows == [(7, 1, 2, 3, 4)]


def test_a_cell_merged_over_rows_belongs_to_each(book, read):
    workbook = book([SALES[0], ["North", 1], [None, 2], [None, 3], ["South"]]).merge("A2:A3", "A5:B6")
    assert read(workbook, COLUMNS, sheet="Data").rows == [
        ("North", 1),
        ("North", 2),
        (None, 3),
        ("South", None),
    ]
    assert read(workbook, COLUMNS, sheet="Data", fill_merged=False).rows[1] == (None, 2)


def test_heading_rows_become_a_column(book, read):
    workbook = book([SALES[0], ["Early", 5], ["Finland"], *SALES[1:], [], ["Sweden"], ["East", 3]])
    found = read(workbook, COLUMNS | {"country": {"type": "text", "holds": "heading"}}, sheet="Data")
    assert found.rows == [("Early", 5, None), *((*row, "Finland") for row in ROWS), ("East", 3, "Sweden")]


def test_a_view_stops_and_skips_where_it_is_told(book, read):
    workbook = book([*SALES, ["Nordics", 3], ["Totally", 4], [], ["West", 5], [" TOTAL "], ["East", 6]])
    kept = [*ROWS, ("Totally", 4)]
    assert read(workbook, COLUMNS, sheet="Data", skip="Nordic.*", stop_at="Total").rows == [
        *kept,
        ("West", 5),
    ]
    assert read(workbook, COLUMNS, sheet="Data", skip="Nordics", stop_at_blank=True).rows == kept


@pytest.mark.parametrize(
    "label",
    [
        "Total",
        "Grand total:",
        "Sum",
        "Finland total",
        "Yhteensä",
        "Total\xa0sales",
        "TOTAL*",
        "Gesamtergebnis",
    ],
)
@pytest.mark.parametrize("total", [3, "3"])
def test_a_total_that_adds_up_is_left_out_with_a_warning(book, read, label, total):
    workbook = book([*SALES, [label, total]])
    found = read(workbook, COLUMNS, sheet="Data")
    assert found.rows == ROWS
    assert "row 4 of sheet 'Data' is a total" in found.warnings
    assert read(workbook, COLUMNS, sheet="Data", keep_totals=True).rows == [*ROWS, (label, 3)]


def test_subtotals_and_their_total_are_left_out(book, read):
    workbook = book([*SALES, ["Subtotal", 3], ["East", 4], ["Subtotal", 4], ["Total", 7]])
    assert read(workbook, COLUMNS, sheet="Data").rows == [*ROWS, ("East", 4)]


@pytest.mark.parametrize(
    ("last", "warning"),
    [
        ([["Total", 9]], "may be a total"),
        ([[None, 3]], "may be a total"),
        ([[], ["* Estimate"]], "only text"),
    ],
)
def test_a_doubtful_last_row_is_loaded_with_a_warning(book, read, last, warning):
    found = read(book([*SALES, *last]), COLUMNS, sheet="Data")
    assert len(found.rows) == 3
    assert warning in found.warnings


def test_a_repeated_header_is_no_row(book, read):
    found = read(book([*SALES, *SALES]), COLUMNS, sheet="Data")
    assert found.rows == ROWS * 2
    assert "repeats the header" in found.warnings


@pytest.mark.parametrize(
    "where",
    [{"cell": "B1"}, {"cell": "Data!B1", "label": "as of"}, {"label": "As of"}, {"cell": "report_date"}],
)
def test_a_single_cell_goes_on_every_row(book, read, where):
    workbook = book([["As of:", date(2024, 3, 1)], *SALES]).name("report_date", "Data!$B$1")
    found = read(workbook, COLUMNS | {"day": {"type": "date", **where}}, range="A2:B2")
    assert found.rows == [(*row, date(2024, 3, 1)) for row in ROWS]
    found = read(workbook, COLUMNS | {"day": {"type": "int", **where}}, range="A2:B2")
    assert found.rejected_cells == ["Data!B1"] * 2


def test_column_rules_and_new_columns_work_as_for_any_file(book, read_views):
    columns = {
        "region": {"type": "text", "validate": "region <> 'South'"},
        "half": {"type": "int", "calculated": "length(region) / 2"},
    }
    views = {"data": {"sheet": "Data", "columns": columns}}
    found = read_views(book([*SALES, ["East", 3.5], ["NA", 4]]), views, null_text="NA", new_columns="add")
    assert found.rows == [("East", 2, "3.5"), (None, None, "4")]
    assert found.rejected_cells == ["Data!A2:B2", "Data!A3:B3", "Data!A3"]


@pytest.mark.parametrize(
    ("last", "is_doubtful"),
    [
        ([["Total", "EUR", 3]], True),
        ([["North", "Total", 3]], True),
        ([[None, None, 3], ["Unaudited"]], True),
        ([["Total Energies", "EUR", 7]], False),
    ],
)
def test_a_total_among_other_words_is_not_loaded_silently(book, read, last, is_doubtful):
    rows = [["region", "unit", "units"], ["North", "EUR", 1], ["South", "EUR", 2], *last]
    found = read(book(rows), COLUMNS | {"unit": "text"}, sheet="Data")
    assert len(found.rows) == len(rows) - 1
    assert ("row 4 of sheet 'Data' may be a total" in found.warnings) == is_doubtful


def test_a_row_of_data_named_like_the_next_title_does_not_end_the_view_silently(book, read):
    below = [[], ["Other"], ["kind", "count"]]
    found = read(book([*SALES, ["Other", 5], ["West", 6], *below]), COLUMNS, sheet="Data", stop_at="Other")
    assert "row 4 of sheet 'Data' looks like data but matches `stop_at`" in found.warnings
    assert not read(book([*SALES, *below]), COLUMNS, sheet="Data", stop_at="Other").warnings


@pytest.mark.parametrize("place", [{"table": "Sales"}, {"defined_name": "named"}])
def test_rows_typed_below_a_table_or_a_name_are_reported(book, read, place):
    workbook = book([*SALES, ["East", 7]]).table("Sales", "A1:B3").name("named", "Data!$A$1:$B$3")
    found = read(workbook, COLUMNS, **place)
    assert found.rows == ROWS
    assert "row 4 of sheet 'Data' has values just below" in found.warnings


def test_every_row_of_a_repeated_header_is_left_out(book, read):
    header = [["Q1"], ["in", "out"]]
    workbook = book([*header, [1, 2], *header, [3, 4]]).merge("A1:B1", "A4:B4")
    found = read(workbook, {"q1_in": "text", "q1_out": "text"}, range="A1:B2", header_rows=2)
    assert found.rows == [("1", "2"), ("3", "4")]


@pytest.mark.parametrize("where", [{"label": "Sent by"}, {"cell": "B1"}])
def test_an_empty_single_cell_is_reported(book, read, where):
    workbook = book([["Sent by", None, "Ann"], [], *SALES])
    found = read(workbook, COLUMNS | {"sender": {"type": "text"} | where}, range="A3:B3")
    assert "Data!B1, of column sender, is empty" in found.warnings
