import pytest

from ingest_platform import Project, UsageError

ORDERS = "shop.orders"


@pytest.mark.parametrize("full", [False, True])
def test_the_same_files_load_once(site, full):
    files = [site.write("a.csv", [1]), site.write("b.csv", [2])]
    [batch] = site.project.load(ORDERS, files, full=full).batches
    again = site.project.load(ORDERS, *files, full=full)
    assert (again.batches, again.unchanged, site.ids()) == ([], [batch], [1, 2])


def test_only_the_new_files_of_a_wider_list_load(site):
    site.project.load(ORDERS, a := site.write("a.csv", [1]), batch=1)
    [batch] = site.project.load(ORDERS, a, site.write("b.csv", [2]), batch=2).batches
    assert site.placed() == [(1, 1), (2, 2)]
    assert "./a.csv" in batch.warnings[0]


def test_a_file_in_the_landing_area_is_not_loaded_again_by_a_scan(site):
    site.project.load(ORDERS, site.drop("a.csv", [1]))
    assert site.run().batches == []
    assert site.ids() == [1]


def test_a_moved_project_remembers_its_files(site, tmp_path):
    site.send(1, [1])
    site.run()
    site.project.load(ORDERS, site.write("a.csv", [2]))
    site.root = site.root.rename(tmp_path / "moved")
    site.run()
    site.project.load(ORDERS, site.root / "a.csv")
    assert site.ids() == [1, 2]


@pytest.mark.parametrize("verb", ["load", "retry"])
def test_a_failed_command_is_mended_by_fixing_its_file(site, verb):
    files = [site.write("a.csv", [1]), site.write("b.csv", ["x"])]
    [failed] = site.project.load(ORDERS, files).batches
    site.write("b.csv", [2])
    report = site.project.load(ORDERS, files) if verb == "load" else site.project.retry(ORDERS, failed.batch)
    assert report.ok
    assert (site.ids(), site.statuses()) == ([1, 2], {failed.batch: "loaded"})


def test_retry_reads_the_archive_when_the_file_is_gone(site):
    path = site.write("a.csv", ["A1"])
    site.project.load(ORDERS, path, batch=1)
    path.unlink()
    site.declare(columns={"id": "text", "item": "text"})
    assert site.project.retry(ORDERS, range(0, 10)).ok
    assert site.project.retry(ORDERS, 1).batches == []
    assert site.ids() == ["A1"]


def test_an_aborted_batch_can_still_be_retried(site):
    site.send(1, [1, "x"])
    site.run()
    site.project.abort(ORDERS, 1)
    assert site.project.retry().batches == []
    assert site.statuses() == {1: "aborted"}
    site.declare(max_rejected_percent=50)
    site.project.retry(ORDERS, 1)
    assert (site.ids(), site.statuses()) == ([1], {1: "loaded"})


def test_a_batch_is_corrected_added_to_or_replaced(site):
    site.project.load(ORDERS, site.write("a.csv", [1]), batch=1)
    site.project.load(ORDERS, site.write("a.csv", [2]), batch=1)
    site.project.load(ORDERS, b := site.write("b.csv", [3]), batch=1)
    assert site.ids() == [2, 3]
    site.project.load(ORDERS, b, site.write("c.csv", [4]), batch=1, replace=True)
    assert site.placed() == [(1, 3), (1, 4)]


def test_an_overwritten_file_needs_same_name_or_an_id(site):
    site.project.load(ORDERS, site.write("a.csv", [1]))
    assert "same_name" in site.project.load(ORDERS, site.write("a.csv", [2])).batches[0].error
    assert site.project.load(ORDERS, site.root / "a.csv", batch=5).ok
    assert (site.ids(), site.project.batches(status="failed")) == ([1, 2], [])


def test_an_old_snapshot_that_is_named_again_comes_back(site):
    a, b = site.write("a.csv", [1]), site.write("b.csv", [2])
    for path in (a, b, a):
        site.project.load(ORDERS, path, full=True)
    assert site.ids() == [1]


def test_each_takes_files_by_date_and_a_bad_one_holds_up_no_other(site):
    site.declare(pattern=r"(?<day>\d\d)\.(?<month>\d\d)\.(?<year>\d{4})")
    files = [
        site.write(f"old/{day}.csv", [row])
        for day, row in {"01.02.2021": 3, "02.01.2020": 1, "03.01.2020": "x", "04.01.2020": 2}.items()
    ]
    report = site.project.load(ORDERS, files, each=True)
    assert [(batch.status, batch.operation) for batch in report.batches] == [
        ("loaded", 1),
        ("failed", 2),
        ("loaded", 3),
        ("loaded", 4),
    ]
    assert [row for _, row in site.placed()] == [1, 2, 3]


@pytest.mark.parametrize("load", ["append", "snapshot"])
def test_each_resumes(site, load):
    site.declare(load=load)
    files = [site.write(f"old/{n:02}.csv", [n]) for n in range(12)]

    def interrupt(task, done, total):
        if task.startswith("Loading") and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Project(site.root, interrupt).load(ORDERS, files[:10], each=True)
    assert site.status_list()[-1] == "queued"
    assert "loading" not in site.status_list()
    site.project.load(ORDERS, files, each=True)
    assert (site.ids(), len(site.statuses())) == (list(range(12)) if load == "append" else [11], 12)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"batch": -1}, "batch id"), ({"batch": 1, "each": True}, "--each"), ({"replace": True}, "--batch")],
)
def test_a_wrong_call_does_nothing(site, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        site.project.load(ORDERS, site.write("a.csv", [1]), **arguments)
    assert site.project.batches() == []
