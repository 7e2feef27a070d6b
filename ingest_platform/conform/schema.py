"""The Arrow schemas of good rows and of rejects."""

import pyarrow as pa

from ingest_platform.config import DataType, Layout

ROW_NUMBER = "stg_row_number"
FILE_NAME = "stg_file_name"
REJECTS_SCHEMA = pa.schema(
    {
        "file": pa.string(),
        "row": pa.int64(),
        "column": pa.string(),
        "value": pa.string(),
        "reason": pa.string(),
    }
)
_PLAIN = {
    "text": pa.string(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "json": pa.string(),
    "binary": pa.binary(),
}


def arrow_type(declared: DataType) -> pa.DataType:
    if declared.name == "decimal":
        return pa.decimal128(declared.precision, declared.scale)
    return _PLAIN[declared.name]


def row_schema(layout: Layout) -> pa.Schema:
    """The declared columns in order, as they are stored, then the row's number in its file."""
    declared = [(name, arrow_type(column.stored_type)) for name, column in layout.columns.items()]
    return pa.schema([*declared, (ROW_NUMBER, pa.int64())])
