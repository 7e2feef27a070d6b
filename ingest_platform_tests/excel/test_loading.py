import json
from datetime import date, datetime

import openpyxl
import pytest

from ingest_platform.scaffold.journal import SENT, journal_rows, write_journal

BOOK = "finance.book"
PATTERN = r"^book_(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)\.xlsx$"
ITEMS = {"range": "'Stock list'!B4:C4", "columns": {"id": "int", "item": "text"}}
PRICES = {"sheet": "Prices", "columns": {"id": "int", "day": {"type": "date", "holds": "file_date"}}}


@pytest.fixture
def stock(book):
    def make(*ids, price=1):
        workbook = book([["id", "item"], *([n, f"item {n}"] for n in ids)], "B4", "Stock list")
        return bytes(workbook.add_sheet("Prices", [["id"], [price]]))

    return make


def test_the_accounting_journal_loads_with_sidras_pattern_and_json(site):
    write_journal(site.root, "")
    assert site.run().ok
    table = site.project.query("FROM finance.journal_AccountingJournal_table ORDER BY stg_batch_id, Code")
    names = ["Code", "_c1", "Balance Sheet", *(f"{'Debit' if n % 2 else 'Credit'}{n}" for n in range(3, 13))]
    assert table.column_names[:13] == names
    loaded = [list(row.values()) for row in table.select(names).to_pylist()]
    assert loaded == [row for sent in SENT for row in journal_rows(sent)]
    own = site.rows("SELECT file_time, sheets::text FROM finance.journal ORDER BY stg_batch_id")
    assert own == [(sent, '["Accounting Journal"]') for sent in SENT]
    assert [batch.warnings for batch in site.project.batches("finance.journal")] == [[]] * 3


def test_all_views_commit_together_and_rejects_name_the_cell(site, declare, stock):
    declare(views={"items": ITEMS, "prices": PRICES})
    site.land("finance/book/a.xlsx", stock(1, "two", price="#DIV/0!"))
    site.run()
    [batch] = site.project.batches(BOOK)
    assert "a.xlsx, view items, cell 'Stock list'!B6, column id, value 'two'" in batch.error
    for table in (BOOK, f"{BOOK}_items", f"{BOOK}_prices"):
        assert site.rows(f"SELECT count(*) FROM {table}") == [(0,)]
    rejects = json.loads(site.ingest("rejects", BOOK, batch.batch, "--json").stdout)
    assert [(r["view"], r["cell"], r["row"], r["value"]) for r in rejects] == [
        ("items", "'Stock list'!B6", 6, "two"),
        ("prices", "Prices!A2", 2, "#DIV/0!"),
    ]
    summary = site.project.rejects(BOOK, batch.batch, summary=True, output=site.root / "back.xlsx")
    assert summary["cell"].to_pylist() == ["'Stock list'!B6", "Prices!A2"]
    assert openpyxl.load_workbook(site.root / "back.xlsx").active["H3"].value == "Prices!A2"

    declare(views={"items": ITEMS, "prices": PRICES}, max_rejected_percent=70)
    assert site.ingest("retry", BOOK, batch.batch).returncode == 0
    [batch] = site.project.batches(BOOK)
    assert (batch.rows_loaded, batch.rows_rejected, batch.views) == (1, 2, {"items": 1, "prices": 0})


def test_a_view_added_later_is_filled_by_a_replay(site, declare, stock):
    declare(pattern=PATTERN, views={"items": ITEMS})
    for day in (1, 2):
        site.land(f"finance/book/book_2024-03-0{day}.xlsx", stock(day, price=day * 10))
    site.run()
    declare(pattern=PATTERN, views={"items": ITEMS, "prices": PRICES})
    batches = site.project.batches(BOOK)
    assert [batch.views for batch in batches] == [{"items": 1}] * 2
    for batch in batches:
        assert site.ingest("replay", BOOK, batch.batch).returncode == 0
    assert [batch.views for batch in site.project.batches(BOOK)] == [{"items": 1, "prices": 1}] * 2
    prices = site.rows(f"SELECT id, day FROM {BOOK}_prices ORDER BY id")
    assert prices == [(10, date(2024, 3, 1)), (20, date(2024, 3, 2))]
    assert site.ids(f"{BOOK}_items") == [1, 2]
    assert site.rows(f"SELECT file_time FROM {BOOK} ORDER BY 1") == [(datetime(2024, 3, n),) for n in (1, 2)]


