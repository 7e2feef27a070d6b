"""Typing, rules and rejects: written once for all formats and targets."""

from ingest_platform.conform.checks import check_layout
from ingest_platform.conform.file import ConformedFile
from ingest_platform.conform.naming import column_name
from ingest_platform.conform.schema import REJECTS_SCHEMA, row_schema, united_rejects

__all__ = ["REJECTS_SCHEMA", "ConformedFile", "check_layout", "column_name", "row_schema", "united_rejects"]
