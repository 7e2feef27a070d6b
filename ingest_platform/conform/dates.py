"""How days are written."""

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.conform.parsed import Parsed, Parser, by_spelling, matches, parts_of, refuse
from ingest_platform.formats.strings import joined

_YEAR = r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])"
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_MONTH_AND_DAY = (
    r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
)
# Arrow's cast fails as a whole, and its strptime rolls 30 February over, so the calendar is spelled out.
ISO_DAY = rf"(?:{_YEAR}-{_MONTH_AND_DAY}|(?:\d\d{_FOURTH}|{_FOURTH}00)-02-29)"

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTH_NAME = f"(?i:{'|'.join([*_MONTHS, 'sept', *(name[:3] for name in _MONTHS)])})"
_Y, _M, _D = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_NAMED, _NTH = rf"(?P<month>{MONTH_NAME})\.?", rf"{_D}(?:st|nd|rd|th|\.)?"


def day_of(year: pa.Array, month: pa.Array, day: pa.Array | str) -> Parsed:
    """The month is a number or an English name."""
    if not pc.all(pc.ascii_is_decimal(month), min_count=0).as_py():
        short = pc.ascii_lower(pc.utf8_slice_codeunits(month, 0, 3))
        month = pc.add(pc.index_in(short, pa.array([name[:3] for name in _MONTHS])), 1).cast(pa.string())
    iso = joined(year, "-", pc.ascii_lpad(month, 2, "0"), "-", pc.ascii_lpad(day, 2, "0"))
    values, reasons = Parsed(iso).rejecting(
        pc.invert(matches(iso, ISO_DAY)),
        "The calendar has no such day. Correct it, or give the order of its parts in the column's `format`.",
    )
    return Parsed(values.cast(pa.date32()), reasons)


def _in_order(pattern: str) -> Parser:
    return lambda text: day_of(**parts_of(text, pattern))


_EITHER_ORDER = rf"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]{_Y}"


def _in_either_order(text: pa.Array) -> Parsed:
    parts = parts_of(text, _EITHER_ORDER)
    first, second = parts["first"], parts["second"]
    numbers = first.cast(pa.int8()), second.cast(pa.int8())
    is_day_first = pc.greater(numbers[0], 12)
    month, day = pc.if_else(is_day_first, second, first), pc.if_else(is_day_first, first, second)
    return day_of(parts["year"], month, day).rejecting(
        pc.and_(pc.less_equal(pc.max_element_wise(*numbers), 12), pc.not_equal(*numbers)),
        'The date has two readings: day or month first. Set the column\'s `format`, such as "%d/%m/%Y".',
    )


_ORDERED = (
    rf"{_Y}[-/.]{_M}[-/.]{_D}",
    rf"{_D}\. ?{_M}\. ?{_Y}",
    rf"{_Y}(?P<month>\d\d)(?P<day>\d\d)",
    rf"{_NTH}[-/ ]?{_NAMED},?[-/ ]?{_Y}",
    rf"{_NAMED}[-/ ]{_NTH}(?:, ?|[-/ ]){_Y}",
    rf"{_Y}[-/ ]{_NAMED}[-/ ]{_D}",
)
_SPELLINGS: dict[str, Parser] = {
    _EITHER_ORDER: _in_either_order,
    **{pattern: _in_order(pattern) for pattern in _ORDERED},
    r"\d\d?[-/. ](?:\d\d?|[A-Za-z]{3})[-/. ]\d\d?": refuse(
        pa.date32(),
        'The year has two digits. Write all four, or set the column\'s `format`, such as "%d.%m.%y".',
    ),
}
_NO_DATE = refuse(
    pa.date32(), "Not a date in a known form. Write it as YYYY-MM-DD, or set the column's `format`."
)


def parse_day(text: pa.Array) -> Parsed:
    # One short pattern first spares plain text the long ones.
    return by_spelling(text, {r".*\d\d.*": lambda rest: by_spelling(rest, _SPELLINGS, _NO_DATE)}, _NO_DATE)
