"""Long histories."""

import sys

from sqlalchemy import insert, select

from ingest_platform.ledger import Arrival, arrivals, schema
from ingest_platform.ledger.database import advance
from ingest_platform.orchestration import partitions, sensor
from ingest_platform.storage import Folder


def add_finished_manifests(site, count):
    """One really loads. The others are real files, with copies of its rows in the ledger."""
    site.send(1, [1])
    site.run()
    paths = [site.manifest(n, "files/1.csv", batch=n) for n in range(2, count + 1)]
    with site.project.ledger.writing() as db:
        files = [Folder(site.landing).stat(path.relative_to(site.landing).as_posix()) for path in paths]
        arrivals.save(db, [Arrival(path=f.path, entity="shop.orders", digest="0", tag=f.tag) for f in files])
        first = dict(db.execute(select(schema.batches)).mappings().one())
        last = advance(db, "revision", by=count)
        copies = [{"batch": n, "position": n, "revision": last - count + n} for n in range(2, count + 1)]
        db.execute(insert(schema.batches), [first | copy for copy in copies])


def test_ten_thousand_finished_manifests_and_one_new_give_one_run_and_none_is_read(site, rig, monkeypatch):
    add_finished_manifests(site, 10_000)
    monkeypatch.setattr(sensor, "SHOWING_SECONDS", 0)
    new = site.send(10_001, [2])
    opened, watching = [], [True]
    # The interpreter announces every file that it opens, by whatever call.
    sys.addaudithook(lambda event, args: watching and event == "open" and opened.append(str(args[0])))
    try:
        requests = rig.tick()
    finally:
        watching.clear()
    assert {path for path in opened if path.startswith(str(site.landing))} == {
        str(new),
        str(site.landing / "files/10001.csv"),
    }
    assert rig.ranges(requests) == [(10_001, 10_001)]
    assert rig.keys() == list(range(10_002 - partitions.MOST_KEYS, 10_002))
    assert rig.execute(*requests).success
    assert rig.tick() == []
    assert site.ids() == [1, 2]


def test_what_a_tick_has_no_time_to_show_is_shown_later(site, rig, monkeypatch):
    add_finished_manifests(site, 5)
    with monkeypatch.context() as patch:
        patch.setattr(sensor, "SHOWING_SECONDS", -1)
        site.send(6, [6])
        rig.settle()
    assert rig.reported() == [(6, True)]
    assert rig.settle() == []
    assert sorted(rig.reported()) == [*((batch, False) for batch in range(1, 6)), (6, True)]


def test_old_keys_are_pruned_except_failed_ones_and_those_of_unfinished_runs(site, rig, monkeypatch):
    monkeypatch.setattr(partitions, "MOST_KEYS", 2)
    site.send(1, "id,item\nx,y\n")
    site.send(2, [2])
    rig.settle()
    site.send(3, [3])
    slow = rig.launch(*rig.tick())
    for batch in (4, 5, 6):
        site.send(batch, [batch])
    rig.settle()
    assert rig.keys() == [1, 3, 5, 6]

    rig.instance.report_run_canceled(slow)
    site.send(7, [7], fullscanned=True)
    rig.settle()
    assert rig.keys() == [1, 6, 7]
    assert len(site.statuses()) == 7


def test_a_tick_requests_a_bounded_number_of_runs(site, rig, monkeypatch, loads_in_runs):
    monkeypatch.setattr(sensor, "MOST_RUNS", 2)
    names = ["a", "b", "c"]
    for batch, name in enumerate(names, 1):
        site.declare(f"shop.{name}")
        site.send(batch, [batch], entity=name)
    rig.reload()
    first = rig.tick()
    for request in first:
        rig.launch(request)
    assert (rig.ranges(first), rig.ranges(rig.tick())) == ([(1, 1), (2, 2)], [(3, 3)])
