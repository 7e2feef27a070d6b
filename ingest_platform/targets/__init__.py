"""Warehouses. An adapter connects, maps types and bulk loads; the rest is written once for all."""

from importlib import import_module

from ingest_platform.config import ProjectConfig
from ingest_platform.targets.adapter import Adapter, Connection, Table

_ADAPTERS = {"duckdb": "ingest_platform.targets.duckdb_target:DuckDBAdapter"}


def adapter_for(config: ProjectConfig) -> Adapter:
    module, name = _ADAPTERS[config.settings.target.type].split(":")
    adapter: Adapter = getattr(import_module(module), name)(config)
    return adapter


__all__ = ["Adapter", "Connection", "Table", "adapter_for"]
