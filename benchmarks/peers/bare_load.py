"""DuckDB alone: no archive, lineage or exact typing. Arguments: work folder, a FROM clause."""

import sys

import duckdb

work, relation = sys.argv[1:]
with duckdb.connect(f"{work}/out.duckdb") as database:
    database.execute(f"CREATE SCHEMA taxi; CREATE TABLE taxi.trips AS FROM {relation}")
