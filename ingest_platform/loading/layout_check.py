"""Faults in an entity's rules that only the engines can find, such as a wrong expression."""

from ingest_platform.config import Entity
from ingest_platform.conform import check_layout
from ingest_platform.errors import ConfigError


def check_entity(entity: Entity) -> None:
    place = f"sources/{entity.system}.yaml, entities.{entity.name}"
    if faults := check_layout(entity):
        raise ConfigError("\n".join(f"{'.'.join([place, *keys])}: {message}" for keys, message in faults))
