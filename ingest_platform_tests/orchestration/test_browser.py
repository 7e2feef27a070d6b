import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.browser

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
ROWS = "SELECT list((stg_batch_id, trip_id) ORDER BY trip_id)::text FROM taxidata.trips"


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page()
        page.set_default_timeout(60_000)
        yield page
        browser.close()


def materialize(page, server, keys):
    """Returns the tags of the one run that it led to."""
    before = len(server.runs())
    page.goto(f"{server.webserver.address}/assets/taxidata/trips?view=partitions")
    page.get_by_role("button", name="Materialize").first.click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Select a partition or create one").click()
    for key in keys:
        dialog.get_by_role("menuitem", name=str(key)).click()
    dialog.get_by_text("Launch runs to materialize").click()
    dialog.get_by_role("button", name="Launch").click()
    server.until(lambda: len(runs := server.runs()) > before and runs[0]["status"] in ("SUCCESS", "FAILURE"))
    [run] = server.runs()[:-before]
    assert run["status"] == "SUCCESS"
    return run["tags"]


def test_materializing_a_partition_and_backfilling_a_range_double_no_row(page, demo, serve):
    server = serve(demo)
    server.says("The UI is at")
    server.until(lambda: [run["status"] in ("SUCCESS", "FAILURE") for run in server.runs()] == [True] * 5)
    rows = server.value(ROWS)
    assert rows.count("(") > 4000

    assert materialize(page, server, [2])["dagster/partition"] == "2"
    assert server.value(ROWS) == rows

    tags = materialize(page, server, [2, 3, 4])
    assert [tags[f"dagster/asset_partition_range_{end}"] for end in ("start", "end")] == ["2", "4"]
    assert server.value(ROWS) == rows
    assert server.partitions("taxidata", "trips") == (5, 0, 0)

    page.goto(f"{server.webserver.address}/assets/shop/orders?view=partitions&partition=1741219200000")
    page.get_by_text("View logs").click()
    expect(page.get_by_text("column quantity, value 'two'").first).to_be_visible(timeout=60_000)
