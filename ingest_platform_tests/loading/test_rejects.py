ORDERS = "shop.orders"


def places(site, batch):
    return [
        (r["file"], r["row"], r["column"], r["value"])
        for r in site.project.rejects(ORDERS, batch).to_pylist()
    ]


def test_one_rejected_row_fails_the_batch_and_every_fault_is_kept(site):
    site.declare(columns={"id": "int", "day": "date"})
    site.land("a.csv", "id,day\n1,2024-01-01\n1.5,someday\n")
    site.land("b.csv", "id,day\n0x10,2024-01-01\n")
    site.manifest(1, "a.csv", "b.csv")
    [batch] = site.run().batches
    assert (batch.status, batch.rows_loaded, batch.rows_rejected, site.ids()) == ("failed", 0, 2, [])
    assert places(site, 1) == [
        ("a.csv", 2, "id", "1.5"),
        ("a.csv", 2, "day", "someday"),
        ("b.csv", 1, "id", "0x10"),
    ]


def test_a_share_of_rejects_may_be_allowed(site):
    site.declare(max_rejected_percent=25)
    site.send(1, [1, 2, 3, "x"])
    site.send(2, [4, 5, "y"])
    found = site.run().batches
    assert [(b.status, b.rows_loaded, b.rows_rejected) for b in found] == [("loaded", 3, 1), ("failed", 0, 1)]
    assert (site.ids(), places(site, 1)) == ([1, 2, 3], [("files/1.csv", 4, "id", "x")])


def test_a_corrected_batch_has_no_rejects(site):
    for rows in (["x"], [1]):
        site.send(1, rows)
        site.run()
    assert places(site, 1) == []


def test_a_fault_late_in_a_large_file_leaves_no_row(site):
    site.send(1, [1])
    site.send(2, [*range(400_000), "x"], fullscanned=True)
    assert "row 400001" in site.run().batches[1].error
    assert site.ids() == [1]
