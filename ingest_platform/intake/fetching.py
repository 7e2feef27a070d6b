"""Copies arriving files into the archive, several at a time."""

import threading
import time
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ingest_platform.errors import Unavailable
from ingest_platform.progress import Meter, Progress
from ingest_platform.storage import Archive, Content, Listed
from ingest_platform.storage.archive import Copy

_THREADS = 4
_SMALL_BYTES = 256 << 10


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

    def copy(listed: Listed) -> tuple[Copy | None, str | None]:
        try:
            source = files[listed].open("rb", buffering=0)
        except OSError as error:
            return None, f"it cannot be read: {error.strerror}."
        with source:
            copied = archive.copy_in(source, advance, listed.path in sealed)
            unchanged = Listed.of_open(listed.path, source).tag == listed.tag
        return copied, None if unchanged else "it is still being written."

    def keep(listed: Listed) -> Content | str:
        copied, reason = small.get(listed) or copy(listed)
        content = archive.secure(copied) if copied else ""
        return reason or content

    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            # A thread would spend longer waiting for the interpreter than copying one of these.
            small = {listed: copy(listed) for listed in files if listed.size < _SMALL_BYTES}
            results = pool.map(keep, files)
            meanwhile()
            return {listed.path: result for listed, result in zip(files, results, strict=True)}
        except BaseException as error:
            interrupted.set()
            pool.shutdown(cancel_futures=True)
            if isinstance(error, OSError):
                raise Unavailable(
                    f"A file could not be copied into the archive {archive.root}: {error}."
                ) from error
            raise


def wait_until_settled(files: Sequence[Listed], settle: float, longest: float) -> set[str]:
    """Sleep until these files are old enough, and return the paths that would take too long."""
    # A file from the future was stamped by another machine's clock, and waiting would not help.
    left = {f.path: settle - age for f in files if 0 <= (age := time.time() - f.changed + 0.05) < settle}
    time.sleep(max((seconds for seconds in left.values() if seconds <= longest), default=0))
    return {path for path, seconds in left.items() if seconds > longest}
