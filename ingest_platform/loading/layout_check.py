"""Faults in an entity's rules that only the engines can find, such as a wrong expression."""

from ingest_platform.config import Entity
from ingest_platform.conform import check_layout
from ingest_platform.errors import ConfigError
from ingest_platform.targets.stage import stages


def check_entity(entity: Entity) -> None:
    faults = [
        f"{'.'.join([stage.place, *keys])}: {message}"
        for stage in stages(entity)
        for keys, message in check_layout(stage.layout)
    ]
    if faults:
        raise ConfigError("\n".join(faults))
