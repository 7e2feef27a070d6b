import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from ingest_platform import UsageError

VALUES = {
    "text": ("01234", "01234"),
    "boolean": ("true", True),
    "int": ("-2147483648", -(2**31)),
    "bigint": ("9007199254740993", 9007199254740993),
    "double": ("0.1", 0.1),
    "decimal(38,18)": (
        "12345678901234567890.000000000000000001",
        Decimal("12345678901234567890.000000000000000001"),
    ),
    "date": ("0001-01-01", date(1, 1, 1)),
    "time": ("23:59:59.999999", time(23, 59, 59, 999999)),
    "timestamp": ("2024-03-31 03:30:00.000001", datetime(2024, 3, 31, 3, 30, 0, 1)),
    "timestamptz": ("2024-01-01 12:00:00+02", datetime(2024, 1, 1, 10, tzinfo=UTC)),
    "json": ('"{""a"": 1.10}"', '{"a": 1.10}'),
    "binary": ("ä", b"\xc3\xa4"),
}


def test_every_type_arrives_exactly_in_any_time_zone(site):
    site.declare(columns={"id": "int"} | {f"a {kind}".replace(",", " "): kind for kind in VALUES})
    header = ",".join(f"a {kind}".replace(",", " ") for kind in VALUES)
    site.send(1, f"id,{header}\n1,{','.join(text for text, _ in VALUES.values())}\n2{',' * len(VALUES)}\n")
    assert site.ingest("run", TZ="Europe/Helsinki", LC_ALL="C").returncode == 0
    assert site.rows("SELECT COLUMNS('^a ') FROM shop.orders ORDER BY id") == [
        tuple(value for _, value in VALUES.values()),
        (None,) * len(VALUES),
    ]
    [row] = json.loads(
        site.ingest("query", "--json", "FROM shop.orders WHERE id = 1", TZ="Asia/Tokyo").stdout
    )
    assert row["a timestamptz"] == "2024-01-01T10:00:00+00:00"
    assert row["a decimal(38 18)"] == VALUES["decimal(38,18)"][0]
    assert (row["a bigint"], row["a date"], row["a binary"]) == (9007199254740993, "0001-01-01", "w6Q=")


def test_the_empty_string_is_not_null(site):
    site.send(1, 'item,id\n"",1\n,2\n')
    site.run()
    assert site.rows("SELECT item FROM shop.orders ORDER BY id") == [("",), (None,)]


def test_names_stay_names(site):
    odd = 'x\'); DROP TABLE "y"; -- ?'
    site.declare("warehouse.select", columns={odd: {"type": "text", "source": "x"}})
    for text in ("old", "new"):
        site.land("warehouse/select/2024/01/01/it's [a]*.csv", f"x\n{text}\n")
        assert site.run().ok
    table = site.project.query('FROM warehouse.warehouse."select"')
    assert table[odd].to_pylist() == ["new"]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM shop.orders",
        "SELECT 1; DROP TABLE shop.orders",
        "COPY shop.orders TO '{root}/out.csv'",
        "EXPLAIN ANALYZE DELETE FROM shop.orders",
        "FROM read_text('{root}/ingest.yaml')",
        "SELEC 1",
    ],
)
def test_a_query_can_only_read_the_warehouse(site, sql):
    site.send(1, [1])
    site.run()
    with pytest.raises(UsageError):
        site.project.query(sql.format(root=site.root))
    assert (site.ids(), (site.root / "out.csv").exists()) == ([1], False)


def test_a_frame_keeps_large_integers_beside_nulls(site):
    frame = site.project.query_frame("SELECT unnest([?, NULL]) AS n", [2**53 + 1])
    assert frame["n"][0] == 2**53 + 1
