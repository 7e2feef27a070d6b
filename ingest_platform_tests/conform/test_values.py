"""What each type accepts and rejects. A value fares the same alone and beside a bad one."""

import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from math import inf, isnan

import pytest

MONEY = "decimal(12,2)"
POINT, COMMA = ({"type": "decimal(12,3)", "decimal_mark": mark} for mark in ".,")
HELSINKI = {"type": "timestamptz", "timezone": "Europe/Helsinki"}
NOON = datetime(2024, 1, 31, 12)
TEN_UTC = datetime(2024, 1, 31, 10, tzinfo=UTC)


def written(type, format):
    return {"type": type, "format": format}


ACCEPTED = [
    ("int", 12, "12|+12|012| 12 |12.0|12,00|12.|1.2e1|1200E-2|\xa012"),
    ("int", 1234567, "1,234,567|1.234.567|1 234 567|1'234'567|12,34,567|1234567.000"),
    ("int", -(2**31), "-2147483648|−2147483648"),
    ("int", 0, "0|-0|0.000|0e999999"),
    ("int", None, "| "),
    ({"type": "int", "decimal_mark": ","}, 1000, "1.000|1000,0"),
    ("bigint", 2**63 - 1, "9223372036854775807|9.223372036854775807e18"),
    ("bigint", 9007199254740993, "9007199254740993|9007199254740993.0"),
    (MONEY, Decimal("1234.5"), "1234.5|1234,5|1.234,5|1 234,5|1\u202f234,50|1,234.5|1234,500|1.2345e3"),
    (MONEY, Decimal("-0.5"), "-.5|-,5|(0.50)|0,50-|-0,500|-0.5" + "0" * 60),
    ("decimal(12,3)", Decimal("1.234"), "1.234"),
    ("decimal(20,18)", Decimal("0.1"), "0.1|1e-1"),
    ("decimal(38,0)", Decimal("9" * 38), "9" * 38),
    ("decimal(2,2)", Decimal("0.25"), "0.25|.25|00,25"),
    (POINT, Decimal(1234), "1,234|1234.0"),
    (COMMA, Decimal(1234), "1.234|1234,0"),
    (COMMA, Decimal("1.234"), "1,234"),
    ("double", 0.1, "0.1|0,1|1e-1|1,0E-1|0.1000000000000000055511151231257827"),
    ("double", 2.0**53 + 2, "9007199254740994"),
    ("double", 1e300, "1e300"),
    ("double", 5e-324, "5e-324"),
    ("double", -inf, "-inf|-Infinity"),
    ("boolean", True, "true|TRUE|t|Yes|y|1|on| true "),
    ("boolean", False, "false|False|F|no|N|0|off"),
    ("date", NOON.date(), "2024-01-31|2024/01/31|2024.1.31|20240131|31.01.2024|31. 1. 2024| 2024-01-31 "),
    ("date", NOON.date(), "31 Jan 2024|31-JAN-2024|31jan2024|January 31st, 2024|Jan 31 2024|2024-Jan-31"),
    ("date", NOON.date(), "31/01/2024|1/31/2024|31-01-2024|2024-01-31 00:00:00|2024-01-31T00:00:00.000"),
    ("date", date(2024, 4, 3), "03.04.2024"),
    ("date", date(2024, 4, 4), "04/04/2024"),
    ("date", date(2000, 2, 29), "2000-02-29|29.2.2000"),
    ("date", date.min, "0001-01-01|1.1.0001"),
    (written("date", "%d/%m/%Y"), date(2024, 4, 3), "03/04/2024|3/4/2024"),
    (written("date", "%Y-%d-%m"), date(2024, 4, 3), "2024-03-04"),
    (written("date", "%m%d%y"), date(1969, 3, 4), "030469"),
    (written("date", "%B %Y"), date(2024, 3, 1), "March 2024"),
    (written("date", "%Y年%m月%d日"), NOON.date(), "2024年1月31日"),
    ("time", time(9, 5), "09:05|9:05|09:05:00|9:05 AM|9:05:00a.m.|09:05:00.000000000"),
    ("time", time(0, 30, 1, 500000), "00:30:01.5|12:30:01,5 am"),
    (written("time", "%H%M"), time(9, 5), "0905"),
    ("timestamp", NOON, "2024-01-31 12:00:00|2024-01-31T12:00|31.01.2024 12:00|1/31/2024 12:00:00 PM"),
    ("timestamp", NOON, "Jan 31, 2024, 12:00 PM|31 JAN 2024 12:00"),
    ("timestamp", datetime(2024, 1, 31), "2024-01-31|31 Jan 2024"),
    ("timestamp", datetime.max, "9999-12-31 23:59:59.999999|9999-12-31 23:59:59.9999990"),
    (written("timestamp", "%d/%m/%Y %H:%M"), NOON, "31/01/2024 12:00"),
    (written("timestamp", "%F %I:%M:%S.%f %p"), NOON, "2024-01-31 12:00:00.0 pm"),
    (written("timestamp", "epoch_milliseconds"), NOON, "1706702400000"),
    (written("timestamp", "epoch_seconds"), datetime(1969, 12, 31, 23, 59, 58, 500000), "-1.5"),
    ("timestamptz", TEN_UTC, "2024-01-31 12:00:00+02|2024-01-31T10:00:00Z|2024-01-31 04:30-05:30"),
    ("timestamptz", TEN_UTC, "2024-01-31 10:00:00 UTC|31.1.2024 12:00 +0200|2024-01-31 12:00 GMT+02:00"),
    (written("timestamptz", "epoch_seconds"), TEN_UTC, "1706695200"),
    (written("timestamptz", "%a, %d %b %Y %T %z"), TEN_UTC, "Wed, 31 Jan 2024 12:00:00 +0200"),
    (HELSINKI, TEN_UTC, "2024-01-31 12:00|2024-01-31 10:00Z"),
    (HELSINKI, datetime(2024, 3, 31, 1, tzinfo=UTC), "2024-03-31 04:00"),
    (HELSINKI, datetime(2050, 7, 1, 9, tzinfo=UTC), "2050-07-01 12:00"),
    ("json", ' {"a": [1.10, 9007199254740993]}', ' {"a": [1.10, 9007199254740993]}'),
    ("json", None, "| "),
    ("binary", " ä".encode(), " ä"),
    (written("binary", "hex"), b"\x00\xff", "00ff|0x00FF|\\x00ff"),
    (written("binary", "base64"), b"\x00\xff", "AP8="),
    (written("binary", "base64"), b"", ""),
]
REJECTED = [
    ("int", "Not a number", "0x10|1_000|12 kg|NA|1 2|1,2,3|--1|-1-|(-1)|(1|-|.|١٢|1e|inf|$5|5%"),
    ("int", "Not a whole", "1.5|1,5|1e-1|1e-999999"),
    ("int", "range of int", "2147483648|-2147483649|1e10|1e999999|" + "9" * 50),
    ("int", "`decimal_mark`", "1.000|1,000|1,234|12.345"),
    ("bigint", "range of bigint", "9223372036854775808|18446744073709551617"),
    (MONEY, "more decimals", "12.345|0,001|1e-3|0." + "0" * 50 + "1"),
    (MONEY, "too large", f"10000000000|1e10|{2**64 + 5}|{2**128 + 5}|{2**64 // 100 + 1}"),
    (MONEY, "two readings", "1,234|-12,500"),
    (MONEY, "Not a number", "NaN|1,23.4|1.2.3"),
    ("decimal(38,10)", "too large", str(2**128 // 10**10 + 1)),
    (POINT, "`decimal_mark`", "45,38|1.234,5"),
    (COMMA, "`decimal_mark`", "45.38|1,234.5"),
    ("double", "range of a double", "1e400|-1e400|1e-400|" + "9" * 400 + "|0." + "0" * 400 + "1"),
    ("double", "every digit", "9007199254740993|-9007199254740993.0|9,007,199,254,740,993"),
    ("double", "two readings", "1,234"),
    ("boolean", "Not a boolean", "2|maybe|-1"),
    ("date", "time of day", "2024-01-01 12:00|1969-12-31 00:00:00.000001"),
    ("date", "two digits", "24-01-02|31.01.24|31-Jan-24"),
    ("date", "two readings.*`format`", "03/04/2024|3-4-2024"),
    ("date", "no such day", "2024-02-30|2023-02-29|1900-02-29|0000-01-01|01.31.2024|13/13/2024|31 Apr 2024"),
    ("date", "Not a date", "45292|2024-01|today|31 Foo 2024|12:00"),
    ("date", "offset", "2024-01-01 00:00Z"),
    (written("date", "%d/%m/%Y"), "not written in", "2024-01-31|31/01/24|31/01/2024 x"),
    (written("date", "%d/%m/%Y"), "no such day", "30/02/2024|01/31/2024"),
    (written("date", "%Y%m%d"), "not written in", "2024111"),
    ("time", "no such time", "24:00|12:60|23:59:60|13:00 PM|0:30 AM"),
    ("time", "Not a time", "12|noon|2024-01-01 12:00"),
    ("time", "offset", "12:00+02"),
    ("timestamp", "offset.*timestamptz", "2024-01-01 12:00:00+02|2024-01-01T12:00:00Z"),
    ("timestamp", "finer", "2024-01-01 12:00:00.1234567"),
    ("timestamp", "no such day", "2024-02-30 12:00:00|0000-01-01 12:00:00"),
    ("timestamp", "Not a", "2024-01-01 12|1706702400|2024-01-01 12:00 EST|2024-01-01 12:00+24"),
    (written("timestamp", "epoch_seconds"), "outside the years", "1706702400000|" + "9" * 40),
    (written("timestamp", "epoch_seconds"), "Not a number", "2024-01-01"),
    ("timestamptz", "`timezone`", "2024-01-01 12:00:00|2024-01-01"),
    ("timestamptz", "outside the years", "0001-01-01 00:00:00+02|9999-12-31 23:00:00-02"),
    ("timestamptz", "Not a", "2024-01-01 12+02:00"),
    (HELSINKI, "skip or repeat", "2024-03-31 03:30|2024-10-27 03:30"),
    ("json", "Not valid JSON", "{a: 1}|[1,]|NaN|hello|{} {}|" + "[" * 5000 + "]" * 5000),
    (written("binary", "hex"), "Not valid hex", "abc|zz"),
    (written("binary", "base64"), "Not valid base64", "AP8|A*8="),
    ({"type": "int", "nullable": False}, "needs a value", "| "),
]


def cases(table):
    return [
        pytest.param(column, result, text, id=f"{column} {text[:30]}")
        for column, result, texts in table
        for text in texts.split("|")
    ]


@pytest.mark.parametrize(("column", "value", "text"), cases(ACCEPTED))
def test_accepted(convert, column, value, text):
    assert convert(column, text) == [value]
    assert convert(column, "?", None, text)[1:] == [None, value]


@pytest.mark.parametrize(("column", "reason", "text"), cases(REJECTED))
def test_rejected(convert, column, reason, text):
    for result in convert(column, text)[0], convert(column, "?", None, text)[2]:
        assert isinstance(result, ValueError)
        assert re.search(reason, str(result))


def test_nan_is_a_double(convert):
    assert isnan(convert("double", "NaN")[0])


def test_neighbours_settle_nothing(convert):
    assert "two readings" in str(convert("date", "31/01/2024", "03/04/2024")[1])
    assert "two readings" in str(convert("double", "45,38", "1,234")[1])
