"""What is behind and due, as a sensor asks it."""

from datetime import UTC, datetime, timedelta

from ingest_platform.modeling import query
from ingest_platform.targets.duckdb_target import DuckDBAdapter

ALL = "SELECT * FROM shop.orders"
LEAP_DAYS = "0 0 29 2 *"
IN_TEN_YEARS = datetime.now(UTC) + timedelta(days=3653)


def test_asking_opens_no_warehouse_and_parses_nothing_again(shop, monkeypatch):
    shop.model("a", ALL, "incremental")
    shop.model("b", "SELECT id FROM dbo.a", "table")
    shop.load(1, [1])
    shop.queue(2, [2])
    monkeypatch.delattr(DuckDBAdapter, "connect")
    monkeypatch.delattr(query, "_statement")
    b = shop.states()["b"]
    assert (b.status, b.due, b.reason) == ("behind", True, "dbo.a changed")
    assert (b.rows, b.dependencies, b.columns) == (1, ["dbo.a"], {"id": "int"})


def test_the_token_changes_only_with_what_a_model_is_behind_by(shop):
    shop.model("a", ALL, "table")
    shop.model("b", "FROM dbo.a", "table")
    shop.queue(1, [1])
    first = shop.states()["b"].token
    assert first and shop.states()["b"].token == first
    shop.queue(2, [2])
    assert shop.states()["b"].token not in (None, first)
    shop.models().catch_up()
    assert shop.states()["b"].token is None


def test_a_chosen_set_is_built_and_nothing_else(shop):
    shop.model("a", ALL, "table")
    shop.model("b", "FROM dbo.a", "table")
    shop.queue(1, [1])
    assert shop.models().build(["dbo.b"]) == []
    assert [state.model for state in shop.models().build(["DBO.A"])] == ["dbo.a"]
    assert shop.states()["b"].due
    assert [(state.model, state.rows) for state in shop.models().build(["dbo.b", "dbo.a"])] == [("dbo.b", 1)]


def test_a_scheduled_model_and_its_dependants_wait_for_a_tick_after_it_fell_behind(site, shop):
    shop.model("a", ALL, "table", schedule=LEAP_DAYS)
    shop.model("inherits", "FROM dbo.a", "table")
    shop.model("same_tick", "FROM dbo.a", "table", schedule=LEAP_DAYS)
    shop.load(1, [1])
    assert set(shop.statuses(IN_TEN_YEARS).values()) == {"current"}
    assert shop.load(2, [2]).models == []
    assert shop.statuses() == {"a": "scheduled", "inherits": "current", "same_tick": "current"}
    assert set(shop.statuses(IN_TEN_YEARS).values()) == {"behind"}
    site.project.models("dbo.a")
    assert (shop.ids("inherits"), shop.ids("same_tick")) == ([1, 2], [1])
    site.project.run(now=True)
    assert shop.ids("same_tick") == [1, 2]


def test_a_load_after_the_tick_does_not_put_it_off(shop, monkeypatch):
    shop.model("a", ALL, "table", schedule=LEAP_DAYS)
    shop.load(1, [1])
    with monkeypatch.context() as patch:
        patch.setattr("ingest_platform.loading.outcome.now", lambda: 1_000_000)
        shop.queue(2, [2])
    assert shop.statuses(datetime(1971, 1, 1, tzinfo=UTC)) == {"a": "scheduled"}
    shop.load(3, [3])
    assert shop.ids("a") == [1, 2, 3]


def test_each_tick_builds_a_model_whose_inputs_change_unseen(site, shop, monkeypatch):
    shop.by_hand("CREATE SCHEMA crm; CREATE TABLE crm.rates AS SELECT 1 AS id")
    shop.model("a", "FROM crm.rates", "table", schedule="0 6 1 1 *")
    shop.model("b", "FROM dbo.a", "table")
    with monkeypatch.context() as long_ago:
        long_ago.setattr("ingest_platform.modeling.building.now", lambda: 1000)
        site.run()
    shop.by_hand("UPDATE crm.rates SET id = 2")
    assert shop.statuses() == {"a": "behind", "b": "behind"}
    site.run()
    assert (shop.ids("b"), shop.statuses()) == ([2], {"a": "current", "b": "current"})
    assert not site.run().models
