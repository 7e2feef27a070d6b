from datetime import date
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from ingest_platform import UsageError

ORDERS = "shop.orders"


def test_a_dry_run_reports_and_changes_nothing(site):
    site.declare(max_rejected_percent=50)
    path = site.write("a.csv", [1, 2, "x"])
    report = site.project.load(ORDERS, path, dry_run=True)
    assert [(b.status, b.rows_loaded, b.rows_rejected) for b in report.batches] == [("loaded", 2, 1)]
    assert report.rejects["value"].to_pylist() == ["x"]
    assert site.project.batches() == []
    assert not list((site.root / "data").glob("[aw]*"))
    assert site.project.load(ORDERS, path).batches[0].operation == 1
    assert site.project.load(ORDERS, path, dry_run=True).unchanged[0].status == "loaded"


def test_a_dry_run_knows_what_came_before(site):
    site.project.load(ORDERS, site.write("a.csv", range(100)), batch=5, full=True)

    def tried(name, rows, **options):
        [batch] = site.project.load(ORDERS, site.write(name, rows), dry_run=True, **options).batches
        return batch

    assert "under half" in tried("b.csv", [1], full=True).error
    assert tried("b.csv", [1], batch=4).status == "superseded"
    assert "same_name" in tried("a.csv", [7]).error
    assert tried("a.csv", range(101)).warnings == ["It takes the place of 100 rows."]


def test_a_dry_run_that_would_fail_exits_1(site):
    result = site.ingest("load", ORDERS, site.write("a.csv", [1, "x", "y"]), "--dry-run")
    assert (result.returncode, "would fail" in result.stderr) == (1, True)
    assert result.stdout.splitlines()[2].startswith("id ")


def test_plan_shows_table_changes_and_tries_recent_files(site):
    assert "create the table" in site.ingest("plan").stdout
    site.declare(columns={"id": "int", "item": "text", "old": "text"})
    site.send(1, "id,item,old\n1,a,\n")
    site.run()
    item = {"type": "text", "renamed_from": "item"}
    site.declare(columns={"id": "bigint", "name": item, "day": {"type": "date", "nullable": False}})
    [plan] = site.project.plan()
    assert plan.changes == [
        "change id from int to bigint",
        "rename item to name",
        "add day date",
        "keep old, which is no longer declared",
    ]
    assert "lacks day" in plan.trials[0].error
    assert site.ingest("plan", ORDERS).returncode == 1
    site.declare(columns={"id": "boolean", "item": "text", "old": "text"})
    result = site.ingest("plan")
    assert (result.returncode, "refused" in result.stdout, "would load 1 row" in result.stdout) == (
        2,
        True,
        True,
    )
    assert site.rows("SELECT id, item FROM shop.orders") == [(1, "a")]


def test_a_frame_loads_exactly_and_once(site):
    site.declare(columns={"id": "bigint", "price": "decimal(6,2)", "day": "date"})
    frame = pd.DataFrame({"id": [2**53 + 1, 2], "price": [0.1, None], "day": [date(2024, 1, 31), None]})
    assert site.project.load(ORDERS, frame, dry_run=True).batches[0].rows_loaded == 2
    for _ in range(2):
        assert site.project.load(ORDERS, frame.set_index("id")).ok
    assert site.rows("SELECT id, price, day FROM shop.orders ORDER BY id") == [
        (2, None, None),
        (2**53 + 1, Decimal("0.10"), date(2024, 1, 31)),
    ]


def test_an_arrow_table_goes_through_the_same_rules_and_can_be_retried(site):
    [batch] = site.project.load(ORDERS, pa.table({"id": [1.0, 1.5], "item": ["a", "b"]}), batch=1).batches
    assert (batch.status, site.project.rejects(ORDERS, 1)["value"].to_pylist()) == ("failed", ["1.5"])
    site.declare(columns={"id": "double", "item": "text"})
    site.project.retry()
    assert site.ids() == [1.0, 1.5]


@pytest.mark.parametrize("given", [pd.DataFrame({"id": [1, "x"]}), [], [5], 5])
def test_what_is_no_table_is_a_wrong_call(site, given):
    with pytest.raises(UsageError):
        site.project.load(ORDERS, given)
