"""One module per format: bytes to chunks of Arrow columns."""

from ingest_platform.formats.source import Source

__all__ = ["Source"]
