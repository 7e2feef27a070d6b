"""Generated inputs: taxi trips in 12 mixed columns, the same on every run."""

from pathlib import Path

import duckdb

COLUMNS = {
    "trip_id": ("bigint", "i"),
    "customer_id": ("int", "hash(i, 1) % 50000"),
    "vendor": ("text", "'V' || lpad((hash(i, 2) % 900)::text, 4, '0')"),
    "picked_up": ("timestamp", "TIMESTAMP '2024-01-01' + to_seconds((hash(i, 3) % 31536000)::bigint)"),
    "billed_on": ("date", "DATE '2024-01-01' + (hash(i, 4) % 365)::int"),
    "passengers": ("int", "1 + hash(i, 5) % 6"),
    "distance": ("double", "hash(i, 6) % 30000 / 1000"),
    "fare": ("decimal(12,2)", "hash(i, 7) % 20000 / 100"),
    "tip": ("decimal(12,2)", "hash(i, 8) % 3000 / 100"),
    "paid": ("boolean", "hash(i, 9) % 2 = 0"),
    "city": (
        "text",
        "['Helsinki', 'Espoo', 'Vantaa', 'Tampere', 'Turku', 'Oulu'][1 + (hash(i, 10) % 6)::int]",
    ),
    "note": ("text", "CASE WHEN hash(i, 11) % 4 > 0 THEN 'booking ' || hash(i, 12) % 10000000 END"),
}
TYPES = {name: kind for name, (kind, _) in COLUMNS.items()}


def trips(rows: int, first: int = 0) -> str:
    values = ", ".join(f"({value})::{kind} AS {name}" for name, (kind, value) in COLUMNS.items())
    return f"SELECT {values} FROM range({first}, {first + rows}) AS numbers(i)"


def write(query: str, path: Path, options: str = "") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.execute(f"COPY ({query}) TO ? {options}", [str(path)])
    return path


def fingerprint(database: duckdb.DuckDBPyConnection, relation: str, types: dict[str, str]) -> tuple[int, int]:
    """The row count and a sum over every value, which are equal only if the same rows were loaded."""
    database.execute("SET TimeZone = 'UTC'; SET max_expression_depth = 10000")
    values = ", ".join(f"{name}::{kind}" for name, kind in types.items())
    return database.sql(f"SELECT count(*), sum(hash({values})) FROM {relation}").fetchall()[0]
