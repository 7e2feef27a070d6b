"""Shows the ledger in Dagster, and loads what lands. The ledger is the truth: Dagster holds only a view."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dagster import Definitions

__all__ = ["build_definitions"]


def build_definitions(root: str | Path) -> "Definitions":
    """The assets, checks and sensor of the project in this folder. Reads its YAML and nothing else."""
    # Imported late, because `ingest up` lives in this package and needs no Dagster in its own process.
    from ingest_platform.orchestration.building import build

    return build(Path(root))
