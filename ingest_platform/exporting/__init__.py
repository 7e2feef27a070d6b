"""Exports: tables and views out as files."""

from ingest_platform.exporting.exporter import Exports
from ingest_platform.exporting.outcome import ExportRun, Message, ObjectOutcome
from ingest_platform.exporting.upstream import Upstream

__all__ = ["ExportRun", "Exports", "Message", "ObjectOutcome", "Upstream"]
