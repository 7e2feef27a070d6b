import time

import pytest

ORDERS = "shop.orders"
DAY = "2024/01/31/"


@pytest.mark.parametrize("folder", [DAY, ""])
def test_the_files_of_a_drop_wait_for_each_other(site, folder):
    site.declare(files_per_drop=2, load="snapshot")
    site.drop(f"{folder}a.csv", [1])
    report = site.run()
    assert (report.batches, list(report.waiting)) == ([], [f"shop/orders/{folder}a.csv"])
    site.drop(f"{folder}b.csv", [2])
    site.run()
    assert (site.ids(), site.status_list()) == ([1, 2], ["loaded"])
    site.drop(f"{folder}b.csv", [2, 3])
    site.run()
    assert (site.ids(), site.status_list()) == ([1, 2, 3], ["loaded"])


@pytest.mark.parametrize("folder", [DAY, ""])
def test_fixing_one_file_loads_the_whole_drop(site, folder):
    site.declare(files_per_drop=2)
    site.drop(f"{folder}a.csv", [1])
    site.drop(f"{folder}b.csv", ["x"])
    site.run()
    site.drop(f"{folder}b.csv", [2])
    site.run()
    assert (site.ids(), site.status_list()) == ([1, 2], ["loaded"])


def test_overwritten_files_are_the_next_snapshot_even_if_one_is_unchanged(site):
    site.declare(files_per_drop=2, load="snapshot")
    site.drop("a.csv", [1])
    site.drop("b.csv", [2])
    site.run()
    site.drop("a.csv", [1])
    site.run()
    site.drop("b.csv", [3])
    site.run()
    assert (site.ids(), site.status_list()) == ([1, 3], ["superseded", "loaded"])
    assert site.run().batches == []


@pytest.mark.parametrize("ending", ["arrives", "forced"])
def test_a_drop_that_stays_short_fails(site, ending):
    site.configure(manifest_wait="0.1s")
    site.declare(files_per_drop=2)
    site.drop(f"{DAY}a.csv", [1])
    site.run()
    time.sleep(0.1)
    site.run()
    assert "has 2 files" in site.project.retry().batches[0].error
    if ending == "arrives":
        site.drop(f"{DAY}b.csv", [2])
        site.run()
    else:
        site.project.retry(force=True)
    assert (site.ids(), site.status_list()) == ([1, 2] if ending == "arrives" else [1], ["loaded"])


def test_a_file_too_many_fails(site):
    site.declare(files_per_drop=2, load="snapshot")
    for name, row in {"a": 1, "b": 2, "c": 3}.items():
        site.drop(f"{DAY}{name}.csv", [row])
        report = site.run()
    assert "this one has 3" in report.batches[0].error
    assert site.ids() == [1, 2]


def test_a_batch_outside_the_valid_days_fails(site):
    site.declare(valid_from="2024-01-02", valid_to="2024-01-03")
    for day in (1, 2, 3, 4):
        site.drop(f"2024/01/0{day}/a.csv", [day])
    site.drop("today.csv", [5])
    report = site.run()
    assert ["valid_from" in b.error for b in report.batches if b.error] == [True, False, False]
    assert site.ids() == [2, 3]
    site.declare()
    site.project.retry()
    assert site.ids() == [1, 2, 3, 4, 5]
