import io
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ingest_platform.config import Layout
from ingest_platform.conform import ConformedFile
from ingest_platform.formats import Source

NOON = datetime(2024, 1, 31, 12)
NANOS = 1_706_702_400 * 10**9
HELSINKI = pa.timestamp("ms", "Europe/Helsinki")


def loaded(value, type, column):
    """The value, or the reason why it is rejected. A null beside it must stay null."""
    pq.write_table(pa.table({"x": pa.array([None, value], type)}), buffer := io.BytesIO())
    source, rejects = Source("f", lambda: io.BytesIO(buffer.getvalue()), 1), []
    [batch] = ConformedFile(source, Layout(format="parquet", columns={"x": column}), rejects.append)
    batch.validate(full=True)
    null, *values = batch["x"].to_pylist()
    assert null is None
    return values[0] if values else ValueError(rejects[0]["reason"][0].as_py())


@pytest.mark.parametrize(
    ("value", "type", "column", "expected"),
    [
        (12.0, pa.float64(), "int", 12),
        (2.0**60, pa.float64(), "bigint", 2**60),
        (2.0**30, pa.float32(), "int", 2**30),
        (0.1, pa.float64(), "decimal(20,18)", Decimal("0.1")),
        (0.1, pa.float32(), "decimal(4,2)", Decimal("0.1")),
        (0.1, pa.float32(), "double", 0.10000000149011612),
        (0.1, pa.float32(), "text", "0.1"),
        (1e-7, pa.float64(), "decimal(9,8)", Decimal("1e-7")),
        (1.234, pa.float64(), {"type": "decimal(9,3)", "decimal_mark": ","}, Decimal("1.234")),
        (2**64 - 1, pa.uint64(), "decimal(20,0)", 2**64 - 1),
        (2**53, pa.int64(), "double", 2.0**53),
        (5, pa.int64(), "int", 5),
        (1, pa.int8(), "boolean", True),
        (True, pa.bool_(), "text", "true"),
        (5, pa.int8(), "json", "5"),
        (Decimal("1.000"), pa.decimal128(9, 3), "int", 1),
        (Decimal("1.50"), pa.decimal256(60, 2), "decimal(2,1)", Decimal("1.5")),
        (Decimal("1.5"), pa.decimal128(2, 1), "decimal(38,30)", Decimal("1.5")),
        (Decimal("1e-9"), pa.decimal128(20, 10), "text", "0.0000000010"),
        (NANOS + 1000, pa.timestamp("ns"), "timestamp", NOON.replace(microsecond=1)),
        (NANOS + 1, pa.timestamp("ns"), "text", "2024-01-31 12:00:00.000000001"),
        (NANOS // 10**6, HELSINKI, "timestamptz", NOON.replace(tzinfo=UTC)),
        (NANOS // 10**6, HELSINKI, "text", "2024-01-31 12:00:00Z"),
        (
            NOON,
            None,
            {"type": "timestamptz", "timezone": "Europe/Helsinki"},
            NOON.replace(hour=10, tzinfo=UTC),
        ),
        (datetime(2024, 1, 31), None, {"type": "date", "format": "%d/%m/%Y"}, date(2024, 1, 31)),
        (date(2024, 1, 31), None, "timestamp", datetime(2024, 1, 31)),
        (2**62, pa.timestamp("us"), "text", "148108-07-06 14:00:27.387904"),
        (-(10**14) + 500, pa.timestamp("ms", "UTC"), "text", "-1199-02-15 14:13:20.5Z"),
        (253_402_300_800_000, pa.timestamp("ms"), "text", "10000-01-01 00:00:00"),
        (3_000_000, pa.date32(), "text", "10183-09-21"),
        (1000, pa.time64("ns"), "time", time(microsecond=1)),
        (1_706_702_400, None, {"type": "timestamp", "format": "epoch_seconds"}, NOON),
        ("31/01/2024", None, {"type": "date", "format": "%d/%m/%Y"}, date(2024, 1, 31)),
        (b"\xff", None, {"type": "binary", "format": "hex"}, b"\xff"),
        ("é".encode(), None, "text", "é"),
    ],
)
def test_exact_conversions(value, type, column, expected):
    assert loaded(value, type, column) == expected


@pytest.mark.parametrize(
    ("value", "type", "column", "reason"),
    [
        (1.5, None, "int", "Not a whole number"),
        (1.234, None, "int", "Not a whole number"),
        (float("nan"), None, "int", "Not a number"),
        (0.1 + 0.2, None, "decimal(12,2)", "more decimals"),
        (2**31, None, "int", "outside the range of int"),
        (2**63, pa.uint64(), "bigint", "outside the range of bigint"),
        (2**53 + 1, None, "double", "cannot hold every digit"),
        (2, None, "boolean", "Not a boolean"),
        (True, None, "int", "Not a number"),
        (Decimal("12.345"), None, "decimal(12,2)", "more decimals"),
        (Decimal(100), None, "decimal(4,2)", "too large"),
        (Decimal(10**37), pa.decimal128(38, 0), "decimal(38,10)", "too large"),
        (NANOS + 1, pa.timestamp("ns"), "timestamp", "finer than a microsecond"),
        (NANOS + 1, pa.timestamp("ns", "UTC"), "timestamptz", "finer than a microsecond"),
        (1, pa.time64("ns"), "time", "finer than a microsecond"),
        (0, HELSINKI, "timestamp", "has an offset"),
        (NOON, None, "timestamptz", "no offset"),
        (NOON, None, "date", "time of day"),
        (2**62, pa.timestamp("ms"), "timestamp", "outside the years"),
        (2**63 - 1, pa.timestamp("us", "UTC"), "text", "outside the years"),
        (10**11, pa.time64("us"), "text", "no such time"),
        (2**62, pa.timestamp("us"), "json", "outside the years"),
        ([0, 2**62], pa.list_(pa.timestamp("us")), "json", "outside the years"),
        ({"a": [3_000_000]}, pa.struct({"a": pa.list_(pa.date32())}), "text", "outside the years"),
        ([("k", 3_000_000)], pa.map_(pa.string(), pa.date32()), "json", "outside the years"),
        (3_000_000, pa.date32(), "date", "outside the years"),
        (b"\xff", None, "text", "not UTF-8"),
        ([1], None, "int", "Not a number"),
    ],
)
def test_what_would_change_is_rejected(value, type, column, reason):
    result = loaded(value, type, column)
    assert isinstance(result, ValueError)
    assert reason in str(result)
