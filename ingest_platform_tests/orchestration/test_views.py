"""A workbook's views as assets."""

import io

import pytest
import yaml
from openpyxl import Workbook

BOOK, SALES, COSTS = ["books", "month"], ["books", "month_sales"], ["books", "month_costs"]


def declare(site, *views):
    declared = {name: {"sheet": name, "columns": {"id": "int"}} for name in views}
    entity = {"format": "excel", "views": declared}
    site.write("sources/books.yaml", yaml.safe_dump({"entities": {"month": entity}}))


def send(site, batch, **sheets):
    workbook, file = Workbook(), io.BytesIO()
    for name, ids in sheets.items():
        sheet = workbook.create_sheet(name)
        for value in ("id", *ids):
            sheet.append([value])
    workbook.save(file)
    site.land(f"files/{batch}.xlsx", file.getvalue())
    site.manifest(batch, f"files/{batch}.xlsx", entity="month", batch=batch)


@pytest.fixture
def rig(site, new_rig):
    declare(site, "sales")
    return new_rig()


def test_a_view_has_its_own_partitions_and_counts_in_the_entitys_run(site, rig):
    assert rig.parents(SALES) == {"books/month"}
    send(site, 1, sales=[1, 2])
    send(site, 2, sales=["x"])
    assert len(rig.settle()) == 1
    assert "sales.id, 1 rejected" in rig.checks(BOOK, "types")[0].description
    send(site, 3, sales=[3, 4, 5])
    site.run()
    assert rig.settle() == []
    assert rig.colours(SALES) == rig.colours(BOOK) == {1: "green", 2: "red", 3: "green"}
    assert (rig.told(SALES, "dagster/partition_row_count"), rig.told(SALES)) == ([2, 3], [2, 5])
    assert rig.told(BOOK, "dagster/partition_row_count") == [1, 1]


def test_a_view_added_later_is_missing_until_a_backfill_fills_it_from_the_archive(site, rig):
    send(site, 1, sales=[1], costs=[10])
    send(site, 2, sales=[2])
    send(site, 3, sales=[3], costs=[30, 31])
    rig.settle()
    declare(site, "sales", "costs")
    rig.reload()
    assert all(result.success for result in rig.rest())
    assert rig.colours(COSTS) == {1: None, 2: None, 3: None}

    assert "batch 2 failed" in rig.reason(rig.materialize(1, 3, assets=[COSTS]))
    assert rig.colours(COSTS) == {1: "green", 2: "red", 3: "green"}
    before = site.project.operations()
    assert rig.materialize(3, assets=[COSTS]).success
    assert site.project.operations() == before
    assert (site.ids("books.month_sales"), site.ids("books.month_costs")) == ([1, 2, 3], [10, 30, 31])
