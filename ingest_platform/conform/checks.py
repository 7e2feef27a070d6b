"""Finds the faults in a layout that only Arrow or DuckDB can see."""

from ingest_platform.config import Layout
from ingest_platform.conform.field import default_of


def check_layout(layout: Layout) -> list[tuple[tuple[str, ...], str]]:
    """Each fault as the keys that lead to it from the entity, and a message."""
    faults: list[tuple[tuple[str, ...], str]] = [
        (("columns", name, "default"), fault)
        for name, column in layout.columns.items()
        if column.default is not None and (fault := default_of(column)[1])
    ]
    if has_expressions(layout):
        from ingest_platform.conform.row_plan import row_plan

        faults += row_plan(layout.columns).faults
    return faults


def has_expressions(layout: Layout) -> bool:
    return any(each.calculated is not None or each.validate is not None for each in layout.columns.values())
