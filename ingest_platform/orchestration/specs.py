"""The names and static metadata of an entity's assets."""

import dagster as dg

from ingest_platform.config import Entity
from ingest_platform.targets.stage import LINEAGE

CHECK = "no_failed_batches"
# No entity's name has a hyphen, so no stage asset can take a source asset's key.
_SOURCE_SUFFIX = "-files"
_LINEAGE_COLUMNS = [
    dg.TableColumn(name, str(kind), constraints=dg.TableColumnConstraints(nullable=False))
    for name, kind in LINEAGE.items()
]
_CONSTRAINTS = {nullable: dg.TableColumnConstraints(nullable=nullable) for nullable in (True, False)}


def stage_key(entity: Entity) -> dg.AssetKey:
    return dg.AssetKey([entity.system, entity.name])


def source_key(entity: Entity) -> dg.AssetKey:
    return dg.AssetKey([entity.system, entity.name + _SOURCE_SUFFIX])


def entity_of(key: dg.AssetKey) -> str:
    """The id of the entity that would have this source or stage asset."""
    return ".".join(key.path).removesuffix(_SOURCE_SUFFIX)


def step_name(entity: Entity) -> str:
    name = f"{entity.system}__{entity.name}"
    # a.b__c and a__b.c would otherwise share a name.
    return f"_{len(entity.system)}_{name}" if "__" in entity.name else name


def asset_specs(entity: Entity, target: str) -> list[dg.AssetSpec]:
    """Skippable, so that a run can report each partition by itself and give no output for the range."""
    partitions = dg.DynamicPartitionsDefinition(name=entity.id)
    owners = [entity.owner] if entity.owner else None
    source = source_key(entity)
    return [
        dg.AssetSpec(
            source,
            description=f"The files of each batch of {entity.id}, archived and verified.",
            kinds={entity.format},
            metadata={"pattern": entity.pattern} if entity.pattern else None,
            group_name=entity.system,
            owners=owners,
            partitions_def=partitions,
            skippable=True,
        ),
        dg.AssetSpec(
            stage_key(entity),
            deps=[source],
            description=entity.description or f"The stage table {entity.id}.",
            kinds={target},
            metadata=_table_metadata(entity, source),
            group_name=entity.system,
            owners=owners,
            partitions_def=partitions,
            skippable=True,
        ),
    ]


def check_spec(entity: Entity) -> dg.AssetCheckSpec:
    description = "Fails, with the reasons, for as long as any batch of the entity is failed."
    return dg.AssetCheckSpec(CHECK, asset=stage_key(entity), description=description)


def _table_metadata(entity: Entity, source: dg.AssetKey) -> dict[str, object]:
    columns = [
        dg.TableColumn(name, str(column.type), column.description, _CONSTRAINTS[column.nullable])
        for name, column in entity.columns.items()
    ]
    lineage = {
        name: [dg.TableColumnDep(source, field) for field in dict.fromkeys(column.source or [name])]
        for name, column in entity.columns.items()
    }
    return {
        "dagster/table_name": entity.id,
        "dagster/column_schema": dg.TableSchema([*columns, *_LINEAGE_COLUMNS]),
        "dagster/column_lineage": dg.TableColumnLineage(lineage),
        "load": entity.load,
    }
