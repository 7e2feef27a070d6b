"""A folder that senders write to. Paths in it are relative and use forward slashes."""

import os
import re
import shutil
import signal
import stat
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote, urlsplit

from ingest_platform.errors import BadData


class Listed(NamedTuple):
    path: str
    size: int
    tag: str
    """Changes with every write, even one that puts the old modification time back."""
    modified: int
    """The time that the writer gave the file, in nanoseconds."""
    changed: float
    """When the file was last written here, in seconds."""
    regular: bool

    @classmethod
    def of(cls, path: str, status: os.stat_result) -> "Listed":
        tag = f"{status.st_size}-{status.st_ino}-{status.st_mtime_ns}-{status.st_ctime_ns}"
        regular = stat.S_ISREG(status.st_mode)
        return cls(path, status.st_size, tag, status.st_mtime_ns, status.st_ctime, regular)

    @classmethod
    def of_open(cls, path: str, file: BinaryIO) -> "Listed":
        return cls.of(path, os.fstat(file.fileno()))


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.unreadable: dict[str, str] = {}
        """The subfolders that the last listing could not enter, with the cause."""

    def list(self, skip: Container[str] = ()) -> Iterator[Listed]:
        """Every file, without following links or entering hidden folders."""
        self.unreadable = {}
        folders = [""]
        while folders:
            prefix = folders.pop()
            try:
                entries = list(os.scandir(self.root / prefix))
            except FileNotFoundError:
                continue
            except OSError as error:
                self.unreadable[prefix or "."] = str(error.strerror)
                continue
            for entry in entries:
                path = prefix + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    try:
                        yield Listed.of(path, entry.stat(follow_symlinks=False))
                    except FileNotFoundError:
                        continue
                elif not entry.name.startswith(".") and path not in skip:
                    folders.append(path + "/")

    def stat(self, path: str) -> Listed | None:
        try:
            return Listed.of(path, (self.root / path).lstat())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def resolve(self, url: str) -> str:
        """The path that a manifest's URL names in this folder."""
        path = url
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]*://|file:/", url):
            # A URL's query and user may hold credentials, which must not reach a message.
            url = re.sub(r"(?<=://)[^/]*:[^/]*@|[?#].*", "", url, flags=re.DOTALL)
            parts = urlsplit(url) if re.match(r"file:(//(localhost)?)?/(?!/)", url) else None
            path = unquote(parts.path) if parts else ""
        if path and path.isprintable() and ".." not in re.split(r"[/\\]", path):
            real = Path(os.path.realpath(self.root / path))
            if self.root in real.parents and all(len(os.fsencode(part)) < 256 for part in real.parts):
                return real.relative_to(self.root).as_posix()
        raise BadData(
            f"{url!r} is outside the storage roots. Give a path inside the landing area, "
            "with no '..' and no link that leads out of it."
        )

    def delete(self, path: str) -> None:
        (self.root / path).unlink(missing_ok=True)

    def move(self, path: str, destination: Path) -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self.root / path, destination)

    def is_open_for_writing(self, path: str) -> bool:
        """Only Linux can tell: it refuses a read lease on a file that has a writer."""
        if sys.platform != "linux":
            return False
        import fcntl

        with (self.root / path).open("rb") as file:
            # A writer that arrives during the lease raises a signal, and this one is ignored by default.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except OSError as error:
                return isinstance(error, BlockingIOError)
        return False
