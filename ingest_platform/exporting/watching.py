"""Progress while the warehouse writes, which itself tells nothing until it is done."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ingest_platform.progress import Progress

_EVERY_SECONDS = 0.25


@contextmanager
def watching(folder: Path, progress: Progress, task: str, estimate: int) -> Iterator[None]:
    """Reports how the folder grows."""
    ended = threading.Event()

    def watch() -> None:
        total = 0
        while not ended.wait(_EVERY_SECONDS):
            # Files come and go while they are counted.
            with suppress(OSError):
                done = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
                # An estimate that was too low must not look like the end.
                total = max(total, estimate, done + done // 20 + 1)
                progress(task, done, total)
        if total:
            progress(task, total, total)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
