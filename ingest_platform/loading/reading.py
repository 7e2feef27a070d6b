"""Reads entries' files from the archive, for a load and for a trial alike."""

from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa

from ingest_platform.config import Layout
from ingest_platform.conform import ConformedFile
from ingest_platform.errors import BadData, IngestError
from ingest_platform.formats import Source
from ingest_platform.ledger import Entry
from ingest_platform.storage import Archive, Content


def read_entry(
    archive: Archive,
    entry: Entry,
    layout: Layout,
    on_rejects: Callable[[pa.RecordBatch], object] = lambda rejects: None,
    on_progress: Callable[[int], object] = lambda size: None,
    fresh: bool = False,
) -> Iterator[pa.RecordBatch]:
    """Yields its good rows, then notes the counts and warnings on the entry.

    A `fresh` copy was hashed a moment ago as it was written, so it is not hashed again.
    """
    digest = entry.digest or ""
    archive.verify(Content(digest, entry.size), entry.path, thorough=not fresh)
    if layout.protected:
        archive.seal(digest)
    source = Source(entry.path, partial(archive.open, digest), entry.size, entry.options)
    file = ConformedFile(
        source, layout, on_rejects, on_progress, key=archive.key if layout.protected else None
    )
    try:
        yield from file
    except (IngestError, OSError, MemoryError):
        raise
    except Exception as error:
        # Left queued, a file that trips the reader would hold up its entity for ever.
        cause = type(error).__name__ if layout.protected else repr(error)
        raise BadData(
            f"{entry.path} could not be read, through a fault in ingest-platform: {cause}. Please report it."
        ) from None
    entry.rows_loaded, entry.rows_rejected = file.rows_loaded, file.rows_rejected
    entry.warnings = entry.warnings + file.warnings
