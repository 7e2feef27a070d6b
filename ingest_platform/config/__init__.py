"""Pydantic models of ingest.yaml and sources/*.yaml."""

from ingest_platform.config.column import Column
from ingest_platform.config.entity import Entity
from ingest_platform.config.layout import FileOptions, Layout
from ingest_platform.config.project_config import ProjectConfig
from ingest_platform.config.settings import Settings
from ingest_platform.config.types import DataType, parse_type
from ingest_platform.config.view import View

__all__ = [
    "Column",
    "DataType",
    "Entity",
    "FileOptions",
    "Layout",
    "ProjectConfig",
    "Settings",
    "View",
    "parse_type",
]
