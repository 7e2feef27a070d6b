"""Deliveries that depend on what became of earlier ones."""

import pytest

ORDERS = "shop.orders"


@pytest.mark.parametrize("full", [False, True])
def test_a_manifest_that_failed_once_still_takes_over_its_drop(site, full):
    site.drop("a.csv", [1])
    site.run()
    site.manifest(5, "shop/orders/a.csv", "b.csv", fullscanned=full)
    for rows in (["x"], [2]):
        site.land("b.csv", rows)
        site.run()
    assert site.placed() == [(5, 1), (5, 2)]


@pytest.mark.parametrize("order", [(1, 2, 3, 4), (1, 3, 4, 2), (2, 1, 3, 4)])
def test_a_file_that_several_batches_list_is_held_by_the_first_live_one(site, order):
    site.land("a.csv", [1])
    for batch in order:
        site.send(2, [2], fullscanned=True) if batch == 2 else site.manifest(batch, "a.csv")
        site.run()
    assert site.placed() == [(2, 2), (3, 1)]
    site.project.revert(ORDERS, 2)
    assert site.placed() == [(1, 1)]
    site.project.revert(ORDERS, 1)
    assert site.placed() == []
    site.project.replay(ORDERS, 3)
    assert site.placed() == [(3, 1)]
    site.project.replay(ORDERS, 1)
    assert site.ids() == [1]


def test_a_retry_with_a_corrected_pattern_takes_its_id_from_the_name(site):
    site.declare(pattern=r"(?<year>\d{4})-(?<day>\d\d)-(?<month>\d\d)")
    site.drop("2024-01-31.csv", [1])
    site.run()
    site.declare(pattern=r"(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)")
    assert site.project.retry().ok
    assert site.placed() == [(1_706_659_200_000, 1)]


@pytest.mark.parametrize("way", ["manifest", "command"])
def test_the_next_batch_under_the_same_name_leaves_a_failure_open_with_its_own_rows(site, way):
    for batch, rows in {1: [1, "x"], 2: [2]}.items():
        if way == "manifest":
            site.land("f.csv", rows)
            site.manifest(batch, "f.csv")
            report = site.run()
        else:
            report = site.project.load(ORDERS, site.write("f.csv", rows), batch=batch)
    assert site.statuses() == {1: "failed", 2: "loaded"}
    assert "ingest abort shop.orders 1" in report.batches[0].warnings[0]
    site.declare(max_rejected_percent=50)
    site.project.retry()
    assert site.placed() == [(1, 1), (2, 2)]


def test_a_b_a_ends_with_a_when_same_name_is_set_later(site):
    for row in (1, 2, 1):
        site.drop("f.csv", [row])
        site.run()
    site.declare(same_name="replace")
    site.run()
    assert (site.ids(), site.project.batches(status="failed")) == ([1], [])


def test_a_reverted_batch_stays_out_when_its_manifest_is_read_again(site):
    site.land("a.csv", [1])
    site.land("b.csv", [2])
    late = {"url": "late.csv", "batch": 1, "mandatory": False}
    site.manifest(9, {"url": "a.csv", "batch": 1}, late, {"url": "b.csv", "batch": 2})
    site.run()
    site.project.revert(ORDERS, 1)
    for path, rows in (("b.csv", [2, 3]), ("late.csv", [4]), ("b.csv", [2, 3, 5])):
        site.land(path, rows)
        site.run()
    assert site.ids() == [2, 3, 5]


def test_a_retried_replay_leaves_out_what_was_reverted_since(site):
    for batch in (1, 2):
        site.send(batch, [batch])
    site.run()
    site.declare(columns={"id": {"type": "int", "validate": "id > 1"}, "item": "text"})
    site.project.replay(ORDERS, [1, 2])
    site.declare()
    site.project.revert(ORDERS, 2)
    assert site.project.retry().ok
    assert site.ids() == [1]


def test_a_corrected_file_brings_its_reverted_set_back_whole(site):
    site.declare(files_per_drop=2)
    site.drop("2024/01/01/a.csv", [1])
    site.drop("2024/01/01/b.csv", [2])
    site.project.revert(ORDERS, site.run().batches[0].batch)
    site.drop("2024/01/01/b.csv", [3])
    site.run()
    assert (site.ids(), site.status_list()) == ([1, 3], ["loaded"])


