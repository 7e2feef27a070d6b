"""What we have written to a folder. It is kept beside the ledger, because consumers delete the index too."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ingest_platform.storage.copying import sync_folder


@dataclass
class File:
    name: str
    part: str | None
    rows: int
    size: int
    sha256: str
    tag: str | None = None
    """As the folder last gave it for this content. While it is the same, the file need not be read."""


@dataclass
class Exported:
    object: str
    partial: bool
    columns: dict[str, str]
    version: str | None
    """Stands for its rows and the settings. With None, it is written each time."""
    files: list[File]
    blank_rows: int = 0


@dataclass
class Record:
    objects: dict[str, Exported] = field(default_factory=dict)
    """By name in lower case."""
    earlier: dict[str, list[str]] = field(default_factory=dict)
    """The checksums of files that are about to be replaced or removed, and that a crash would leave."""
    has_index: bool = False

    @property
    def files(self) -> dict[str, File]:
        return {file.name: file for each in self.objects.values() for file in each.files}

    @property
    def checksums(self) -> dict[str, list[str]]:
        """For each name that is ours, the contents that we may have left there."""
        current = {name: [file.sha256, *self.earlier.get(name, ())] for name, file in self.files.items()}
        return self.earlier | current

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            stored = json.loads(path.read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        objects = {
            key: Exported(**each | {"files": [File(**file) for file in each["files"]]})
            for key, each in stored["objects"].items()
        }
        return cls(**stored | {"objects": objects})

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_durably(path.with_suffix(".new"), json.dumps(self, default=vars))
        path.with_suffix(".new").replace(path)
        sync_folder(path.parent)


def write_durably(path: Path, text: str) -> None:
    with path.open("wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
