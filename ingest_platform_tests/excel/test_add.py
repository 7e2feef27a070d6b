from datetime import date, datetime, time

import pytest

from ingest_platform.errors import BadData, UsageError

SALES = [["Region", "Units"], ["North", 1], ["South", 2]]
ROWS = [("North", 1), ("South", 2)]


@pytest.fixture
def added(site):
    """Adds and loads a workbook, and gives the rows of each view."""

    def add(workbook, **options):
        path = site.write("book.xlsx", bytes(workbook))
        draft = site.project.add("finance.book", path, **options)
        assert site.project.load("finance.book", path).ok
        return {
            name: site.rows(f"SELECT COLUMNS(lambda c: c NOT LIKE 'stg%') FROM finance.book_{name}")
            for name in draft.views
        }

    return add


@pytest.fixture
def draft(site):
    return lambda workbook, **options: site.project.add(
        "finance.book", site.write("book.xlsx", bytes(workbook)), write=False, **options
    )


def test_two_commands_load_a_report_with_several_tables(site, book):
    workbook = book(
        [["Monthly report"], ["Prepared by:", "Accounts"], [], ["Sales"], *SALES, ["Total", 3]], "B1"
    )
    workbook.put([["Stock"], ["Item", "Count", "Counted"], ["nut", 5, date(2024, 1, 31)]], "E4")
    workbook.put(
        [["Costs in 2024"], ["Kind", "Sum"], ["Rent", 9.5], [], ["* Figures are not audited yet"]], "B11"
    )
    workbook.add_sheet("Rates", [["Code", "Rate"], ["EUR", 1], ["All", 1]]).table(
        "Fx", "A1:B3", totalsRowCount=1
    )
    site.write("book.xlsx", bytes(workbook))
    said = site.ingest("add", "finance.book", "book.xlsx").stderr
    assert "4 views" in said
    assert "sales, from Data!B5:C5: 2 columns (1 text, 1 int) in 2 rows" in said
    assert "nut   5      2024-01-31" in said
    loaded = site.ingest("load", "finance.book", "book.xlsx")
    assert (loaded.returncode, loaded.stderr.count("\n")) == (0, 1)
    assert site.rows("SELECT region, units FROM finance.book_sales") == ROWS
    assert site.rows("SELECT item, counted FROM finance.book_stock") == [("nut", date(2024, 1, 31))]
    assert site.rows("SELECT kind, sum FROM finance.book_costs_in_2024") == [("Rent", 9.5)]
    assert site.rows("SELECT code FROM finance.book_fx") == [("EUR",)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["Sales report"], *SALES], ROWS),
        ([["Sales report"], ["As of", date(2024, 1, 1)], [], *SALES], ROWS),
        ([SALES[0], [], SALES[1], [], [], SALES[2]], ROWS),
        ([*SALES, [], ["Total", 3], ["Source: the ledger"]], ROWS),
        ([*SALES, ["Total", "=SUM(B2:B3)"]], ROWS),
        ([*SALES, ["East"]], [*ROWS, ("East", None)]),
        ([[" Region ", "Units "], ["North", " 1"], ["South", "2 "]], ROWS),
        ([["Region", 2023, 2024], ["North", 1, 2]], [("North", 1, 2)]),
        ([["Code", None, "Region", "Units"], [7, None, "North", 1]], [(7, None, "North", 1)]),
        ([["Name", "Town"], ["a", "b"], [], ["c", "d"]], [("a", "b"), ("c", "d")]),
        ([["Name"], ["a"], ["b"]], [("a",), ("b",)]),
        (SALES[1:], ROWS),
        *(([["Report"], [], ["Region", sign], *SALES[1:]], ROWS) for sign in ("#", "%", "€")),
        ([*SALES[:2], [], ["East", "n/a"], SALES[2]], [ROWS[0], ("East", None), ROWS[1]]),
        ([SALES[0], ["Finland"], *SALES[1:]], [(*row, "Finland") for row in ROWS]),
    ],
)
def test_one_table_is_found_among_what_people_type_around_it(added, book, rows, expected):
    assert added(book(rows, "B2")) == {"data": expected}


