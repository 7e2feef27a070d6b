"""Files that a person or a program names, wherever they lie."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from ingest_platform.config import Entity, ProjectConfig
from ingest_platform.errors import Unavailable, UsageError
from ingest_platform.intake.fetching import fetch
from ingest_platform.progress import Progress
from ingest_platform.storage import Archive, Content, Listed


def list_given(config: ProjectConfig, paths: Iterable[str | Path]) -> dict[Listed, Path]:
    """Each file under the name by which the ledger knows it, which survives moving the project."""
    landing, files = config.path(config.settings.landing), {}
    for given in paths:
        path = Path(os.path.realpath(given))
        if not path.is_file():
            problem = "is not a file. Name the files in it" if path.exists() else "does not exist"
            raise UsageError(f"{given} {problem}.")
        if path.is_relative_to(landing):
            name = path.relative_to(landing).as_posix()
        elif path.is_relative_to(config.root):
            name = "./" + path.relative_to(config.root).as_posix()
        else:
            name = path.as_posix()
        files[Listed.of(os.fsencode(name).decode(errors="backslashreplace"), path.stat())] = path
    return files


def locate(config: ProjectConfig, name: str) -> Path:
    return (config.root if name.startswith("./") else config.path(config.settings.landing)) / name


def fetch_given(
    archive: Archive,
    entity: Entity,
    files: dict[Listed, Path],
    progress: Progress,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[tuple[Listed, Content]]:
    sealed = {listed.path for listed in files} if entity.protected and archive.key else set()
    results, fetched = fetch(archive, files, progress, sealed, meanwhile), []
    for listed, path in files.items():
        if isinstance(result := results[listed.path], str):
            raise Unavailable(f"{path}: {result} Nothing was loaded.")
        fetched.append((listed, result))
    return fetched
