"""Loads onto a table that has rows already: current rows, history, and how cost grows with the table."""

import os
import shutil
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import duckdb

from benchmarks import data
from benchmarks.loads import HERE, INGEST, ROUNDS, Cost, Load, median, new_project, run

KEYED = {"key": "trip_id"}


def changed(query: str, condition: str) -> str:
    return f"SELECT * REPLACE (CASE WHEN {condition} THEN tip + 1 ELSE tip END AS tip) FROM ({query})"


def merge(work: Path) -> dict[str, Cost]:
    """1M rows onto 3M: half of them change a key, and half are new."""
    second = changed(data.trips(1_000_000, 2_500_000), "true")
    return _second_load(work, second, KEYED, "merge", "taxi.trips_current", "taxi.trips", 3_500_000)


def history(work: Path) -> dict[str, Cost]:
    """A snapshot of 3M rows onto the one before it. A tenth of the keys have changed."""
    second = changed(data.trips(3_000_000), "hash(trip_id) % 10 = 0")
    settings = KEYED | {"history": True, "load": "snapshot"}
    rows = (
        3_000_000
        + duckdb.sql("SELECT count(*) FROM range(3000000) t(i) WHERE hash(i) % 10 = 0").fetchall()[0][0]
    )
    return _second_load(work, second, settings, "scd2", "taxi.trips_history", "taxi.trips", rows)


def _second_load(
    work: Path, second: str, settings: dict[str, Any], strategy: str, ours: str, theirs: str, rows: int
) -> dict[str, Cost]:
    files = [data.write(data.trips(3_000_000), work / "in/1.csv"), data.write(second, work / "in/2.csv")]
    out = work / "out"
    sides = {
        "ours": ([INGEST, "load", "--project", str(out), "taxi.trips"], ours),
        f"dlt {strategy}": ([sys.executable, str(HERE / "peers/dlt_merge.py"), strategy, str(out)], theirs),
    }
    for side, (command, _) in sides.items():
        new_project(out, Load([], "", settings=settings))
        run([*command, str(files[0])])
        out.rename(work / side)
    costs, results = defaultdict(list), set()
    for counted in [False] + [True] * ROUNDS:
        for side, (command, table) in sides.items():
            shutil.rmtree(out, ignore_errors=True)
            shutil.copytree(work / side, out)
            os.sync()
            cost = run([*command, str(files[1])])
            if counted:
                costs[side].append(cost)
            else:
                with duckdb.connect(out / "out.duckdb") as database:
                    results.add(data.fingerprint(database, table, data.TYPES))
    if [count for count, _ in results] != [rows]:
        raise SystemExit("the two sides did not end with the same rows")
    return {side: median(found) for side, found in costs.items()}


def growth(work: Path) -> str:
    """Adding and reverting 10,000 rows, whose keys are spread over the whole table, at 3M rows and at 30M."""
    lines = []
    for label, settings in {"plain": {}, "key": KEYED, "history": KEYED | {"history": True}}.items():
        seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
        project = work / "out"
        new_project(project, Load([], "", settings=settings))
        ingest = [INGEST, "--project", str(project)]
        for part in range(10):
            file = work / f"in/part{part}.csv"
            if not file.exists():
                data.write(data.trips(3_000_000, part * 3_000_000), file)
            run([*ingest, "load", "taxi.trips", str(file), "--batch", str(part * 100)])
            shutil.rmtree(project / "data/archive")
            millions = 3 * (part + 1)
            for turn in range(1, ROUNDS + 1) if millions in (3, 30) else ():
                key = f"trip_id * {millions * 100} + {turn}"
                spread = f"SELECT * REPLACE ({key} AS trip_id) FROM ({data.trips(10_000)})"
                small, batch = data.write(spread, work / f"in/{part}-{turn}.csv"), str(part * 100 + turn)
                seconds["add", millions].append(
                    run([*ingest, "load", "taxi.trips", str(small), "--batch", batch]).seconds
                )
                seconds["revert", millions].append(run([*ingest, "revert", "taxi.trips", batch]).seconds)
        for verb in ("add", "revert"):
            small_table, large_table = (statistics.median(seconds[verb, millions]) for millions in (3, 30))
            ratio = large_table / small_table
            lines.append(
                f"{verb + ', ' + label:15} {small_table:5.2f} s at 3M, "
                f"{large_table:5.2f} s at 30M   {ratio:5.2f}x"
            )
    return "\n".join(lines)
