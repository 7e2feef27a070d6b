import time
from datetime import UTC, datetime

import pytest

from ingest_platform import ConfigError
from ingest_platform.config.schedule import Schedule

ORDERS = "shop.orders"
SIX = {"cron": "0 6 * * *", "timezone": "Europe/Helsinki"}


@pytest.fixture
def at(monkeypatch):
    """Sets the ledger's clock to a time of day in UTC, on a day when Helsinki is two hours ahead."""
    return lambda *clock: monkeypatch.setattr(
        time, "time_ns", lambda: int(datetime(2030, 1, 15, *clock, tzinfo=UTC).timestamp()) * 10**9
    )


def test_what_lands_waits_for_the_next_tick(site, at):
    site.declare(schedule=SIX)
    at(3, 59)
    site.send(1, [1])
    report = site.run()
    assert (report.ok, report.batches[0].status) == (True, "queued")
    assert "2030-01-15 06:00 EET" in report.batches[0].error == report.scheduled[ORDERS]
    at(4, 1)
    site.send(2, [2])
    site.run()
    assert site.statuses() == {1: "loaded", 2: "queued"}
    assert site.project.run(now=True).batches[0].status == "loaded"


def test_a_person_does_not_wait_and_does_not_hurry_the_others(site, at):
    site.declare(schedule=SIX)
    at(10)
    site.send(2, [2])
    site.send(3, [3])
    site.run()
    site.project.load(ORDERS, site.write("a.csv", [1]), batch=1)
    assert site.statuses() == {1: "loaded", 2: "queued", 3: "queued"}
    site.project.revert(ORDERS, 2)
    site.declare(schedule=SIX, key="id")
    site.run()
    assert site.statuses() == {1: "loaded", 2: "aborted", 3: "queued"}
    assert site.ingest("run", "--now").returncode == 0
    assert site.ids("shop.orders_current") == [1, 3]
    assert [each.operation for each in site.project.operations(ORDERS)][-1] == site.rows(
        "SELECT arg_max(operation, committed_at) FROM _ingest.receipts"
    )[0][0]


def test_an_entity_has_its_systems_schedule_unless_it_says_otherwise(site):
    site.write(
        "sources/shop.yaml",
        "schedule: '@daily'\nentities:\n  a: {columns: {x: int}}\n"
        "  b: {columns: {x: int}, schedule: null}\n  c: {columns: {x: int}, schedule: '5 * * * *'}\n",
    )
    assert [e.schedule and e.schedule.cron for e in site.project.config.entities()] == [
        "@daily",
        None,
        "5 * * * *",
    ]


def test_a_tick_in_the_hour_that_summer_time_skips_is_not_lost():
    schedule = Schedule(cron="30 3 * * *", timezone="Europe/Helsinki")
    tick = datetime(2024, 3, 31, 1, tzinfo=UTC)
    assert schedule.last_tick(tick) == schedule.last_tick(tick.replace(hour=12)) == tick


@pytest.mark.parametrize("schedule", ["soon", "0 0 30 2 *", SIX | {"timezone": "Europe/Helsinky"}])
def test_a_wrong_schedule_is_named(site, schedule):
    site.declare(schedule=schedule)
    with pytest.raises(ConfigError, match=r"entities\.orders\.schedule"):
        site.project.check(offline=True)
