"""Batches of files into a warehouse: whole, exactly once, and with no value changed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ingest_platform.errors import ConfigError, IngestError, Unavailable, UsageError
    from ingest_platform.ledger import Batch
    from ingest_platform.project import Project
    from ingest_platform.report import Report

__all__ = ["Batch", "ConfigError", "IngestError", "Project", "Report", "Unavailable", "UsageError"]
_HOMES = {"Batch": "ledger", "Project": "project", "Report": "report"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `ingest --help` loads none of them.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'errors')}"), name)
