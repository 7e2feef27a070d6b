"""The usual Dagster pattern, tuned: a sensor that requests one run for each manifest, and DuckDB's reader.

It works in the current folder, and validates and archives nothing.
"""

import json
import time
from pathlib import Path

import dagster as dg

MANIFESTS = Path("landing/manifest/trips")
batches = dg.DynamicPartitionsDefinition(name="batches")


@dg.asset(partitions_def=batches)
def trips(context: dg.AssetExecutionContext) -> None:
    import duckdb

    types = json.loads(Path("types.json").read_text())
    manifest = json.loads((MANIFESTS / context.partition_key).read_text())
    paths = [f"landing/{entry['url']}" for entry in manifest["entries"]]
    while True:
        try:
            database = duckdb.connect("out.duckdb")
            break
        except duckdb.IOException:
            time.sleep(0.02)
    columns = ", ".join(f"{name} {kind}" for name, kind in types.items())
    # No bound values: to convert them, DuckDB would import pandas.
    with database:
        database.execute(f"""
            BEGIN;
            CREATE SCHEMA IF NOT EXISTS taxi;
            CREATE TABLE IF NOT EXISTS taxi.trips ({columns}, batch bigint);
            DELETE FROM taxi.trips WHERE batch = {manifest["batch"]};
            INSERT INTO taxi.trips SELECT *, {manifest["batch"]}
            FROM read_csv({paths}, header = true, auto_detect = false, columns = {types});
            COMMIT
        """)


@dg.sensor(asset_selection=[trips], minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
def new_manifests(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    new = sorted(path.name for path in MANIFESTS.glob("*.json") if path.name > (context.cursor or ""))
    return dg.SensorResult(
        run_requests=[dg.RunRequest(run_key=name, partition_key=name) for name in new],
        dynamic_partitions_requests=[batches.build_add_request(new)] if new else [],
        cursor=new[-1] if new else context.cursor,
    )


defs = dg.Definitions(assets=[trips], sensors=[new_manifests], executor=dg.in_process_executor)
