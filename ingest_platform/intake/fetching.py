"""Copies arriving files into the archive, several at a time."""

import threading
import time
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ingest_platform.errors import Unavailable
from ingest_platform.progress import Meter, Progress
from ingest_platform.storage import Archive, Content, Listed

_THREADS = 4


def fetch(
    archive: Archive,
    files: Mapping[Listed, Path],
    progress: Progress,
    sealed: Container[str] = (),
    meanwhile: Callable[[], object] = lambda: None,
) -> dict[str, Content | str]:
    """For each path its content, or why it could not be taken now. `sealed` paths are encrypted."""
    meter = Meter(progress, "Archiving", sum(listed.size for listed in files))
    interrupted = threading.Event()

    def advance(size: int) -> None:
        if interrupted.is_set():
            raise InterruptedError
        meter.advance(size)

    def one(listed: Listed) -> Content | str:
        try:
            source = files[listed].open("rb", buffering=0)
        except OSError as error:
            return f"it cannot be read: {error.strerror}."
        with source:
            try:
                content = archive.keep(source, advance, listed.path in sealed)
            except OSError as error:
                raise Unavailable(f"{listed.path} could not be copied into the archive: {error}.") from error
            unchanged = Listed.of_open(listed.path, source).tag == listed.tag
        return content if unchanged else "it is still being written."

    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            results = pool.map(one, files)
            meanwhile()
            return {listed.path: result for listed, result in zip(files, results, strict=True)}
        except BaseException:
            interrupted.set()
            pool.shutdown(cancel_futures=True)
            raise


def wait_until_settled(files: Sequence[Listed], settle: float, longest: float) -> set[str]:
    """Sleep until these files are old enough, and return the paths that would take too long."""
    # A file from the future was stamped by another machine's clock, and waiting would not help.
    left = {f.path: settle - age for f in files if 0 <= (age := time.time() - f.changed + 0.05) < settle}
    time.sleep(max((seconds for seconds in left.values() if seconds <= longest), default=0))
    return {path for path, seconds in left.items() if seconds > longest}
