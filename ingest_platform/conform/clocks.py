"""How times of day and offsets from UTC are written. Both are read as microseconds."""

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.conform.parsed import Parsed, by_spelling, matches, or_else, parts_of, refuse
from ingest_platform.formats.strings import joined

ISO_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?"
ISO_OFFSET = r"(?:Z|[-+](?:[01]\d|2[0-3])(?::?[0-5]\d)?)"
OFFSET = rf"(?:z|UTC|GMT|(?:UTC|GMT)?{ISO_OFFSET})"
HALF = r"(?i:[ap]\.?m\.?)"
TOO_FINE = "The time is finer than a microsecond. Send at most six decimals, or declare the column as text."
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf"[ \x{{202f}}]?(?P<half>{HALF})?"
)
_NO_TIME = refuse(
    pa.int64(), "Not a time in a known form. Write it as HH:MM:SS, or set the column's `format`."
)


def cast_clock(text: pa.Array) -> Parsed:
    """Arrow casts text to a timestamp, but not to a time."""
    return Parsed(joined("1970-01-01 ", text).cast(pa.timestamp("us")).view(pa.int64()))


def clock_of(parts: dict[str, pa.Array]) -> Parsed:
    """From the hour, and whichever of minute, second, fraction and half (AM or PM) there are."""
    hour = parts["hour"].cast(pa.int64())
    if "half" in parts:
        on_dial = pc.and_(pc.greater_equal(hour, 1), pc.less_equal(hour, 12))
        afternoon = pc.if_else(pc.starts_with(pc.ascii_lower(parts["half"]), "p"), 12, 0)
        of_day = pc.if_else(on_dial, pc.add(pc.if_else(pc.equal(hour, 12), 0, hour), afternoon), 24)
        hour = pc.if_else(pc.equal(parts["half"], ""), hour, of_day)
    total, impossible = hour, pc.greater(hour, 23)
    for name in ("minute", "second"):
        total = pc.multiply(total, 60)
        if name in parts:
            count = or_else(parts[name], "0").cast(pa.int64())
            total, impossible = pc.add(total, count), pc.or_(impossible, pc.greater(count, 59))
    parsed = Parsed(pc.multiply(total, 1_000_000)).rejecting(
        impossible, "The clock has no such time. Send one from 00:00:00 to 23:59:59."
    )
    if "fraction" not in parts:
        return parsed
    digits = pc.ascii_rpad(pc.ascii_rtrim(parts["fraction"], "0"), 6, "0")
    micros = pc.utf8_slice_codeunits(digits, 0, 6).cast(pa.int64())
    parsed = Parsed(pc.add(parsed.values, micros), parsed.reasons)
    return parsed.rejecting(pc.greater(pc.binary_length(digits), 6), TOO_FINE)


def parse_clock(text: pa.Array) -> Parsed:
    return by_spelling(
        text, {ISO_CLOCK: cast_clock, _CLOCK: lambda rest: clock_of(parts_of(rest, _CLOCK))}, _NO_TIME
    )


def offset_of(text: pa.Array) -> pa.Array:
    """How far ahead of UTC each `OFFSET` is. Null for an empty one."""
    iso = pc.if_else(pc.equal(text, ""), None, or_else(pc.ascii_ltrim(text, "UTCGMz"), "Z"))
    return pc.negate(joined("1970-01-01 00:00", iso).cast(pa.timestamp("us", "UTC")).view(pa.int64()))


def split_offset(text: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """Times without their offsets, and the offsets if any has one."""
    if not matches(text, f".*{OFFSET}").true_count:
        return text, None
    parts = parts_of(text, f"(?s)(?P<clock>.*?)(?: ?(?P<offset>{OFFSET}))?")
    return parts["clock"], offset_of(parts["offset"])
