import pytest


def load(site, batch, text, **columns):
    site.declare(columns=columns)
    site.send(batch, text)
    return site.run()


def test_columns_are_added_widened_and_left_behind(site):
    load(site, 1, "id,price,old\n1,1.5,x\n", id="int", price="decimal(3,1)", old="text")
    assert load(site, 2, "id,price,new\n2,100.25,y\n", id="bigint", price="decimal(9,2)", new="text").ok
    assert site.rows("SELECT id, price::text, old, new FROM shop.orders ORDER BY id") == [
        (1, "1.50", "x", None),
        (2, "100.25", None, "y"),
    ]


@pytest.mark.parametrize("narrower", ["int", "decimal(9,1)", "decimal(9,3)", "double", "text"])
def test_a_change_that_could_lose_values_is_refused(site, narrower):
    load(site, 1, "id\n1.25\n", id="decimal(9,2)")
    report = load(site, 2, "id\n2\n", id=narrower)
    assert report.misconfigured
    assert "entities.orders.columns.id" in report.blocked["shop.orders"]
    assert site.statuses() == {1: "loaded", 2: "queued"}
    site.declare(columns={"id": "decimal(9,2)"})
    site.run()
    assert [str(value) for value in site.ids()] == ["1.25", "2.00"]


def test_a_column_with_no_value_may_take_any_type(site):
    load(site, 1, "id,x\n1,\n", id="int", x="int")
    assert load(site, 2, "id,x\n2,2024-01-01\n", id="int", x="date").ok


def test_a_table_follows_the_yaml_without_a_new_batch(site):
    load(site, 1, "id,a\n1,x\n", id="int", a="text")
    site.declare(columns={"id": "int", "b": {"type": "text", "renamed_from": "a"}, "c": "date"})
    for _ in range(2):
        assert site.run().ok
        assert site.rows("SELECT id, b, c FROM shop.orders") == [(1, "x", None)]


def test_rows_that_come_back_follow_a_rename_that_the_yaml_has_forgotten(site):
    load(site, 1, "id,a\n1,x\n", id="int", a="text")
    assert load(site, 2, "id,a\n2,y\n", id="int", b={"type": "text", "renamed_from": "a"}).ok
    site.declare(columns={"id": "int", "b": "text"})
    for full in (True, False):
        site.send(3, "id,b\n3,z\n", fullscanned=full)
        assert site.run().ok
    assert site.rows("SELECT COLUMNS('^[^s]') FROM shop.orders ORDER BY id") == [(1, "x"), (2, "y"), (3, "z")]


def test_a_rename_onto_a_column_with_values_is_refused(site):
    load(site, 1, "a,b\nx,y\n", a="text", b="text")
    assert (
        "both a and b"
        in load(site, 2, "b\nz\n", b={"type": "text", "renamed_from": "a"}).blocked["shop.orders"]
    )


def test_new_columns_are_added_with_the_batch_that_brings_them(site):
    site.declare(new_columns="add")
    site.send(1, [1])
    site.send(2, "id,item,Lost\nx,a,b\n")
    site.land("a.csv", "id,item,Unit Price\n2,a,007\n")
    site.land("b.csv", "id,item,Colour\n3,a,red\n")
    site.manifest(3, "a.csv", "b.csv")
    site.run()
    assert site.rows("SELECT COLUMNS('^[^s]') FROM shop.orders ORDER BY id") == [
        (1, "item 1", None, None),
        (2, "a", "007", None),
        (3, "a", None, "red"),
    ]
    assert site.project.query("FROM shop.orders").column_names[-2:] == ["unit_price", "colour"]