def test_merged_groups_join_the_names_and_a_merged_title_does_not(draft, book):
    rows = [["Report"], ["Code", "Q1", None, "Q2"], [None, "In", "Out", "In", "Out"], [7, 1, 2, 3, 4]]
    [view] = draft(book(rows).merge("A1:E1", "A2:A3", "B2:C2", "D2:E2")).views.values()
    assert view.settings == {"range": "Data!A2:E3", "header_rows": 2}
    assert list(view.columns) == ["code", "q1_in", "q1_out", "q2_in", "q2_out"]


def test_range_gives_the_view_data(site, book):
    site.write("book.xlsx", bytes(book([["Title"], ["id", None, "id"], [1, 2, 3]], name="My sheet")))
    assert site.ingest("add", "finance.book", "book.xlsx", "--range", "A2:C").returncode == 0
    assert site.ingest("load", "finance.book", "book.xlsx").returncode == 0
    assert site.rows("SELECT id0, _c1, id2 FROM finance.book_data") == [(1, 2, 3)]


@pytest.mark.parametrize(
    ("cells", "type", "settings"),
    [
        ([1, 2], "int", {}),
        ([1234567890123], "bigint", {}),
        ([(12.345, "0.00"), 1], "decimal(12,3)", {}),
        ([1 / 3], "double", {}),
        ([1.5, "2.25"], "decimal(12,2)", {}),
        ([1.5, "2,25"], "decimal(12,2)", {"decimal_mark": ","}),
        ([12, "007"], "text", {}),
        ([None] * 2000 + [1, "x"], "text", {}),
        ([1, "n/a"], "int", {"null_text": ["n/a"]}),
        ([True], "boolean", {}),
        ([date(2024, 1, 2)], "date", {}),
        ([date(2024, 1, 2), "31/01/2024", "01/02/2024"], "date", {"format": "%d/%m/%Y"}),
        ([date(2024, 1, 2), "01/02/2024"], "text", {}),
        ([date(2024, 1, 2), 45292], "text", {}),
        ([date(2024, 1, 2), datetime(2024, 1, 2, 3)], "timestamp", {}),
        ([time(9)], "time", {}),
        ([(1.5, "[h]:mm")], "text", {}),
        ([1, "#DIV/0!"], "int", {}),
    ],
)
def test_each_column_gets_the_narrowest_type_that_keeps_its_cells(draft, book, cells, type, settings):
    workbook = book([["n", "v"], *([n, cell] for n, cell in enumerate(cells))])
    column = draft(workbook, range="A1:B1").views["data"].columns["v"]
    assert (column.type, column.settings) == (type, settings)


def test_the_types_suit_all_the_workbooks(site, book):
    files = [site.write(f"{n}.xlsx", bytes(book([*SALES, ["East", n]]))) for n in (4, 4.5)]
    view = site.project.add("finance.book", files).views["data"]
    assert (view.rows, view.columns["units"].type) == (6, "decimal(12,1)")


def test_wrong_calls_are_explained(draft, book):
    with pytest.raises(UsageError, match="--range: 'x' is not a range"):
        draft(book(SALES), range="x")
    with pytest.raises(UsageError, match="need --range"):
        draft(book(SALES), header_lines=0)
    with pytest.raises(BadData, match="It has 'Data'"):
        draft(book(SALES), range="Other!A1:B1")
    with pytest.raises(BadData, match="no visible sheet has any values"):
        draft(book())


def test_only_a_totals_own_label_is_skipped(added, book):
    rows = [["Region", "Unit", "Units"], ["North", "kg", 1], ["South", "kg", 2]]
    assert len(added(book([*rows, ["East", "Total", 3]]))["data"]) == 3