def test_a_fix_is_not_mixed_with_the_next_set(site):
    site.declare(files_per_drop=2)
    for files in ({"a1": 1, "b1": "x"}, {"a2": 3}, {"b1": 2}, {"b2": 4}):
        for name, row in files.items():
            site.drop(f"{name}.csv", [row])
        site.run()
    assert site.rows("SELECT list(id ORDER BY id) FROM shop.orders GROUP BY stg_batch_id ORDER BY 1") == [
        ([1, 2],),
        ([3, 4],),
    ]


def test_a_set_loads_when_the_file_too_many_is_taken_away(site):
    site.declare(files_per_drop=2)
    paths = [site.drop(f"{row}.csv", [row]) for row in (1, 2, 3)]
    site.run()
    paths[0].unlink()
    assert site.project.retry().ok
    assert site.ids() == [2, 3]


def test_order_by_arrival_comes_after_ids_of_any_size(site):
    site.project.load(ORDERS, site.write("a.csv", [1]), batch=20240131120000, full=True)
    site.declare(order="arrival")
    site.project.load(ORDERS, site.write("b.csv", [2]), batch=1, full=True)
    assert site.ids() == [2]


@pytest.mark.parametrize("still_lies", [True, False])
def test_retrying_a_pruned_batch_holds_up_no_other(site, still_lies):
    path = site.drop("a.csv", [1, "x"])
    [batch] = site.run().batches
    site.project.abort(ORDERS, batch.batch)
    assert site.project.prune("0s").archived_files == 1
    still_lies or path.unlink()
    site.declare(max_rejected_percent=50)
    assert site.project.retry(ORDERS, batch.batch).ok == still_lies
    site.drop("b.csv", [2])
    assert site.run().ok
    assert site.ids() == [1] * still_lies + [2]


@pytest.mark.parametrize("remedy", ["revert", "correct"])
def test_the_batch_that_stops_a_change_of_type_can_be_dealt_with(site, remedy):
    site.send(1, "id,item\n1,7\n")
    site.send(2, "id,item\n2,x\n")
    site.run()
    site.declare(columns={"id": "int", "item": "int"})
    assert "files/2.csv" in site.project.replay(ORDERS).problems()[0]
    if remedy == "revert":
        site.project.revert(ORDERS, 2)
    else:
        site.send(2, "id,item\n2,8\n")
        site.run()
    assert site.project.replay(ORDERS).ok
    assert site.rows("SELECT item FROM shop.orders ORDER BY id") == [(7,), (8,)][: 1 + (remedy == "correct")]


def test_history_that_began_after_a_prune_can_be_built_again(site):
    for batch in range(1, 5):
        site.send(batch, [batch], fullscanned=True)
    site.run()
    site.project.prune("0s")
    for more in ({}, {"order_by": "item"}):
        site.declare(key="id", history=True, **more)
        assert site.run().ok
    assert site.ids("shop.orders_history") == [3, 4]


def test_retry_takes_an_overwritten_drop_of_a_keyed_entity_for_the_fix(site):
    site.declare(key="id")
    site.drop("f.csv", [1, "x"])
    site.run()
    site.drop("f.csv", [1, 2])
    assert site.project.retry().ok
    assert (site.ids(), site.project.batches(status="failed")) == ([1, 2], [])


def test_a_retry_that_was_held_up_is_finished_by_the_same_command(site):
    site.configure(lock_wait="0s")
    site.send(1, [1, "x"])
    site.run()
    site.declare(max_rejected_percent=50)
    with site.project.ledger.lock(ORDERS, "it"):
        assert site.project.retry().blocked
    site.project.retry()
    assert site.ids() == [1]


def test_a_lost_warehouse_is_built_again_though_the_next_batch_fails(site):
    site.send(1, [1])
    site.run()
    (site.root / "data/warehouse.duckdb").unlink()
    site.send(2, ["x"])
    site.run()
    assert site.ids() == [1]


def test_named_batches_do_not_wait_for_a_schedule_and_the_others_do(site):
    site.declare(schedule="0 0 1 1 *")
    for name, row in {"a": 1, "b": 2, "c": "x", "d": 4}.items():
        site.drop(f"{name}.csv", [row])
    _, _, bad, last = (batch.batch for batch in site.run().batches)
    assert site.project.load(ORDERS, site.landing / "shop/orders/b.csv").ok
    assert site.project.revert(ORDERS, bad, dry_run=True).batches[0].status == "aborted"
    assert site.project.revert(ORDERS, bad).ok
    site.project.abort(ORDERS, last)
    assert site.status_list() == ["queued", "loaded", "aborted", "aborted"]
    site.project.retry(ORDERS, last)
    assert site.ids() == [2, 4]
