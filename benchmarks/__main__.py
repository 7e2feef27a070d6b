"""Runs the benchmarks named on the command line, or all, and prints a line for each."""

import sys
import tempfile
from pathlib import Path

from benchmarks.loads import LOADS, measure

UNDER_DAGSTER = {"burst": "s a batch", "latency": "s"}


def time_load(name: str, work: Path) -> str:
    costs = measure(LOADS[name](work / "in"), work)
    ours = costs["ours"]
    line = f"{'ours':15} {ours.seconds:5.2f} s {ours.megabytes:5.0f} MB"
    for side, cost in costs.items():
        if side != "ours":
            line += f"\n{'':14}{side:15} {cost.seconds:5.2f} s {cost.megabytes:5.0f} MB"
            line += f"   {cost.seconds / ours.seconds:5.2f}x our time,"
            line += f" {cost.megabytes / ours.megabytes:4.1f}x our memory"
    return line


def time_under_dagster(name: str, work: Path) -> str:
    from benchmarks import under_dagster

    seconds, unit = getattr(under_dagster, name)(work), UNDER_DAGSTER[name]
    ours, peer = seconds["ours"], seconds["peer"]
    return f"ours {ours:.3f} {unit}, a tuned sensor {peer:.3f} {unit}   {peer / ours:5.2f}x our time"


def main() -> None:
    known = dict.fromkeys(LOADS, time_load) | dict.fromkeys(UNDER_DAGSTER, time_under_dagster)
    if unknown := set(sys.argv[1:]) - known.keys():
        raise SystemExit(f"No benchmark is named {', '.join(unknown)}. There are: {', '.join(known)}")
    for name in sys.argv[1:] or known:
        with tempfile.TemporaryDirectory(prefix="ingest-bench-") as work:
            print(f"{name:14}{known[name](name, Path(work))}", flush=True)


main()
