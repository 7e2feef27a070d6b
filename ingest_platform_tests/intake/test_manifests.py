import bz2
import gzip
import json
import os
import time

import pytest


def failure(report):
    [batch] = [batch for batch in report.batches if batch.status == "failed"]
    return batch.error


def test_a_manifest_loads_its_files_with_lineage(site):
    site.land("in/a.csv", [1, 2])
    site.land("in/b.csv.gz", gzip.compress(b"id,item\n3,x\n"))
    site.manifest(100, "in/a.csv", "in/b.csv.gz", batch=7)
    [batch] = site.run().batches
    assert (batch.batch, batch.status, batch.rows_loaded, batch.files) == (
        7,
        "loaded",
        3,
        ["in/a.csv", "in/b.csv.gz"],
    )
    assert site.rows("SELECT * EXCLUDE (item, stg_create_time) FROM shop.orders ORDER BY id") == [
        (1, 7, "shop", "orders", "in/a.csv", 1),
        (2, 7, "shop", "orders", "in/a.csv", 2),
        (3, 7, "shop", "orders", "in/b.csv.gz", 1),
    ]
    assert site.rows("SELECT DISTINCT now() - stg_create_time < INTERVAL 1 HOUR FROM shop.orders") == [
        (True,)
    ]
    assert site.run().batches == []


def test_the_id_is_the_entrys_then_the_manifests_then_the_names(site):
    for name, row in {"a": 1, "b": 2, "c": 3}.items():
        site.land(f"{name}.csv", [row])
    site.manifest(100, {"url": "a.csv", "batch": 5}, "b.csv", batch=6)
    site.manifest(200, "c.csv")
    site.run()
    assert site.placed() == [(5, 1), (6, 2), (200, 3)]


def test_options_say_how_to_read(site):
    site.land("a.dat", bz2.compress(b"exported today\nby the till\nx,y#1\n"))
    site.manifest(
        1, "a.dat", delim="HASH", skiph=2, columns=["item", "id"], compression="bzip2", format="CSV"
    )
    assert site.run().ok
    assert site.rows("SELECT id, item FROM shop.orders") == [(1, "x,y")]


def test_options_may_stand_in_the_name(site):
    site.send(1, [1])
    site.land("a.csv", "id|item\n2|x\n")
    name = "manifest-table.orders.5.batch.9.fullscanned.true.delim.pipe.skiph.1.json"
    site.land(f"manifest/orders/{name}", '\ufeff{"entries": [{"url": "a.csv"}], "batch": null}')
    site.run()
    assert site.placed() == [(9, 2)]


@pytest.mark.parametrize("spell", [str, lambda path: path.as_uri()])
def test_urls_may_be_absolute(site, spell):
    site.manifest(1, spell(site.land("in/ä [1]*.csv", [1])))
    site.run()
    assert site.ids() == [1]


def test_a_shared_entity_name_needs_its_system(site):
    site.declare("web.orders")
    site.land("a.csv", [1])
    site.manifest(1, "a.csv")
    site.land("WEB/manifest/orders/manifest-table.Orders.2.json", '{"entries": [{"url": "a.csv"}]}')
    assert "shop and web" in failure(site.run())
    assert site.ids("web.orders") == [1]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{not json}", "line 1 column 2"),
        ("[]", "JSON object"),
        ("{}", "entries: Field required"),
        ('{"entries": [{"mandatory": true}]}', "entries.0.url"),
        ('{"entries": [], "batch": "soon"}', "batch"),
        ('{"entries": [], "batch": 1.5}', "batch"),
        ('{"entries": [], "batch": 9223372036854775808}', "batch"),
        ('{"entries": [], "delim": "SPACE"}', "'comma'"),
        ('{"entries": [], "skiph": -1}', "skiph"),
        ('{"entries": [{"url": "files"}]}', "not a data file"),
        ('{"entries": [{"url": "a", "batch": 1}, {"url": "a", "batch": 3}]}', "two batches"),
    ],
)
def test_a_malformed_manifest_fails_alone(site, body, cause):
    path = site.land("manifest/orders/manifest-table.orders.1.json", body)
    site.send(2, [2])
    error = failure(site.run())
    assert path.name in error
    assert cause in error
    assert path.exists()
    assert site.statuses() == {1: "failed", 2: "loaded"}


