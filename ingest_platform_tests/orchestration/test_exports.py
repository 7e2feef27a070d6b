"""Exports as assets."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import dagster as dg
import pytest

from ingest_platform.exporting.attempt import Attempt

DW = ["export-dw"]


@pytest.fixture
def rig(site, new_rig):
    site.declare(key=["id"])
    site.write("models/dbo/total.sql", "-- kind: table\nSELECT sum(id)::int AS id FROM shop.orders")
    configure(site)
    return new_rig()


def configure(site, **more):
    export = {"schemas": ["dbo"], "include": ["shop.orders_current"], "to": "out"}
    site.configure(exports={"dw": export | more})


def total(site):
    return int((site.root / "out/full_dbo_total.csv").read_text().split()[1])


def test_it_runs_once_after_the_models_and_misses_no_batch_that_loads_meanwhile(site, rig, monkeypatch):
    assert rig.parents(DW) == {"dbo/total", "shop/orders_current"}
    site.send(1, [1, 2])
    for expected in (["shop", "orders"], ["dbo", "total"]):
        [request] = rig.tick()
        assert dg.AssetKey(expected) in request.asset_selection
        rig.execute(request)

    def publish_after_a_load(attempt, publish=Attempt.publish):
        site.send(2, [4])
        site.project.take_in()
        site.project.load_queued()
        publish(attempt)

    with monkeypatch.context() as patch:
        patch.setattr(Attempt, "publish", publish_after_a_load)
        assert rig.execute(*rig.tick()).success
    assert total(site) == 3
    assert len(rig.rest()) == 2
    assert (total(site), rig.told(DW, "files"), rig.told(DW, "rows")) == (7, [2, 2], [3, 4])


def test_a_commands_export_is_shown_without_a_run_and_a_click_writes_deleted_files_again(site, rig):
    site.send(1, [1])
    site.run()
    assert rig.rest() == []
    assert [record.run_id for record in rig.materializations(DW)] == [""]
    (site.root / "out/full_dbo_total.csv").unlink()
    assert rig.click(["dbo", "total"], DW).success
    assert (total(site), rig.rest(), len(rig.materializations(DW))) == (1, [], 2)


def test_a_scheduled_export_waits_for_its_tick(site, rig, monkeypatch):
    configure(site, schedule="0 0 1 1 *")
    site.send(1, [1])
    rig.rest()
    assert rig.materializations(DW) == []
    later = datetime.now(UTC) + timedelta(days=366)
    clock = SimpleNamespace(now=lambda _: later, fromtimestamp=datetime.fromtimestamp)
    monkeypatch.setattr("ingest_platform.exporting.survey.datetime", clock)
    assert rig.execute(*rig.tick()).success
    assert total(site) == 1


def test_one_objects_failure_fails_the_run_with_its_message_and_the_others_are_written(site, rig):
    site.write("models/dbo/parts.sql", "SELECT id, id AS FilePart FROM shop.orders")
    configure(site, max_parts=1)
    rig.reload()
    site.send(1, [1, 2])
    *_, result = rig.rest()
    assert rig.reason(result).startswith("Export dw failed for dbo.parts")
    assert "Export dw failed for dbo.parts" in rig.message
    assert (total(site), rig.materializations(DW)) == (3, [])
