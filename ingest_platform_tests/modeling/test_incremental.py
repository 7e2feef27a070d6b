"""An incremental model takes only what has changed, and equals its query run on everything."""

from collections import Counter

import pytest

from ingest_platform import ConfigError

B = "stg_batch_id"
SAFE = [
    "SELECT * FROM shop.orders ORDER BY id;",
    "FROM shop.orders WHERE id > 1 -- a comment",
    f"SELECT shop.orders.{B}, 'ä' || shop.orders.item AS item FROM \"shop\" . orders",
    f"SELECT DISTINCT id % 2 AS odd, {B} FROM shop.orders",
    f"SELECT DISTINCT ON ({B}) {B}, id FROM shop.orders ORDER BY id",
    f"SELECT {B}, sum(id) AS total FROM shop.orders GROUP BY 1 HAVING count(*) > 0",
    f"SELECT count(*) AS n, {B} FROM shop.orders GROUP BY ALL",
    f"SELECT {B}, sum(id) OVER w AS total FROM shop.orders WINDOW w AS (PARTITION BY {B} ORDER BY id)",
    f"SELECT * FROM shop.orders QUALIFY row_number() OVER (PARTITION BY {B} ORDER BY id) = 1",
    "SELECT o.*, k.item AS kind FROM shop.orders o LEFT JOIN shop.kinds k USING (id)",
    "SELECT * FROM shop.orders JOIN shop.kinds USING (id)",
    f"FROM shop.orders o LEFT JOIN shop.kinds k USING (id) SELECT k.item, o.{B}",
    f"SELECT {B}, (SELECT max(id) FROM shop.kinds) AS top FROM shop.orders ANTI JOIN shop.kinds USING (id)",
    f"WITH o AS (SELECT * EXCLUDE (item) FROM shop.orders) SELECT {B}, id, n FROM (FROM o) x, range(2) r(n)",
]
UNSAFE = {
    "SELECT id FROM shop.orders": "does not pass on",
    f"SELECT id AS {B} FROM shop.orders": "does not pass on",
    f"SELECT * EXCLUDE ({B}) FROM shop.orders": "does not pass on",
    f"SELECT * REPLACE (1 AS {B}) FROM shop.orders": "does not pass on",
    f"SELECT * RENAME ({B} AS batch, id AS {B}) FROM shop.orders": "does not pass on",
    f"SELECT k.{B} FROM shop.orders o JOIN shop.kinds k USING (id)": "does not pass on",
    "SELECT k.*, o.* FROM shop.orders o JOIN shop.kinds k USING (id)": "does not pass on",
    f"SELECT * EXCLUDE (o.{B}) FROM shop.orders o JOIN shop.kinds k USING (id)": "does not pass on",
    f"SELECT {B} FROM (SELECT id FROM shop.orders) o JOIN shop.kinds USING (id)": "does not pass on",
    f"SELECT item, max({B}) AS {B} FROM shop.orders GROUP BY item": "aggregates across batches",
    f"SELECT {B}, count(*) FROM shop.orders": "aggregates across batches",
    f"SELECT {B}, mad(id) FROM shop.orders": "must appear in the GROUP BY",
    f"SELECT {B}, count(*) FROM shop.orders GROUP BY ROLLUP ({B})": "ROLLUP",
    "SELECT *, sum(id) OVER () FROM shop.orders": "window spans batches",
    "SELECT *, lag(id) OVER w FROM shop.orders WINDOW w AS (PARTITION BY item)": "window spans batches",
    "FROM (FROM shop.orders QUALIFY rank() OVER (ORDER BY id) = 1)": "window spans batches",
    "SELECT DISTINCT ON (id) * FROM shop.orders": "DISTINCT ON spans",
    "SELECT * FROM shop.orders LIMIT 5": "LIMIT",
    "WITH o AS (FROM shop.orders OFFSET 5) FROM o": "OFFSET",
    "(SELECT * FROM shop.orders) LIMIT 5": "LIMIT",
    "SELECT * FROM shop.orders USING SAMPLE 5": "another result each time",
    "SELECT *, now() FROM shop.orders": "another result each time",
    "SELECT * FROM shop.orders WHERE stg_create_time > current_date": "another result each time",
    "FROM shop.orders UNION ALL FROM shop.kinds": "UNION",
    "SELECT o.* FROM shop.orders o RIGHT JOIN shop.kinds USING (id)": "RIGHT JOIN",
    "SELECT o.* FROM shop.orders o POSITIONAL JOIN shop.kinds": "POSITIONAL JOIN",
    "FROM shop.orders FULL JOIN shop.kinds USING (id)": "FULL JOIN",
    "FROM (FROM shop.orders) o FULL JOIN shop.kinds USING (id)": "FULL JOIN",
    "FROM shop.orders SELECT * LIMIT 1": "LIMIT",
    "FROM (shop.orders FULL JOIN shop.kinds USING (id))": "join in brackets",
    "FROM shop.orders WHERE id = (SELECT max(id) FROM Shop.Orders)": "shop.orders twice",
    "WITH o AS (FROM shop.orders) FROM o WHERE id > (SELECT avg(id) FROM o)": "reads o twice",
    f"FROM shop.orders AS o({B})": "renamed by position",
    "FROM shop.orders_current": "neither a stage table",
    "FROM range(3), shop.orders": "not a stage table",
    f"SELECT 1 AS {B}": "reads no table",
}