def test_a_repaired_manifest_closes_its_failure(site):
    site.land("manifest/orders/manifest-table.orders.1.json", "{oops}")
    site.run()
    site.land("a.csv", [1])
    site.manifest(1, "a.csv", batch=7)
    assert site.run().ok
    assert site.statuses() == {1: "superseded", 7: "loaded"}


@pytest.mark.parametrize(
    "url",
    [
        "../secret.csv",
        "in/../../secret.csv",
        "{root}/secret.csv",
        "file://{root}/secret.csv",
        "file://{root}/landing/%2e%2e/secret.csv",
        "file://elsewhere.invalid{root}/landing/a.csv",
        "link.csv",
        "linked/secret.csv",
        "s3://bucket/a.csv",
        "https://name:hunter2@files.invalid/a.csv?sig=hunter2",
        "a\0.csv",
    ],
)
def test_a_url_outside_the_landing_area_is_refused(site, url):
    site.land("a.csv", [1])
    (site.landing / "link.csv").symlink_to(site.write("secret.csv", [666]))
    (site.landing / "linked").symlink_to(site.root)
    site.manifest(1, "a.csv", url.format(root=site.root))
    error = failure(site.run())
    assert "entries.1.url" in error
    assert "outside the storage roots" in error
    assert "hunter2" not in error
    assert not any(
        b"666" in path.read_bytes()
        for path in site.project.archive.root.glob("??/*")
        if b"id,item" in path.read_bytes()
    )


def test_an_unknown_entity_fails_until_it_is_declared(site):
    site.land("a.csv", [1])
    site.manifest(1, "a.csv", entity="order")
    assert "Did you mean 'orders'?" in failure(site.run())
    assert site.run().batches == []
    site.declare("shop.order")
    assert site.run().ok
    assert site.ids("shop.order") == [1]
    assert site.project.batches(status="failed") == []


def test_a_manifest_for_another_table_is_refused(site):
    site.declare("shop.returns")
    site.send(1, [1], table="returns")
    assert '"table"' in failure(site.run())


def test_an_unknown_key_is_reported(site):
    site.send(1, [1], fullscaned=True)
    assert "fullscaned" in site.run().batches[0].warnings[0]


def test_a_half_written_manifest_waits(site):
    path = site.send(1, [1])
    whole = path.read_bytes()
    for length in (0, 5, 14, len(whole) - 1):
        path.write_bytes(whole[:length])
        report = site.run()
        assert report.batches == []
        assert "cut off" in next(iter(report.waiting.values()))
    path.write_bytes(whole)
    site.run()
    assert site.statuses() == {1: "loaded"}


def test_a_manifest_waits_for_its_files_and_archives_those_that_came(site):
    site.drop("a.csv", [1])
    site.manifest(1, "shop/orders/a.csv", "b.csv")
    report = site.run()
    assert report.batches == []
    assert "b.csv" in next(iter(report.waiting.values()))
    assert b"id,item\n1,item 1\n" in [path.read_bytes() for path in site.project.archive.root.glob("??/*")]
    site.land("b.csv", [2])
    site.run()
    assert site.placed() == [(1, 1), (1, 2)]


def test_waiting_ends_in_a_failure_that_the_file_mends(site):
    site.configure(manifest_wait="0.3s")
    site.land("a.csv", [1])
    site.manifest(1, "a.csv", {"url": "late.csv", "mandatory": True})
    site.run()
    time.sleep(0.3)
    site.run()
    [batch] = site.project.batches()
    assert batch.status == "failed"
    assert "late.csv" in batch.error
    site.land("late.csv", [2])
    site.run()
    assert (site.ids(), site.statuses()) == ([1, 2], {1: "loaded"})


def test_a_file_short_of_its_listed_length_is_waited_for(site):
    site.land("a.csv", "id,item\n1,")
    site.manifest(1, {"url": "a.csv", "meta": {"content_length": 12}})
    assert site.run().batches == []
    site.land("a.csv", "id,item\n1,x\n")
    site.run()
    assert site.rows("SELECT id, item FROM shop.orders") == [(1, "x")]


