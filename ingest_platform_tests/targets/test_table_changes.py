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
