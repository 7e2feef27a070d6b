"""One module per format: bytes to chunks of Arrow columns."""

from ingest_platform.formats.chunk import BrokenRows, RawChunk, Refusal
from ingest_platform.formats.names import Names
from ingest_platform.formats.registry import read_chunks
from ingest_platform.formats.source import Source

__all__ = ["BrokenRows", "Names", "RawChunk", "Refusal", "Source", "read_chunks"]