def test_a_file_that_is_not_mandatory_may_be_absent_or_late(site):
    site.land("a.csv", [1])
    site.manifest(1, "a.csv", {"url": "b.csv", "mandatory": False})
    assert "b.csv" in site.run().batches[0].warnings[0]
    site.land("b.csv", [2])
    site.run()
    assert site.placed() == [(1, 1), (1, 2)]


def test_one_bad_file_keeps_every_batch_of_its_manifest_out(site):
    site.land("a.csv", [1])
    site.land("b.csv", ["two"])
    site.manifest(9, {"url": "a.csv", "batch": 1}, {"url": "b.csv", "batch": 2})
    site.run()
    assert (site.ids(), site.statuses()) == ([], {1: "failed", 2: "failed"})


def test_the_sender_fixes_the_file_alone(site):
    site.send(1, [1, "two"])
    assert "files/1.csv, row 2, column id, value 'two'" in failure(site.run())
    site.land("files/1.csv", [1, 2])
    site.run()
    assert (site.ids(), site.statuses()) == ([1, 2], {1: "loaded"})


def test_a_manifest_sent_again_corrects_its_batch(site):
    site.send(1, [1, 2])
    site.send(2, [9])
    site.run()
    site.send(1, [3])
    site.run()
    assert site.placed() == [(1, 3), (2, 9)]
    site.land("other.csv", [4])
    site.manifest(1, "other.csv", batch=1)
    site.run()
    assert site.placed() == [(1, 4), (2, 9)]


def test_a_bad_correction_leaves_the_old_rows_and_shows(site):
    site.send(1, [1, 2])
    site.run()
    site.send(1, ["x"])
    [batch] = site.run().batches
    assert (batch.status, batch.live, batch.rows_loaded, site.ids()) == ("failed", True, 2, [1, 2])
    site.project.abort("shop.orders", 1)
    assert site.statuses() == {1: "loaded"}


def test_a_listed_file_that_was_still_being_written_is_completed(site):
    site.send(1, [1])
    site.run()
    site.land("files/1.csv", [1, 2])
    site.run()
    assert site.placed() == [(1, 1), (1, 2)]


def test_the_next_batchs_file_does_not_overwrite_the_last_batch(site):
    site.declare(key=["id"])
    site.land("latest.csv", [1])
    first = site.manifest(1, "latest.csv")
    site.run()
    site.land("latest.csv", [2])
    assert "latest.csv" in site.run().waiting
    site.manifest(2, "latest.csv")
    site.run()
    os.utime(first, (1, 1))
    assert site.run().batches == []
    assert site.placed() == [(1, 1), (2, 2)]


def test_a_second_manifest_does_not_load_a_file_twice(site):
    site.send(1, [1])
    site.land("b.csv", [2])
    site.manifest(2, "files/1.csv", "b.csv", "b.csv")
    report = site.run()
    assert site.placed() == [(1, 1), (2, 2)]
    assert "already loaded in batch 1" in report.batches[1].warnings[0]


def test_two_manifests_may_share_a_batch(site):
    site.send(1, [1])
    site.land("b.csv", [2])
    site.manifest(2, "b.csv", batch=1)
    site.run()
    assert site.placed() == [(1, 1), (1, 2)]


@pytest.mark.parametrize("after_load", ["keep", "delete"])
@pytest.mark.parametrize("full", [False, True])
def test_a_manifest_takes_over_a_drop(site, full, after_load):
    site.configure(after_load=after_load)
    site.drop("a.csv", [1, 2])
    site.run()
    site.manifest(5, "shop/orders/a.csv", fullscanned=full)
    site.run()
    assert site.placed() == [(5, 1), (5, 2)]
    assert site.status_list() == ["loaded", "superseded"]


def test_a_manifest_takes_over_the_parts_of_a_snapshot(site):
    site.declare(load="snapshot")
    site.drop("a.csv", range(200))
    site.drop("b.csv", [200])
    site.run()
    site.manifest(5, "shop/orders/a.csv", "shop/orders/b.csv")
    site.run()
    assert site.placed() == [(5, n) for n in range(201)]
    assert "failed" not in site.status_list()


def test_a_manifest_with_no_entries_is_an_empty_batch(site):
    site.land("manifest/orders/manifest-table.orders.1.json", json.dumps({"entries": []}))
    [batch] = site.run().batches
    assert (batch.status, batch.rows_loaded) == ("loaded", 0)
