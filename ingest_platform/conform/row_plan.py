"""A layout's expressions, checked and put in order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

import pyarrow as pa

from ingest_platform.config import Column
from ingest_platform.conform.expression import Expression, WrongExpression, parse_expression
from ingest_platform.conform.schema import FILE_NAME, ROW_NUMBER, arrow_type


@dataclass
class RowPlan:
    calculations: dict[str, Expression] = field(default_factory=dict)
    """Each after those that it reads."""
    validations: dict[str, Expression] = field(default_factory=dict)
    faults: list[tuple[tuple[str, ...], str]] = field(default_factory=list)


def row_plan(columns: Mapping[str, Column]) -> RowPlan:
    return _plan(tuple(columns.items()))


@lru_cache(maxsize=64)
def _plan(columns: tuple[tuple[str, Column], ...]) -> RowPlan:
    plan = RowPlan()
    types = {name: arrow_type(column.type) for name, column in columns}
    types |= {FILE_NAME: pa.string(), ROW_NUMBER: pa.int64()}
    for name, column in columns:
        for key, found in (("calculated", plan.calculations), ("validate", plan.validations)):
            if (text := getattr(column, key)) is None:
                continue
            try:
                found[name] = parse_expression(text, types)
                if key == "validate" and (given := found[name].type) != "BOOLEAN":
                    raise WrongExpression(f"it gives {given}, and not true or false. Write a condition.")
            except WrongExpression as fault:
                plan.faults.append((("columns", name, key), str(fault)))
    try:
        order = TopologicalSorter({name: each.reads for name, each in plan.calculations.items()})
        calculations = plan.calculations
        plan.calculations = {
            name: calculations[name] for name in order.static_order() if name in calculations
        }
    except CycleError as error:
        circle = error.args[1][::-1]
        message = (
            f"it needs its own value: {' reads '.join(circle)}. Calculate one of them from other columns."
        )
        plan.faults.append((("columns", circle[0], "calculated"), message))
    return plan
