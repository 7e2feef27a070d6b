"""The formats that can be read."""

from collections.abc import Callable, Generator
from importlib import import_module

from ingest_platform.config import Layout
from ingest_platform.formats.chunk import RawChunk, Refusal
from ingest_platform.formats.source import Source

Chunks = Generator[RawChunk, None, None]
Reader = Callable[[Source, Layout, Callable[[int], object]], Chunks]

# Each module has a `Reader` named `read`. It is imported on first use, and its libraries with it.
_MODULES = {
    "csv": "ingest_platform.formats.csv",
}


def read_chunks(source: Source, layout: Layout, on_progress: Callable[[int], object]) -> Chunks:
    """At least one chunk, so that the names of a file without rows are known too."""
    if source.options.format not in (None, layout.format):
        raise Refusal(
            f"it was sent as {source.options.format}, but the entity's `format` is {layout.format}. "
            "Correct the manifest, the file's name or the setting."
        )
    read: Reader = import_module(_MODULES[layout.format]).read
    return read(source, layout, on_progress)
