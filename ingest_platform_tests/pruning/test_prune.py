import pytest

from ingest_platform import UsageError

ORDERS = "shop.orders"


def archived(site):
    """The rows that the archive still has."""
    copies = [path.read_bytes() for path in site.project.archive.root.glob("??/*")]
    return sorted(
        int(copy.split()[-1]) for copy in copies if copy.startswith(b"id,") and copy.split()[-1].isdigit()
    )


@pytest.fixture
def three_snapshots(site):
    for batch in range(1, 7):
        site.send(batch, [batch], fullscanned=batch % 2 == 1)
    site.run()
    return site


def test_nothing_young_is_removed(three_snapshots):
    assert three_snapshots.ingest("prune").stderr == "Nothing is old enough to remove.\n"
    assert archived(three_snapshots) == [1, 2, 3, 4, 5, 6]


def test_the_live_batches_and_the_previous_snapshot_with_its_increments_stay(three_snapshots):
    site = three_snapshots
    unasked = site.ingest("prune", "--older-than", "0s")
    assert (unasked.returncode, len(archived(site))) == (2, 6)
    assert "snapshots 3 can no longer be reverted" in unasked.stderr
    assert (
        "batches 1, 2 can no longer be loaded" in site.ingest("prune", "--older-than", "0s", "--yes").stderr
    )
    assert archived(site) == [3, 4, 5, 6]
    assert site.run().batches == []
    assert site.project.replay(ORDERS).ok
    site.project.revert(ORDERS, 5)
    assert "no longer in the archive" in site.project.revert(ORDERS, 3).blocked[ORDERS]
    assert site.ids() == [3, 4, 6]


def test_history_keeps_what_it_is_made_of(three_snapshots):
    three_snapshots.declare(key="id", history=True)
    assert not three_snapshots.project.prune("0s")


def test_a_history_that_is_new_starts_where_the_archive_does(three_snapshots):
    site = three_snapshots
    site.project.prune("0s")
    site.declare(key="id", history=True)
    assert site.run().ok
    assert site.ids("shop.orders_history") == [3, 4, 5, 6]


def test_a_copy_that_another_entity_needs_stays(three_snapshots):
    site = three_snapshots
    site.declare("shop.returns")
    site.land("shop/returns/a.csv", [1])
    site.run()
    site.project.prune("0s")
    assert archived(site) == [1, 3, 4, 5, 6]


def test_a_pruned_file_that_is_listed_again_is_archived_again(three_snapshots):
    site = three_snapshots
    site.project.prune("0s")
    site.manifest(7, "files/1.csv", fullscanned=True)
    assert site.run().ok
    assert site.ids() == [1]


def test_failed_and_waiting_batches_keep_their_files_and_rejects(site):
    site.declare(max_rejected_percent=50)
    site.send(1, ["x", 1])
    site.send(2, ["x", "y", 2])
    site.land("a.csv", [3])
    site.manifest(3, "a.csv", "b.csv")
    site.run()
    pruned = site.project.prune("0s")
    assert (pruned.reject_files, pruned.archived_files, archived(site)) == (1, 0, [1, 2, 3])
    assert len(site.project.rejects(ORDERS, 2)) == 2
    with pytest.raises(UsageError, match="pruned"):
        site.project.rejects(ORDERS, 1)


def test_the_landing_area_is_pruned_only_when_asked_and_only_of_loaded_files(site):
    site.drop("good.csv", [1])
    site.drop("bad.csv", ["x"])
    site.drop("changed.csv", [2])
    site.land("stray.csv", [3])
    site.run()
    site.drop("changed.csv", [2, 4])
    assert not site.project.prune("0s")
    site.configure(retention={"landing": "0s"})
    assert site.project.prune().landed_files == 1
    assert sorted(path.name for path in site.landing.rglob("*.csv")) == [
        "bad.csv",
        "changed.csv",
        "stray.csv",
    ]
