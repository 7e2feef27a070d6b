"""Puts a project's definitions together."""

from collections.abc import Callable, Collection
from pathlib import Path

import dagster as dg

from ingest_platform.orchestration.declared import read_declared, read_some
from ingest_platform.orchestration.entity_assets import entity_assets
from ingest_platform.orchestration.landing_asset import landing_asset
from ingest_platform.orchestration.runs import entities_of_this_process
from ingest_platform.orchestration.sensor import landing_sensor


def build(root: Path, only: Collection[str] | None = None) -> dg.Definitions:
    root = root.resolve()
    declared = read_declared(root) if only is None else read_some(root, only)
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
        # Each run builds them again, which for 1,000 entities would take seconds. It needs only its own.
        return build(find_root(), entities_of_this_process())

    return defs
