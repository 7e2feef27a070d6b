"""Rows on their way from the archive to the target, read and written at the same time."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress

import pyarrow as pa

_AHEAD = 4


def pump(rows: Generator[pa.RecordBatch, None, None], write: Callable[[pa.RecordBatchReader], None]) -> None:
    """Call `write` once for each stretch of rows with one schema, and raise whatever reading them raised."""
    ready: queue.Queue[pa.RecordBatch | None] = queue.Queue(_AHEAD)
    stop = threading.Event()
    faults: list[BaseException] = []
    head: pa.RecordBatch | None

    def read() -> None:
        try:
            for batch in rows:
                if stop.is_set():
                    break
                ready.put(batch)
        except BaseException as fault:
            # Raised inside the stream, it would come back as the target's error and lose its kind.
            faults.append(fault)
        finally:
            rows.close()
            ready.put(None)

    def stretch(schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        nonlocal head
        while head is not None and head.schema == schema:
            yield head
            head = ready.get()

    reader = threading.Thread(target=read, name="conform", daemon=True)
    reader.start()
    try:
        head = ready.get()
        while head is not None:
            write(pa.RecordBatchReader.from_batches(head.schema, stretch(head.schema)))
    finally:
        stop.set()
        while reader.is_alive():
            with suppress(queue.Empty):
                ready.get_nowait()
            reader.join(0.005)
    if faults:
        raise faults[0]
