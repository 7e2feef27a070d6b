"""Current rows and history, and tables that follow edited YAML."""

import dagster as dg

CURRENT, HISTORY = ["shop", "orders_current"], ["shop", "orders_history"]


def test_they_are_reported_once_after_a_burst_a_command_and_a_revert(site, rig):
    site.declare(key=["id"], history=True)
    rig.reload()
    assert rig.parents(CURRENT) == rig.parents(HISTORY) == {"shop/orders"}
    site.send(1, [1, 2])
    site.send(2, "id,item\n2,nut\n")
    assert len(rig.rest()) == 1
    site.project.load("shop.orders", site.write("own.csv", [3]), batch=3)
    assert rig.rest() == []
    site.project.revert("shop.orders", 2)
    assert rig.rest() == []
    assert (rig.told(CURRENT), rig.told(HISTORY)) == ([2, 3, 3], [3, 4, 3])


def test_a_click_loads_the_queue_and_follows_the_yaml_and_a_second_changes_nothing(site, rig):
    site.send(1, [1])
    site.run()
    site.declare(key=["id"])
    site.send(2, [1, 2])
    site.project.take_in()
    rig.reload()
    assert rig.click(CURRENT).success
    before = site.project.operations()
    assert rig.click(CURRENT).success
    assert (rig.told(CURRENT), site.project.operations()) == ([2, 2], before)


def test_the_sensor_makes_tables_follow_an_edit_and_names_a_change_that_is_refused(site, rig):
    site.send(1, [1, 1])
    rig.settle()
    site.declare(key=["id"])
    rig.reload()
    assert [result.success for result in rig.rest()] == [True]
    assert (site.ids("shop.orders_current"), rig.told(CURRENT)) == ([1], [1])

    site.declare(key=["id"], columns={"id": "int", "item": "date"})
    [request] = rig.tick()
    assert request.asset_selection == [dg.AssetKey("landing")]
    assert "ingest replay" in rig.reason(rig.execute(request))
    assert rig.tick() == []
