"""The DuckDB that runs expressions. It holds no data and reaches nothing outside itself."""

from functools import cache
from typing import Any

import duckdb
import pyarrow as pa

_TABLE = "this_row"
_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # With this, a division by zero is an error and not infinity.
    "ieee_floating_point_ops": False,
    "temp_directory": "",
    "threads": 1,
}


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(":memory:", config=_SETTINGS)
    # Both would follow the machine's settings otherwise.
    database.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; SET lock_configuration = true"
    )
    return database


def syntax_tree(query: str) -> str:
    literal = query.replace("'", "''")
    with _database().cursor() as cursor:
        return str(cursor.sql(f"SELECT json_serialize_sql('{literal}')").fetchall()[0][0])


def result_type(sql: str, rows: pa.RecordBatch) -> str:
    with _database().cursor() as cursor:
        cursor.register(_TABLE, _Stream(rows))
        # TRY takes no aggregate, window, subquery or volatile function, not even inside a macro.
        return str(cursor.sql(f"SELECT TRY({sql}) AS value FROM {_TABLE}").types[0])


def evaluate(sql: str, rows: pa.RecordBatch, type: pa.DataType) -> tuple[pa.Array, pa.Array]:
    """The value in each row, and where the expression raised an error."""
    try:
        with _database().cursor() as cursor:
            cursor.register(_TABLE, _Stream(rows))
            # The list tells an error, which makes it NULL, from a NULL inside it.
            query = f"SELECT boxed[1], boxed IS NULL FROM (SELECT TRY([{sql}]) AS boxed FROM {_TABLE})"
            values, failed = cursor.sql(query).to_arrow_table().columns
        return values.combine_chunks().cast(type), failed.combine_chunks()
    except duckdb.OutOfMemoryException:
        raise MemoryError("An expression needs more memory than the machine has.") from None
    except (duckdb.DataError, duckdb.InvalidInputException, duckdb.NotSupportedError):
        pass
    # TRY lets a few kinds of error through, such as an unknown time zone. Halving finds their rows.
    if len(rows) == 1:
        return pa.nulls(1, type), pa.array([True])
    halves = (evaluate(sql, half, type) for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]))
    values, failed = map(pa.concat_arrays, zip(*halves, strict=True))
    return values, failed


class _Stream:
    """Hides the batch's type, on which DuckDB would import pyarrow.dataset and pandas."""

    def __init__(self, rows: pa.RecordBatch) -> None:
        self._rows = rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.__arrow_c_stream__(requested_schema)
