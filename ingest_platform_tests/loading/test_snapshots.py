from datetime import date, timedelta

import pytest

ORDERS = "shop.orders"


def test_a_snapshot_supersedes_only_earlier_batches(site):
    site.send(1, [1])
    site.send(3, [3])
    site.run()
    site.send(2, [2], fullscanned=True)
    site.run()
    assert (site.ids(), site.statuses()) == ([2, 3], {1: "superseded", 2: "loaded", 3: "loaded"})


@pytest.mark.parametrize("full", [False, True])
def test_a_late_old_batch_is_archived_and_reported(site, full):
    site.send(5, [5], fullscanned=True)
    site.run()
    site.send(4, [4], fullscanned=full)
    [late] = site.run().batches
    assert (late.status, site.ids()) == ("superseded", [5])
    assert "Superseded on arrival" in late.warnings[0]


def test_order_by_arrival_serves_ids_that_do_not_grow(site):
    site.declare(order="arrival", load="snapshot")
    for batch in (5, 4, 9, 1):
        site.send(batch, [batch])
        site.run()
        assert site.ids() == [batch]


def test_a_second_full_manifest_loads_its_unchanged_file_too(site):
    site.land("a.csv", [1])
    site.land("b.csv", [2])
    site.manifest(1, "a.csv", "b.csv", fullscanned=True)
    site.run()
    site.land("b.csv", [3])
    site.manifest(2, "a.csv", "b.csv", fullscanned=True)
    site.run()
    assert site.placed() == [(2, 1), (2, 3)]


def test_all_batches_of_a_full_manifest_form_one_snapshot(site):
    for name, row in {"a": 1, "b": 2, "c": 3}.items():
        site.land(f"{name}.csv", [row])
    site.manifest(100, {"url": "a.csv", "batch": 10}, {"url": "b.csv", "batch": 20}, fullscanned=True)
    site.run()
    assert site.placed() == [(10, 1), (20, 2)]
    site.manifest(200, {"url": "a.csv", "batch": 10}, {"url": "c.csv", "batch": 30}, fullscanned=True)
    site.run()
    assert site.placed() == [(10, 1), (30, 3)]
    assert site.statuses() == {10: "loaded", 20: "superseded", 30: "loaded"}


@pytest.mark.parametrize(("rows", "cause"), [([], "is empty"), (range(49), "49 rows, under half")])
def test_a_snapshot_that_shrinks_fails_until_forced(site, rows, cause):
    site.send(1, range(100), fullscanned=True)
    site.send(2, rows, fullscanned=True)
    error = site.run().batches[1].error
    assert cause in error
    assert "ingest retry shop.orders 2 --force" in error
    assert not site.project.retry(ORDERS, 2).ok
    assert len(site.ids()) == 100
    assert site.project.retry(ORDERS, 2, force=True).ok
    assert site.ids() == list(rows)


@pytest.mark.parametrize(
    ("before", "after", "settings"), [(100, 50, {}), (99, 1, {}), (100, 0, {"allow_shrink": True})]
)
def test_a_snapshot_may_shrink_within_the_rule(site, before, after, settings):
    site.declare(load="snapshot", **settings)
    site.send(1, range(before))
    site.send(2, range(after))
    assert site.run().ok
    assert len(site.ids()) == after


def test_a_correction_cannot_empty_a_snapshot(site):
    site.project.load(ORDERS, site.write("a.csv", [1]), batch=1, full=True)
    assert "is empty" in site.project.load(ORDERS, site.write("a.csv", []), batch=1).batches[0].error
    assert site.ids() == [1]


def test_rows_come_back_as_first_read_when_a_snapshot_turns_out_to_be_none(site):
    site.declare(columns={"id": "int", "item": {"type": "text", "source": "old"}})
    site.send(1, "id,old\n1,kept\n")
    site.run()
    site.declare(columns={"id": "bigint", "item": "text"})
    site.send(2, [2], fullscanned=True)
    site.run()
    site.send(2, [2], fullscanned=False)
    site.run()
    assert site.rows("SELECT id, item FROM shop.orders ORDER BY id") == [(1, "kept"), (2, "item 2")]
    assert site.statuses() == {1: "loaded", 2: "loaded"}


def test_three_years_of_daily_snapshots_leave_the_newest_day(site):
    site.declare(load="snapshot")
    for n in reversed(range(1096)):
        site.drop(f"{date(2022, 1, 1) + timedelta(n):%Y/%m/%d}/orders.csv", [n])
    assert site.run().ok
    assert (site.ids(), site.status_list()) == ([1095], ["superseded"] * 1095 + ["loaded"])
