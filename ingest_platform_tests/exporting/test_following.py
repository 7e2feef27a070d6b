"""When exports run, what they write again, and what they tell."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

from ingest_platform.ledger import export_runs

ORDERS = "SELECT id FROM shop.orders"
NEW_YEAR = "0 0 1 1 *"


def state(dw, **later):
    [found] = dw.site.project.exports().states(datetime.now(UTC) + timedelta(**later))
    return found


def test_only_what_may_have_changed_is_written_again(dw):
    dw.configure(schemas=["dbo", "shop"])
    dw.site.declare("shop.other")
    dw.site.project.load("shop.other", dw.site.write("other.csv", [7]))
    dw.sql("CREATE TABLE dbo.theirs AS SELECT 1 id")
    dw.model("base.v", ORDERS)
    dw.model("dbo.through", "SELECT id FROM base.v")
    dw.model("dbo.stored", f"-- kind: table\n{ORDERS}")
    dw.model("dbo.on_theirs", "SELECT id FROM dbo.theirs")
    dw.model("dbo.clock", "SELECT now() AS at")
    dw.load([1])

    def written():
        return {name for name, status in dw.statuses().items() if status != "unchanged"}

    always, follow = (
        {"dbo.theirs", "dbo.on_theirs", "dbo.clock"},
        {"shop.orders", "dbo.through", "dbo.stored"},
    )
    assert written() == always | follow | {"shop.other"}
    assert written() == always
    dw.load([2])
    assert written() == always | follow
    dw.site.project.revert("shop.orders", dw.site.project.batches("shop.orders")[0].batch)
    assert written() == always | follow
    dw.model("base.v", "SELECT id + 1 AS id FROM shop.orders")
    assert written() == always | {"dbo.through"}
    assert dw.records("full_dbo_through.csv") == [["id"], ["3"]]


def test_run_exports_once_after_a_burst_and_touches_nothing_when_idle(dw):
    dw.model("dbo.ids", f"-- kind: table\n{ORDERS}")
    for batch in (1, 2, 3):
        dw.site.send(batch, [batch])
    [run] = dw.site.run().exports
    assert (run.number, run.objects[0].rows) == (1, 3)
    before = {path: path.stat().st_ctime_ns for path in dw.folder.iterdir()}
    assert dw.site.run().exports[0].status == "unchanged"
    assert {path: path.stat().st_ctime_ns for path in dw.folder.iterdir()} == before


def test_a_failed_model_and_the_views_on_it_are_not_exported(dw):
    dw.model(
        "base.t",
        "-- kind: table\nSELECT CASE WHEN id = 2 THEN error('no') ELSE id END AS id FROM shop.orders",
    )
    dw.model("dbo.v", "SELECT id FROM base.t")
    dw.load([1])
    dw.export()
    dw.load([2])
    assert "dbo.v: The model is not up to date: base.t failed" in dw.export().problems()[0]
    assert (dw.index["files"], dw.index["failed"][0]["stale_files"]) == ([], ["full_dbo_v.csv"])


def test_a_model_that_waits_for_its_schedule_is_marked_behind(dw):
    dw.model("base.t", f'-- kind: table\n-- schedule: "{NEW_YEAR}"\n{ORDERS}')
    dw.model("dbo.v", "SELECT id FROM base.t")
    dw.load([1])
    dw.export()
    dw.load([2])
    assert dw.export().ok
    assert dw.index["behind"] == {"dbo.v": "shop.orders changed after base.t was built"}
    dw.site.project.run(now=True)
    assert (dw.index["behind"], dw.index["files"][0]["rows"]) == ({}, 2)


def test_a_lost_warehouse_removes_no_file_of_a_declared_table(dw):
    dw.configure(schemas="shop")
    dw.load([1])
    dw.export()
    (dw.site.root / "data/warehouse.duckdb").unlink()
    assert (dw.statuses(), dw.names()) == ({"shop.orders": "failed"}, {"full_shop_orders.csv"})


def test_a_scheduled_export_waits_unless_it_is_asked_for(dw):
    dw.configure(schemas="shop", schedule=NEW_YEAR)
    dw.site.send(1, [1])
    assert (dw.site.run().exports, state(dw).status) == ([], "scheduled")
    assert state(dw, days=367).due
    os.utime(dw.site.root / "ingest.yaml", (0, 0))
    assert dw.site.run().exports[0].status == "exported"
    dw.site.send(2, [2])
    assert dw.site.run().exports == []
    assert dw.site.project.run(now=True).exports[0].objects[0].rows == 2
    assert (state(dw).status, state(dw, days=367).due) == ("current", True)


def test_the_state_follows_what_the_export_reads_and_needs_no_warehouse(dw):
    dw.site.declare(key="id")
    dw.site.declare("shop.other")
    dw.configure(include="shop.orders_*")
    dw.model("dbo.t", f"-- kind: table\n{ORDERS}")
    assert list(map(str, dw.site.project.exports().upstream("DW").tables)) == ["shop.orders_current", "dbo.t"]
    dw.load([1])
    first = state(dw)
    assert (first.due, first.last, state(dw).token) == (True, None, first.token)
    run = dw.export()
    dw.site.project.load("shop.other", dw.site.write("other.csv", [7]))
    with dw.connect():
        assert (state(dw).status, state(dw).last) == ("current", run)
    dw.site.send(5, [5])
    dw.site.project.take_in()
    assert not state(dw).due
    dw.site.project.load_queued()
    assert (state(dw).due, state(dw).waits_for) == (True, ["dbo.t"])
    assert state(dw).token != first.token
    assert [each.rows for each in dw.export().objects] == [2, 2]
    assert not state(dw).due
    dw.configure(include="shop.orders_*", compression="gzip")
    assert state(dw).due


def test_a_view_that_others_made_puts_the_export_behind_with_every_load(dw):
    dw.load([1])
    dw.sql(f"CREATE VIEW dbo.v AS {ORDERS}")
    dw.export()
    assert not state(dw).due
    dw.load([2])
    assert state(dw).due


def test_a_failed_export_is_due_again_after_a_pause_that_grows(dw):
    dw.configure({"lock_wait": "0s"})
    dw.parts("a")
    with dw.connect():
        assert "is locked" in dw.export().problems()[0]
        first = state(dw, seconds=31)
        assert (first.status, first.due, state(dw, seconds=-1).due) == ("failed", True, False)
        dw.export()
    assert state(dw, seconds=61).due
    assert state(dw).token != first.token
    assert (dw.site.run().ok, state(dw).last.failures) == (True, 0)


def test_the_command_tells_what_it_did_and_lists_the_log(dw):
    dw.parts("a", "a")
    dw.sql("CREATE VIEW dbo.bad AS SELECT error('no good') AS n")
    result = dw.site.ingest("export", "dw")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.splitlines() == [
        "Export dw: 2 files with 2 rows written, 1 object failed",
        "Export dw failed for dbo.bad: Invalid Input Error: no good",
    ]
    assert "no good" in dw.site.ingest("export", "--log").stdout
    [run] = json.loads(dw.site.ingest("export", "--log", "--json").stdout)
    assert (run["status"], run["messages"][0]["object"]) == ("failed", "dbo.bad")


def test_the_log_keeps_the_last_runs(dw, monkeypatch):
    monkeypatch.setattr(export_runs, "KEPT_RUNS", 2)
    for _ in range(3):
        dw.export()
    assert [run.number for run in dw.site.project.export_log()] == [2, 3]
    assert [run.number for run in dw.site.project.export_log("dw", limit=1)] == [3]


def test_a_project_without_exports_does_not_import_them(site):
    site.send(1, [1])
    code = "import sys, ingest_platform as p; p.Project().run(); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], cwd=site.root, capture_output=True, text=True)
    assert "ingest_platform.loading" in result.stdout
    assert "ingest_platform.exporting" not in result.stdout


def test_the_table_of_a_deleted_model_is_exported_with_a_warning(dw):
    dw.model("dbo.t", "-- kind: table\nSELECT 1 AS id")
    assert not dw.export().messages
    (dw.site.root / "models/dbo/t.sql").unlink()
    [message] = dw.export().messages
    assert (message.level, message.object) == ("warning", "dbo.t")
    assert dw.names() == {"full_dbo_t.csv"}


def test_a_lost_table_comes_back_by_the_command_that_its_message_names(dw):
    dw.configure(schemas=["dbo", "shop"])
    dw.model("dbo.t", "-- kind: table\nSELECT 1 AS id")
    dw.load([1])
    dw.export()
    (dw.site.root / "data/warehouse.duckdb").unlink()
    commands = [each.text.split("`")[1] for each in dw.export().messages]
    assert commands == ["ingest models", "ingest replay shop.orders --all"]
    dw.site.project.models()
    dw.site.project.replay("shop.orders")
    assert dw.export().ok


def test_the_log_can_be_read_while_a_model_is_wrong(dw):
    dw.export()
    dw.model("dbo.t", "SELEC 1")
    assert [run.number for run in dw.site.project.export_log()] == [1]
