"""SQL models as assets."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from ingest_platform.orchestration import cursor

TOTAL, DOUBLE = ["dbo", "total"], ["dbo", "double"]
SUM = "-- kind: table\nSELECT sum(id)::int AS id FROM shop.orders"
FUSSY = "-- kind: table\nSELECT CASE WHEN id = 13 THEN error('unlucky') ELSE id END AS id FROM shop.orders"


@pytest.fixture
def rig(site, new_rig):
    site.write("models/dbo/total.sql", SUM)
    site.write("models/dbo/double.sql", "-- kind: table\nSELECT id * 2 AS id FROM dbo.total")
    return new_rig()


def test_they_are_built_once_after_a_burst_that_spans_ticks_and_has_a_bad_batch(site, rig):
    assert (rig.parents(TOTAL), rig.parents(DOUBLE)) == ({"shop/orders"}, {"dbo/total"})
    assert rig.rest() == []
    for batch, content in {1: [1], 2: "id,item\nx,y\n", 3: [3]}.items():
        site.send(batch, content)
        [request] = rig.tick()
        rig.execute(request)
    assert [result.success for result in rig.rest()] == [True]
    assert (site.ids("dbo.double"), rig.told(TOTAL), rig.told(DOUBLE)) == ([8], [1], [1])
    assert rig.told(TOTAL, "dagster/column_schema")[0].columns[0].name == "id"


def test_batches_that_never_stop_do_not_starve_them(site, rig, clock):
    site.send(1, [1])
    assert len(rig.tick()) == 1
    clock.now += cursor.LONGEST_BURST_SECONDS
    site.send(2, [2])
    assert rig.execute(rig.tick()[-1]).success
    assert site.ids("dbo.total") == [3]


def test_a_commands_build_is_shown_once_without_a_run(site, rig):
    site.project.load("shop.orders", site.write("own.csv", [1]))
    assert rig.rest() == []
    rig.cursor = None
    assert rig.rest() == []
    assert [record.run_id for record in rig.materializations(DOUBLE)] == [""]


def test_a_scheduled_model_waits_for_its_tick_or_a_click(site, rig, monkeypatch):
    site.write("models/dbo/total.sql", f"-- schedule: 0 0 1 1 *\n{SUM}")
    site.send(1, [1])
    rig.rest()
    site.send(2, [2])
    assert len(rig.rest()) == 1
    assert site.ids("dbo.total") == [1]
    assert rig.click(TOTAL).success
    rig.rest()
    assert site.ids("dbo.double") == [6]

    site.send(3, [3])
    rig.rest()
    later = datetime.now(UTC) + timedelta(days=366)
    monkeypatch.setattr("ingest_platform.modeling.models.datetime", SimpleNamespace(now=lambda _: later))
    assert len(rig.rest()) == 1
    assert site.ids("dbo.double") == [12]


def test_a_failed_model_is_red_with_its_cause_and_is_tried_at_growing_intervals(site, rig, clock):
    site.write("models/dbo/total.sql", FUSSY)
    site.write("models/dbo/other.sql", SUM)
    rig.reload()
    site.send(1, [13])
    rig.execute(*rig.tick())
    keys = set()
    for pause in (10, 20):
        [request] = rig.tick()
        keys.add(request.run_key)
        reason = rig.reason(rig.execute(request))
        assert all(words in reason for words in ("models/dbo/total.sql", "unlucky", "dbo.double is held up"))
        clock.now += pause - 1
        assert rig.tick() == []
        assert "dbo.total gets another run in 1 s" in rig.message
        clock.now += 1
    assert (len(keys), rig.told(["dbo", "other"]), rig.told(TOTAL)) == (2, [1], [])
    clock.now -= 10
    site.send(1, [1])
    assert all(result.success for result in rig.rest())
    assert site.ids("dbo.double") == [2]


def test_a_wrong_file_is_named_and_stops_no_load_or_retry(site, rig):
    site.write("models/dbo/total.sql", "SELEC 1 FRO")
    rig.reload()
    site.send(1, "id,item\n1,nut\nx,y\n")
    site.send(2, [2])
    assert len(rig.rest()) == 1
    assert "models/dbo/total.sql" in rig.checks(["landing"])[0].description
    assert "models/dbo/total.sql" in rig.reason(rig.click(DOUBLE))
    site.declare(max_rejected_percent=50)
    assert rig.materialize(1).success

    site.write("models/dbo/total.sql", SUM)
    rig.reload()
    rig.rest()
    assert site.ids("dbo.total") == [3]
