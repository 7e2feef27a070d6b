"""A copy of every file that was ever seen, named by the SHA-256 of its content."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ingest_platform.errors import Unavailable

_BLOCK = 8 << 20
_ABANDONED_AFTER_SECONDS = 3600


class Content(NamedTuple):
    digest: str
    size: int


class Archive:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._incoming = root / "incoming"

    def keep(self, source: BinaryIO, on_progress: Callable[[int], None] | None = None) -> Content:
        """Copy a stream in. The digest is of the bytes written, whatever happens to the original."""
        scratch = self.scratch()
        digest, size = hashlib.sha256(), 0
        try:
            with scratch.open("xb") as copy:
                while block := source.read(_BLOCK):
                    digest.update(block)
                    size += copy.write(block)
                    if on_progress:
                        on_progress(len(block))
                copy.flush()
                os.fsync(copy.fileno())
            content = Content(digest.hexdigest(), size)
            path = self.path(content.digest)
            path.parent.mkdir(exist_ok=True)
            scratch.replace(path)
        except BaseException:
            scratch.unlink(missing_ok=True)
            raise
        _sync_folder(path.parent)
        return content

    def scratch(self) -> Path:
        """A new name for a file on its way in."""
        self._incoming.mkdir(parents=True, exist_ok=True)
        return self._incoming / os.urandom(16).hex()

    def path(self, digest: str) -> Path:
        return self.root / digest[:2] / digest

    def open(self, digest: str) -> BinaryIO:
        return self.path(digest).open("rb")

    def verify(self, content: Content, name: str, *, thorough: bool) -> None:
        """Check that the copy has its size and, when thorough, its digest."""
        path = self.path(content.digest)
        intact = path.is_file() and path.stat().st_size == content.size
        if intact and thorough:
            with path.open("rb") as copy:
                intact = hashlib.file_digest(copy, "sha256").hexdigest() == content.digest
        if not intact:
            raise Unavailable(
                f"The archived copy of {name} is missing or damaged. Put the original back as {path}."
            )

    def has_grown(self, old: Content, new: Content) -> bool:
        """Whether the new content is the old with more bytes at its end."""
        if new.size <= old.size:
            return False
        digest, left = hashlib.sha256(), old.size
        with self.open(new.digest) as copy:
            while left and (block := copy.read(min(_BLOCK, left))):
                digest.update(block)
                left -= len(block)
        return digest.hexdigest() == old.digest

    def sweep(self) -> None:
        """Remove the half-made copies that killed processes left."""
        for scratch in self._incoming.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    scratch.unlink()


def _sync_folder(folder: Path) -> None:
    """A rename survives a power cut only once its folder is synced. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
