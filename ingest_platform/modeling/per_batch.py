"""Which queries can run batch by batch, and how one is narrowed to some batches.

The driving table is the first in FROM, followed down through subqueries and CTEs. Every SELECT on that way
must pass on its `stg_batch_id`, and let no row depend on a driving row of another batch. What is joined
to it may be anything, because a change there rebuilds the model whole.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from ingest_platform.errors import ConfigError
from ingest_platform.modeling.query import Query, cte_of, table_of
from ingest_platform.targets import Table

BATCH = "stg_batch_id"
# Whatever else a SELECT has is refused, so that new syntax is not taken to be safe.
_SAFE_CLAUSES = {
    *("with_", "expressions", "distinct", "from_", "joins", "laterals", "where"),
    *("group", "having", "windows", "qualify", "order"),
}
_SAFE_IN_SOURCE = {"this", "db", "catalog", "alias", "materialized"}


class NotPerBatch(ConfigError):
    def __init__(self, label: str, reason: str) -> None:
        super().__init__(f"{label}: it cannot be incremental, because {reason}. Or use `kind: table`.")


@dataclass(frozen=True)
class Driver:
    table: Table
    query: Query
    node: exp.Table

    def narrowed(self, condition: str) -> str:
        """The query, with only those rows of the driving table that meet the condition."""
        text, parts = self.query.text, self.node.parts
        start, name, end = parts[0].meta["start"], parts[-1].meta["start"], parts[-1].meta["end"] + 1
        alias = "" if self.node.alias else f" AS {text[name:end]}"
        edits = [(start, end, f"(SELECT * FROM {text[start:end]} WHERE {condition}){alias}")]
        # A subquery has no schema, so `shop.orders.id` becomes `orders.id`.
        edits += [
            (column.parts[0].meta["start"], column.args["table"].meta["start"], "")
            for column in self.query.tree.find_all(exp.Column)
            if (column.db.lower(), column.table.lower()) == self.table
        ]
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        return text


@lru_cache(maxsize=4096)
def find_driver(query: Query, label: str) -> Driver:
    if query.unsteady:
        raise NotPerBatch(label, f"{query.unsteady} gives another result each time. Leave it out")
    named = [table for table in query.tree.find_all(exp.Table) if isinstance(table.this, exp.Identifier)]
    node: exp.Expr = query.tree
    while True:
        if reason := next(_faults(node), None):
            raise NotPerBatch(label, reason)
        if isinstance(node, exp.Select):
            node = node.args["from_"].this
        elif not isinstance(node, exp.Table):
            node = node.this
        elif cte := cte_of(node):
            if sum(cte_of(table) is cte for table in named) > 1:
                raise NotPerBatch(label, f"it reads {cte.alias} twice, which mixes batches. Read it once")
            node = cte
        elif sum(table_of(table) == table_of(node) for table in named) > 1:
            raise NotPerBatch(label, f"it reads {table_of(node)} twice, which mixes batches. Read it once")
        else:
            return Driver(table_of(node), query, node)


def _faults(node: exp.Expr) -> Iterator[str]:
    if isinstance(node, exp.Select):
        yield from _clause_faults(node, _SAFE_CLAUSES)
        if node.args.get("from_"):
            yield from _Select(node).faults()
        else:
            yield "it reads no table. Select from a stage table"
    elif isinstance(node, exp.SetOperation):
        yield f"{node.key.upper()} has more than one driving table. Make a model of each part"
    elif isinstance(node, exp.Subquery | exp.CTE) or (
        isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)
    ):
        if node.alias_column_names:
            yield f"the columns of {node.alias} are renamed by position. Rename them with AS"
        # In a query that starts with FROM, the parser hangs the joins on the first table.
        yield from _clause_faults(
            node, _SAFE_IN_SOURCE | ({"joins"} if type(node.parent) is exp.From else set())
        )
    else:
        yield "its first FROM is not a stage table. Put one first"


def _clause_faults(node: exp.Expr, safe: set[str]) -> Iterator[str]:
    for clause, value in node.args.items():
        if value and clause not in safe:
            words = {"pivots": "PIVOT or UNPIVOT", "joins": "a join in brackets"}.get(clause, clause.upper())
            yield f"{words} is not known to keep batches apart. Leave it out"


class _Select:
    """One SELECT on the way to the driving table."""

    def __init__(self, select: exp.Select) -> None:
        self._select, self._source = select, select.args["from_"].this.alias_or_name.lower()

    def faults(self) -> Iterator[str]:
        select = self._select
        for join in (j for each in (select, select.args["from_"].this) for j in each.args.get("joins") or ()):
            if join.side in ("RIGHT", "FULL") or join.method == "POSITIONAL":
                yield f"a {join.side or join.method} JOIN depends on every batch. Use an inner or LEFT JOIN"
        yield from self._grouping_faults()
        for window in select.find_all(exp.Window):
            if window.parent_select is select and window.arg_key != "windows" and not self._parted(window):
                yield f"a window spans batches. Add {BATCH} to its PARTITION BY"
        on = select.args["distinct"].args.get("on") if select.args.get("distinct") else None
        if on and not any(map(self._is_key, on.expressions or [on.unnest()])):
            yield f"DISTINCT ON spans batches. Add {BATCH} to it"
        if not self._passes_batch():
            yield f"a SELECT does not pass on the {BATCH} of its first table. Select that column first"

    def _grouping_faults(self) -> Iterator[str]:
        if group := self._select.args.get("group"):
            keys = [k for e in group.expressions for k in (e.expressions if type(e) is exp.Tuple else [e])]
            if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
                yield "ROLLUP, CUBE and GROUPING SETS add up across batches. Move them to a view on top"
            elif group.args.get("all") or any(map(self._is_key, keys)):
                return
        # An aggregate that the parser does not know is refused by the warehouse, beside an ungrouped column.
        elif not any(
            each.parent_select is self._select and not each.find_ancestor(exp.Window)
            for each in self._select.find_all(exp.AggFunc)
        ):
            return
        yield f"it aggregates across batches. Add {BATCH} to GROUP BY"

    def _parted(self, window: exp.Expr) -> bool:
        named = {each.name.lower(): each for each in self._select.args.get("windows") or ()}
        while not window.args.get("partition_by") and window.alias.lower() in named:
            window = named.pop(window.alias.lower())
        return any(map(self._is_batch, window.args.get("partition_by") or ()))

    def _passes_batch(self) -> bool:
        """Of several columns with one name, the first keeps it."""
        outputs = self._select.expressions
        if any(each.alias.lower() == BATCH and not self._is_batch(each.unalias()) for each in outputs):
            return False
        for output in outputs:
            star = output.this if isinstance(output, exp.Column) else output
            if isinstance(star, exp.Star):
                changed = [e for key in ("replace", "rename") for e in star.args.get(key) or ()]
                renamed = [e.this.name for e in star.args.get("rename") or ()]
                if BATCH in (name.lower() for name in (*renamed, *(e.alias for e in changed))):
                    return False
                if not any(map(self._is_batch, star.args.get("except_") or ())):
                    return output.text("table").lower() in ("", self._source) and not star.args.get("ilike")
                if any(e.table for e in star.args["except_"] if self._is_batch(e)):
                    return False
            elif output.alias_or_name.lower() == BATCH:
                return self._is_batch(output.unalias())
            elif _spreads(output):
                return False
        return False

    def _is_key(self, node: exp.Expr) -> bool:
        outputs = self._select.expressions
        if node.is_int and 0 < (place := int(node.name)) <= len(outputs):
            # Behind a star, the place in the text is not the place in the row.
            spread = any(each.is_star or _spreads(each) for each in outputs[:place])
            return not spread and self._is_batch(outputs[place - 1].unalias())
        return self._is_batch(node)

    def _is_batch(self, node: exp.Expr) -> bool:
        node = node.unnest() if isinstance(node, exp.Paren) else node
        is_named = isinstance(node, exp.Column) and node.name.lower() == BATCH
        return is_named and node.text("table").lower() in ("", self._source)


def _spreads(output: exp.Expr) -> bool:
    """Whether it makes columns whose names only the warehouse knows."""
    return bool(output.find(exp.Columns)) or any(
        not isinstance(star.parent, exp.Count) and star.parent_select is output.parent
        for star in output.find_all(exp.Star)
    )
