from datetime import UTC, datetime

import duckdb
import pytest

from ingest_platform import ConfigError

ORDERS = "shop.orders"


def load(site, batch, text, **fields):
    site.send(batch, "id,item\n" + text, **fields)
    return site.run()


def current(site):
    return site.rows("SELECT id, item FROM shop.orders_current ORDER BY id")


def test_the_last_of_duplicate_keys_counts_and_the_batch_says_so(site):
    site.declare(key="id")
    [batch] = load(site, 1, "1,a\n1,b\n2,c\n").batches
    assert (batch.duplicate_keys, current(site)) == (1, [(1, "b"), (2, "c")])
    assert "more than once: 1" in batch.warnings[0]
    assert load(site, 2, "2,d\n").batches[0].duplicate_keys == 0


def test_a_row_without_its_key_is_rejected(site):
    site.declare(key="id")
    assert "column id" in load(site, 1, ",a\n").batches[0].error


def test_a_text_marker_deletes_a_key_of_several_columns(site):
    columns = {"id": "int", "item": "text", "op": "text"}
    site.declare(columns=columns, key=["id", "item"], delete_marker="op", delete_values=["D", "it's gone"])
    site.send(1, "id,item,op\n1,a,I\n1,b,\n2,a,I\n")
    site.send(2, "id,item,op\n1,a,D\n2,a,it's gone\n")
    site.run()
    assert current(site) == [(1, "b")]


def test_history_of_daily_snapshots_is_dated_by_them(site):
    site.declare(key="id", history=True, load="snapshot")
    for day, rows in {1: "1,a\n2,x\n", 3: "1,b\n", 2: "1,a\n"}.items():
        site.drop(f"2024/01/0{day}/orders.csv", "id,item\n" + rows)
        site.run()
    first, second, third = (datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 3))
    assert site.rows("SELECT id, item, valid_from, valid_to FROM shop.orders_history ORDER BY ALL") == [
        (1, "a", first, third),
        (1, "b", third, None),
        (2, "x", first, second),
    ]


def test_arrival_orders_the_rows_of_a_key_too(site):
    site.declare(key="id", history=True, order="arrival")
    load(site, 9, "1,first\n")
    load(site, 5, "1,second\n")
    assert current(site) == [(1, "second")]
    assert site.rows("SELECT item, valid_to_batch FROM shop.orders_history ORDER BY ALL") == [
        ("first", 5),
        ("second", None),
    ]


def test_only_the_affected_keys_are_written(site):
    site.declare(key="id", history=True)
    load(site, 1, "1,a\n2,b\n")
    with duckdb.connect(site.root / "data/warehouse.duckdb") as database:
        for end in ("current", "history"):
            database.execute(f"UPDATE shop.orders_{end} SET item = 'marked'")
    load(site, 2, "1,c\n")
    site.project.revert(ORDERS, 2)
    history = site.rows("SELECT id, item FROM shop.orders_history ORDER BY id")
    assert current(site) == history == [(1, "a"), (2, "marked")]


def test_derived_tables_come_follow_and_go_with_the_yaml(site):
    load(site, 1, "1,a\n", fullscanned=True)
    load(site, 2, "1,b\n", fullscanned=True)
    site.declare(key="id", history=True)
    assert site.project.plan()[0].changes == ["build shop.orders_current", "build shop.orders_history"]
    site.run()
    renamed = {"id": "bigint", "name": {"type": "text", "renamed_from": "item"}}
    site.declare(key="id", history=True, columns=renamed, new_columns="add")
    site.send(3, "id,name,colour\n1,c,red\n")
    assert site.run().ok
    assert site.rows("SELECT name, colour FROM shop.orders_history ORDER BY ALL") == [
        ("a", None),
        ("b", None),
        ("c", "red"),
    ]
    site.declare(columns=renamed)
    site.run()
    assert site.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'shop'") == [("orders",)]


def test_history_makes_way_for_the_entitys_own_valid_from(site):
    site.declare(key="id", history=True, columns={"id": "int", "valid_from": "date"})
    site.send(1, "id,valid_from\n1,2020-01-01\n")
    site.run()
    assert site.rows("SELECT year(valid_from), stg_valid_from_batch FROM shop.orders_history") == [(2020, 1)]


def test_a_restated_period_replaces_only_itself(site):
    site.declare(replace_by="item")
    load(site, 1, "1,jan\n2,feb\n")
    load(site, 2, "3,feb\n4,mar\n")
    assert site.placed() == [(1, 1), (2, 3), (2, 4)]
    assert (2, 1, "changed") in site.rows("SELECT operation, batch, change FROM _ingest.batch_changes")
    site.declare()
    site.run()
    assert site.ids() == [1, 2, 3, 4]
    site.declare(replace_by="item")
    site.run()
    assert site.ids() == [1, 3, 4]
    site.project.revert(ORDERS, 2)
    assert site.ids() == [1, 2]


def test_sql_shows_the_statements_for_derived_tables(site):
    site.declare(key="id", history=True)
    assert all(f'"orders_{end}"' in site.project.sql(ORDERS) for end in ("current", "history"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"history": True}, "needs a `key`"),
        ({"key": "id", "order_by": "when"}, "not a column"),
        ({"key": "id", "delete_marker": "item"}, "needs `delete_values`"),
        ({"key": "id", "history": True, "replace_by": "item"}, "Choose one"),
        ({"key": "id", "columns": {"id": {"type": "int", "protect": "mask"}}}, "protect: mask"),
        ({"key": "id"}, "orders_current has another entity's name"),
    ],
)
def test_settings_that_cannot_work_are_refused(site, settings, cause):
    site.declare("shop.orders_current")
    site.declare(**settings)
    with pytest.raises(ConfigError, match=cause):
        site.project.check(offline=True)