def taken(report):
    """How many batches each model took, or None for all."""
    return {state.model.removeprefix("dbo."): state.batches for state in report.models}


def test_every_safe_shape_equals_its_query(site, shop):
    site.declare("shop.kinds")
    shop.load(9, [1, 3], "shop.kinds")
    shop.load(1, [1, 2])
    for number, sql in enumerate(SAFE):
        shop.model(f"m{number}", sql, "incremental")
    assert site.run().ok
    shop.queue(2, [3, 4])
    shop.queue(3, [4, 5, 6])
    assert list(taken(site.project.revert("shop.orders", 2)).values()) == [2] * len(SAFE)
    for number, sql in enumerate(SAFE):
        whole = site.rows(f"FROM ({sql.rstrip(';')}\n)")
        assert Counter(site.rows(f"FROM dbo.m{number}")) == Counter(whole), sql


@pytest.mark.parametrize("sql", UNSAFE)
def test_a_shape_that_could_differ_from_a_rebuild_is_refused(site, shop, sql):
    site.declare(key="id")
    site.declare("shop.kinds")
    shop.model("a", sql, "incremental")
    with pytest.raises(ConfigError, match=f"models/dbo/a.sql.*{UNSAFE[sql]}"):
        site.project.check(offline=True)


def test_consumed_batches_are_not_read_again(site, shop):
    shop.model("a", "FROM shop.orders", "incremental")
    shop.model("b", "FROM dbo.a", "incremental")
    assert taken(shop.load(1, [1])) == {"a": None, "b": None}
    shop.by_hand("UPDATE shop.orders SET id = 100; UPDATE dbo.a SET id = 10")
    assert taken(shop.load(2, [2])) == {"a": 1, "b": 1}
    assert (shop.ids("a"), shop.ids("b")) == ([2, 10], [1, 2])
    site.project.models("dbo.a", rebuild=True)
    assert shop.ids("a") == shop.ids("b") == [2, 100]


def test_a_change_in_a_joined_table_rebuilds_it_whole_even_through_a_view(site, shop):
    site.declare("shop.kinds")
    shop.model("kinds", "SELECT id FROM shop.kinds")
    shop.model("a", "FROM shop.orders SEMI JOIN dbo.kinds USING (id)", "incremental")
    shop.model("b", "FROM dbo.a", "incremental")
    shop.load(1, [1], "shop.kinds")
    shop.load(2, [1, 2])
    assert taken(shop.load(3, [3])) == {"a": 1, "b": 1}
    assert taken(shop.load(4, [2], "shop.kinds")) == {"kinds": None, "a": None, "b": None}
    assert shop.ids("b") == [1, 2]


def test_new_columns_rebuild_it_whole(site, shop):
    shop.model("a", "FROM shop.orders", "incremental")
    shop.load(1, [1])
    site.declare(columns={"id": "bigint", "what": {"type": "text", "renamed_from": "item"}})
    assert taken(site.run()) == {"a": None}
    assert site.rows("SELECT what FROM dbo.a") == [("item 1",)]


def test_it_follows_an_incremental_model_only_as_far_as_that_has_got(site, shop):
    shop.model("a", "FROM shop.orders", "incremental", schedule="0 0 29 2 *")
    shop.model("b", "FROM dbo.a", "incremental")
    shop.load(1, [1])
    shop.load(2, [2])
    site.project.models("dbo.b", rebuild=True)
    assert shop.ids("b") == [1]
    assert taken(site.project.run(now=True)) == {"a": 1, "b": 1}
    assert shop.ids("b") == [1, 2]
