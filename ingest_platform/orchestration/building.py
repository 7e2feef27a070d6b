"""Puts a project's definitions together."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from ingest_platform.orchestration.declared import read_declared
from ingest_platform.orchestration.entity_assets import entity_assets
from ingest_platform.orchestration.landing_asset import landing_asset
from ingest_platform.orchestration.sensor import landing_sensor


def build(root: Path) -> dg.Definitions:
    root = root.resolve()
    with _no_collection():
        declared = read_declared(root)
        assets = [entity_assets(root, entity, declared.target) for entity in declared.entities.values()]
    return dg.Definitions(
        assets=[landing_asset(root), *assets],
        sensors=[landing_sensor(root, frozenset(declared.entities))],
        # A run has one step, and a second process for it would double the run's start-up.
        executor=dg.in_process_executor,
    )


def lazy_definitions(find_root: Callable[[], Path]) -> Callable[..., dg.Definitions]:
    """Definitions that are built when Dagster asks for them, and not at import."""

    @dg.definitions
    def defs() -> dg.Definitions:
        return build(find_root())

    return defs


@contextmanager
def _no_collection() -> Iterator[None]:
    """Every run builds all definitions again. They are many objects and no garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
