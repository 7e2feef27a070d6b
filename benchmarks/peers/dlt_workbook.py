"""pandas with calamine, feeding dlt. Arguments: work folder, workbook."""

import sys

import dlt
import pandas

work, file = sys.argv[1:]
pipeline = dlt.pipeline(
    "bench", f"{work}/state", destination=dlt.destinations.duckdb(f"{work}/out.duckdb"), dataset_name="taxi"
)
pipeline.run(pandas.read_excel(file, engine="calamine"), table_name="trips_all", loader_file_format="parquet")
