"""What the YAML declares, as far as it is valid. One wrong entity must not stop the runs of the others."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ingest_platform.config import Entity, ProjectConfig
from ingest_platform.config.project_config import SETTINGS_FILE
from ingest_platform.config.yaml_file import YamlFile
from ingest_platform.errors import ConfigError

Stamp = tuple[tuple[str, int, int], ...]


@dataclass(frozen=True)
class Declared:
    entities: dict[str, Entity] = field(default_factory=dict)
    """The valid ones, by id."""
    target: str = ""
    fault: str | None = None


def read_declared(root: Path) -> Declared:
    return _read(root, yaml_stamp(root))


def yaml_stamp(root: Path) -> Stamp:
    """Differs after any edit of the project's YAML."""
    stamps = []
    for path in [root / SETTINGS_FILE, *_source_files(root)]:
        with suppress(FileNotFoundError):
            found = path.stat()
            stamps.append((path.name, found.st_ctime_ns, found.st_size))
    return tuple(stamps)


@lru_cache(maxsize=1)
def _read(root: Path, _: Stamp) -> Declared:
    try:
        config = ProjectConfig(root)
    except ConfigError as fault:
        return Declared(fault=str(fault))
    target = config.settings.target.type
    try:
        return Declared({entity.id: entity for entity in config.entities()}, target)
    except ConfigError as fault:
        return Declared({entity.id: entity for entity in _valid_entities(config)}, target, str(fault))


def _valid_entities(config: ProjectConfig) -> Iterator[Entity]:
    for path in _source_files(config.root):
        with suppress(ConfigError):
            data = YamlFile(path, path.name).data
            names = data.get("entities") if isinstance(data, dict) else None
            for name in names if isinstance(names, dict) else ():
                with suppress(ConfigError):
                    if entity := config.find(path.stem, name):
                        yield entity


def _source_files(root: Path) -> list[Path]:
    return sorted(p for p in (root / "sources").glob("[!.]*") if p.suffix.lower() in (".yaml", ".yml"))
