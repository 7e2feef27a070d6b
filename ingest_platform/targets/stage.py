"""The tables that an entity has in the target."""

from typing import NamedTuple

from ingest_platform.config import DataType, Entity, Layout
from ingest_platform.config.keys import VALIDITY
from ingest_platform.targets.adapter import Table

TEXT, BIGINT, INSTANT = DataType("text"), DataType("bigint"), DataType("timestamptz")
LINEAGE = {
    "stg_batch_id": BIGINT,
    "stg_create_time": INSTANT,
    "stg_source_system": TEXT,
    "stg_source_entity": TEXT,
    "stg_file_name": TEXT,
    "stg_row_number": BIGINT,
}

# A system's name starts with a letter, so none can take this schema.
OWN_SCHEMA = "_ingest"
RECEIPTS = Table(OWN_SCHEMA, "receipts")
CHANGES = Table(OWN_SCHEMA, "batch_changes")
POSITIONS = Table(OWN_SCHEMA, "batch_positions")
COVERED = Table(OWN_SCHEMA, "covered_batches")
BOOKKEEPING = {
    RECEIPTS: {"entity": TEXT, "operation": BIGINT, "token": TEXT, "committed_at": INSTANT},
    CHANGES: {"entity": TEXT, "operation": BIGINT, "batch": BIGINT, "change": TEXT, "changed_at": INSTANT},
    POSITIONS: {"entity": TEXT, "batch": BIGINT, "place": BIGINT, "instant": INSTANT},
    COVERED: {"entity": TEXT, "batch": BIGINT, "by_batch": BIGINT},
}


class Stage(NamedTuple):
    """An entity's own stage table, or with `view` that of one of its views."""

    entity: Entity
    view: str = ""

    @property
    def table(self) -> Table:
        return table_of(self.entity, self.view)

    @property
    def layout(self) -> Layout:
        return self.entity.layouts[self.view]

    @property
    def columns(self) -> dict[str, DataType]:
        return {name: column.stored_type for name, column in self.layout.columns.items()} | LINEAGE

    @property
    def place(self) -> str:
        """Where the YAML declares it."""
        below = f".views.{self.view}" if self.view else ""
        return f"sources/{self.entity.system}.yaml, entities.{self.entity.name}{below}"


def stages(entity: Entity) -> list[Stage]:
    return [Stage(entity, view) for view in entity.layouts]


def table_of(entity: Entity, suffix: str = "") -> Table:
    return Table(entity.system, f"{entity.name}_{suffix}" if suffix else entity.name)


def derived_tables(entity: Entity) -> list[Table]:
    return [table_of(entity, suffix) for suffix in entity.derived]


def validity_columns(entity: Entity) -> dict[str, DataType]:
    """The columns that history adds. They get the lineage prefix if the entity has such a name itself."""
    prefix = "stg_" if {name.lower() for name in entity.columns} & set(VALIDITY) else ""
    return {prefix + name: BIGINT if name.endswith("batch") else INSTANT for name in VALIDITY}
