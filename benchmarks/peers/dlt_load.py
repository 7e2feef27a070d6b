"""dlt at its best: Arrow from the reader to Parquet load files. Arguments: reader, work folder, files."""

import sys
from collections.abc import Iterator
from typing import Any

import dlt

reader, work, *files = sys.argv[1:]


def duckdb_csv() -> Iterator[Any]:
    from dlt.sources.filesystem import filesystem, read_csv_duckdb

    folder, _, name = files[0].rpartition("/")
    return filesystem(folder, file_glob=name) | read_csv_duckdb(chunk_size=500_000, use_pyarrow=True)


def arrow_csv() -> Iterator[Any]:
    from pyarrow import csv

    options = csv.ConvertOptions(strings_can_be_null=True)
    for file in files:
        yield from csv.open_csv(file, csv.ReadOptions(block_size=16 << 20), convert_options=options)


rows = {"duckdb_csv": duckdb_csv, "arrow_csv": arrow_csv}[reader]()
pipeline = dlt.pipeline(
    "bench", f"{work}/state", destination=dlt.destinations.duckdb(f"{work}/out.duckdb"), dataset_name="taxi"
)
pipeline.run(rows, table_name="trips", loader_file_format="parquet")
