from datetime import UTC, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from ingest_platform.conform import column_name
from ingest_platform.conform.rendering import as_text


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Pickup Time", "pickup_time"),
        ("pickupTime", "pickup_time"),
        ("HTTPStatus", "http_status"),
        ("Größe (cm)", "grosse_cm"),
        ('x"; DROP', "x_drop"),
        ("नाम", "नाम"),
        ("2024", "c_2024"),
        ("%", "column"),
        ("STG_batch_id", "c_stg_batch_id"),
        ("id", "id_3"),
        ("é" * 99, "e" * 58),
    ],
)
def test_a_header_becomes_a_safe_name(header, name):
    assert column_name(header, ["ID", "id_2"]) == name


def test_undeclared_columns_are_added_as_text(conform):
    read = conform(
        "Unit Price,a,a%,b,b\n01,1,2,3,NA\nx,x,x,x,x\n", {"a": "int"}, new_columns="add", null_text="NA"
    )
    assert read.batches[0].to_pylist() == [
        {"a": 1, "unit_price": "01", "a_2": "2", "b": "3", "b_2": None, "stg_row_number": 1}
    ]
    assert "added as text: unit_price, a_2, b, b_2." in read.warnings[0]


@pytest.mark.parametrize("text", ["a,b,B%,b$\n1,x,y,z\n", "b$,B%,b,a\nz,y,x,1\n"])
def test_the_order_of_headers_does_not_change_their_names(conform, text):
    [batch] = conform(text, {"a": "int"}, new_columns="add").batches
    assert batch.to_pylist() == [{"a": 1, "b": "x", "b_2": "y", "b_3": "z", "stg_row_number": 1}]


@pytest.mark.parametrize(
    ("value", "type", "text"),
    [
        (Decimal("-0.00000001"), pa.decimal128(20, 10), "-0.0000000100"),
        (Decimal("120.50"), pa.decimal128(9, 2), "120.50"),
        (9007199254740993, pa.int64(), "9007199254740993"),
        (0.1, pa.float64(), "0.1"),
        (datetime(2024, 1, 1, 10), pa.timestamp("us"), "2024-01-01 10:00:00"),
        (
            datetime(2024, 1, 1, 10, 0, 0, 500, UTC),
            pa.timestamp("ns", "Asia/Tokyo"),
            "2024-01-01 10:00:00.0005Z",
        ),
        (time(9, 5, 30), pa.time64("us"), "09:05:30"),
        (b"\xff", pa.binary(), "/w=="),
        (True, pa.bool_(), "true"),
    ],
)
def test_typed_values_are_written_exactly(value, type, text):
    assert as_text(pa.array([value, None], type)).to_pylist() == [text, None]