def test_a_revert_brings_back_a_snapshot_with_the_views_it_first_had(site, declare, stock, book):
    declare(pattern=PATTERN, load="snapshot", views={"items": ITEMS, "prices": PRICES})
    site.land("finance/book/book_2024-03-01.xlsx", stock(1, 2))
    site.run()
    declare(pattern=PATTERN, load="snapshot", views={"items": ITEMS | {"range": "New!A1:B1"}})
    site.land("finance/book/book_2024-03-02.xlsx", bytes(book([["id", "item"], [7, "x"]], name="New")))
    site.run()
    assert (site.ids(f"{BOOK}_items"), site.ids(f"{BOOK}_prices")) == ([7], [])
    assert site.ingest("revert", BOOK, max(site.statuses(BOOK))).returncode == 0
    assert site.ids(f"{BOOK}_items") == [1, 2]
    assert site.rows(f"SELECT day FROM {BOOK}_prices") == [(date(2024, 3, 1),)]


def test_a_dry_run_validates_a_workbook_and_changes_nothing(site, declare, stock):
    declare(views={"items": ITEMS, "prices": PRICES})
    good = site.ingest("load", BOOK, site.write("good.xlsx", stock(1, 2)), "--dry-run")
    assert (good.returncode, "would be loaded: 3 rows" in good.stderr) == (0, True)
    bad = site.ingest("load", BOOK, site.write("bad.xlsx", stock(1.5)), "--dry-run")
    assert (bad.returncode, "'Stock list'!B5" in bad.stdout) == (1, True)
    assert site.project.batches(BOOK) == []


@pytest.mark.parametrize(
    "rows",
    [
        [["id", "card"], ["4111-secret", "4111-secret"]],
        [["4111-secret", "4111-secret"], [1, 2]],
        [["id", "4111-secret"], [1, 2]],
        [["id", "card", "4111-secret"], ["x", 2, 3]],
    ],
)
def test_no_view_quotes_a_cell_when_another_has_a_protected_column(site, declare, book, monkeypatch, rows):
    monkeypatch.setenv("INGEST_PROTECTION_KEY", "k" * 44)
    clear = {"sheet": "Data", "columns": {"id": "int", "card": "text"}}
    declare(
        views={
            "clear": clear,
            "cards": {"sheet": "Data", "columns": {"card": {"type": "text", "protect": "hash"}}},
        }
    )
    site.land("finance/book/a.xlsx", bytes(book(rows)))
    site.run()
    [batch] = site.project.batches(BOOK)
    assert batch.status == "failed"
    assert "secret" not in f"{batch} {site.project.rejects(BOOK, batch.batch).to_pylist()}"
    assert not any(
        path.read_bytes().startswith(b"PK") for path in site.root.glob("data/archive/*/*") if path.is_file()
    )


def test_ten_views_parse_their_sheet_once(book, read_views, monkeypatch):
    from ingest_platform.formats.excel import workbook

    parsed, read_sheet = [], workbook.read_sheet
    monkeypatch.setattr(
        workbook, "read_sheet", lambda file, name: parsed.append(name) or read_sheet(file, name)
    )
    views = {f"v{n}": {"sheet": "Data", "columns": {f"c{n}": "int"}} for n in range(10)}
    found = read_views(book([[f"c{n}" for n in range(10)], range(10)]).add_sheet("Unused"), views)
    assert ([found.of(view) for view in views], parsed) == ([[(n,)] for n in range(10)], ["Data"])
