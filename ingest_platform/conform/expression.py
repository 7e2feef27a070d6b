"""One SQL expression over one row: whether it is that, and which columns it reads."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from ingest_platform.conform import sql_engine
from ingest_platform.conform.schema import ROW_NUMBER
from ingest_platform.errors import suggestion

Node = dict[str, Any]

_ONE_ROW = "An expression sees the named columns of one row."
_BEYOND_THE_ROW = {
    "SUBQUERY": "a subquery",
    "WINDOW": "a window function",
    "STAR": "* or COLUMNS",
    "POSITIONAL_REFERENCE": "a column's position",
    "PARAMETER": "a parameter",
}
# DuckDB calls these stable, since they are so within one query.
_UNSTABLE = re.compile(
    r"(get_|txid_)?current(_\w+)?|localtime(stamp)?|now|today|ago|transaction_timestamp"
    r"|version|getvariable|getenv|in_search_path|pg_\w+_time|(session_)?user"
)
_SAME_AGAIN = "can change from one load to the next, and a file must always give the same rows."


class WrongExpression(Exception):
    """Its message is for the person who wrote the expression."""


class Expression(NamedTuple):
    sql: str
    """In brackets, and safe to put inside a query."""
    reads: tuple[str, ...]
    type: str
    """DuckDB's name for the type of its result."""


def parse_expression(text: str, types: Mapping[str, pa.DataType]) -> Expression:
    # The line end closes a comment. Text that parses both with and without brackets cannot leave them.
    sql = f"({text}\n)"
    tree = _only_expression(text)
    _only_expression(sql)
    reads = _columns_read(tree, types)
    schema = pa.schema({name: types[name] for name in reads or (ROW_NUMBER,)})
    try:
        return Expression(sql, reads, sql_engine.result_type(sql, pa.RecordBatch.from_pylist([], schema)))
    except duckdb.Error as error:
        problem = str(error).partition("\n")[0].partition("Error: ")[2]
    if "volatile" in problem:
        raise WrongExpression(f"one of its functions {_SAME_AGAIN}")
    if re.search(r"\b(TRY|UNNEST)\b", problem):
        raise WrongExpression(f"it takes or makes several rows. {_ONE_ROW}")
    raise WrongExpression(problem)


def _only_expression(text: str) -> Node:
    parsed = json.loads(sql_engine.syntax_tree(f"SELECT {text}"))
    if parsed["error"]:
        problem = parsed["error_message"].partition("\n")[0]
        raise WrongExpression(f"it is not one SQL expression: {problem}")
    query = parsed["statements"][0]["node"]
    selected: list[Node] = query.get("select_list", [])
    has_more = len(parsed["statements"]) > 1 or query.get("from_table", {}).get("type") != "EMPTY"
    if has_more or len(selected) != 1 or selected[0].get("alias"):
        raise WrongExpression("it is not one SQL expression. Write it without SELECT, AS or FROM.")
    return selected[0]


def _nodes(tree: Any, parameters: frozenset[str] = frozenset()) -> Iterator[tuple[Node, frozenset[str]]]:
    """Each node, with the parameters of the lambdas around it."""
    if isinstance(tree, dict):
        # JSON's -> is parsed as a lambda too.
        if tree.get("class") == "LAMBDA" and tree.get("syntax_type") != "SINGLE_ARROW":
            parameters |= {_named(node) for node, _ in _nodes(tree["lhs"])}
        if "class" in tree:
            yield tree, parameters
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch, parameters)


def _columns_read(tree: Node, types: Mapping[str, pa.DataType]) -> tuple[str, ...]:
    declared, reads = {name.lower(): name for name in types}, []
    for node, parameters in _nodes(tree):
        if node["class"] in _BEYOND_THE_ROW:
            raise WrongExpression(f"it holds {_BEYOND_THE_ROW[node['class']]}. {_ONE_ROW}")
        function, name = node.get("function_name", "").lower(), _named(node)
        # With one argument, age counts from today.
        if _UNSTABLE.fullmatch(function) or (function == "age" and len(node["arguments"]) + bool(name) < 2):
            raise WrongExpression(f"{function}() {_SAME_AGAIN}")
        if not name or name in parameters:
            continue
        if name in declared:
            reads.append(declared[name])
        elif _UNSTABLE.fullmatch(name):
            raise WrongExpression(f"{name} is not a column, and its value {_SAME_AGAIN}")
        else:
            raise WrongExpression(f"{name!r} is not a column. {suggestion(name, types)}")
    return tuple(dict.fromkeys(reads))


def _named(node: Node) -> str:
    """The column that this node may stand for, in lower case. `note.upper()` reads one too."""
    if node["class"] == "COLUMN_REF":
        return str(node["column_names"][0]).lower()
    owner = str(node.get("catalog") or node.get("schema") or "").lower()
    return owner if node["class"] == "FUNCTION" and owner != "main" else ""
