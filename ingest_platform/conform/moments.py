"""Reads text as a day, a time of day and an offset: in the usual spellings, or in a declared format."""

import re
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config.value_format import EPOCH_SCALES, TIME_PARTS, format_tokens
from ingest_platform.conform import clocks, dates
from ingest_platform.conform.number_types import scaled
from ingest_platform.conform.parsed import Parsed, first_reasons, matches, once_each, parts_of
from ingest_platform.formats.strings import joined

DAY = 86_400_000_000
OUT_OF_RANGE = "The time is outside the years 1 to 9999. Correct it, or check the column's `format`."
_CODES = {
    **{"%Y": r"\d{4}", "%y": r"\d\d", "%b": dates.MONTH_NAME, "%B": dates.MONTH_NAME, "%f": r"\d+"},
    **{"%p": clocks.HALF, "%z": clocks.OFFSET},
    **dict.fromkeys(("%a", "%A"), "(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)"),
    **dict.fromkeys(("%m", "%d", "%H", "%I", "%M", "%S"), r"\d\d?"),
}
_WIDTHS = {r"\d{4}": 4, r"\d\d": 2, r"\d\d?": 2}


class Moments(NamedTuple):
    wall: Parsed
    """Microseconds from the start of 1970 on the writer's own clock."""
    offsets: pa.Array | None = None
    """Microseconds ahead of UTC, or null where a value does not say. None when no value does."""


def moment_reader(format: str | None, has_day: bool) -> Callable[[pa.Array], Moments]:
    if format is None:
        return _usual_moments if has_day else _usual_clocks
    return _epoch_reader(format) if format in EPOCH_SCALES else _format_reader(format)


def _at(day: Parsed, clock: Parsed | None) -> Parsed:
    midnight = pc.multiply(day.values.view(pa.int32()), DAY)
    if clock is None:
        return Parsed(midnight, day.reasons)
    return Parsed(pc.add(midnight, clock.values), first_reasons(day.reasons, clock.reasons))


def _usual_clocks(text: pa.Array) -> Moments:
    clock, offsets = clocks.split_offset(text)
    return Moments(clocks.parse_clock(clock), offsets)


def _usual_moments(text: pa.Array) -> Moments:
    if not pc.match_substring(text, ":").true_count:
        return Moments(_at(once_each(text, dates.parse_day), None))
    # Patterns without groups, which RE2 runs several times faster.
    day = pc.replace_substring_regex(text, r"(?s)(?:,? +|T)\d\d?:.*", "")
    has_clock = pc.not_equal(day, text)
    clock = pc.if_else(has_clock, pc.replace_substring_regex(text, r"\A[^:]*[ T]", ""), "00:00")
    wall, offsets = _usual_clocks(clock)
    return Moments(_at(once_each(day, dates.parse_day), wall), offsets)


def _epoch_reader(unit: str) -> Callable[[pa.Array], Moments]:
    def read(text: pa.Array) -> Moments:
        numbers = Parsed(text).rejecting(
            pc.invert(matches(text, r"[-+]?\d+(?:\.\d+)?")),
            f"Not a number, though the column's `format` is {unit}. Correct either.",
        )
        values, reasons = scaled(numbers.values, 18, EPOCH_SCALES[unit], clocks.TOO_FINE, OUT_OF_RANGE)
        return Moments(Parsed(values.cast(pa.int64()), first_reasons(numbers.reasons, reasons)))

    return read


def _format_reader(format: str) -> Callable[[pa.Array], Moments]:
    tokens = format_tokens(format.strip())
    split = _splitter(tokens)

    def read(text: pa.Array) -> Moments:
        parts = split(text)
        clock = clocks.clock_of(parts) if "hour" in parts else None
        if "year" in parts:
            year = parts["year"]
            if "%y" in tokens:
                year = joined(pc.if_else(pc.less(year, "69"), "20", "19"), year)
            wall = _at(dates.day_of(year, parts["month"], parts.get("day", "1")), clock)
        else:
            assert clock is not None
            wall = clock
        wall = wall.rejecting(
            next(iter(parts.values())).is_null(),
            f'The value is not written in the column\'s `format`, "{format}". Correct either.',
        )
        return Moments(wall, clocks.offset_of(parts["offset"]) if "offset" in parts else None)

    return read


def _splitter(tokens: list[str]) -> Callable[[pa.Array], dict[str, pa.Array]]:
    """Where all values are padded alike, their parts are cut out by position, which is far cheaper."""
    pattern, padded, spans, end = _pattern(tokens), "", {}, 0
    for token in tokens:
        if token not in _CODES:
            padded, end = padded + re.escape(token[-1]), end + len(token[-1].encode())
        elif width := _WIDTHS.get(_CODES[token]):
            spans[TIME_PARTS[token]] = end, end + width
            padded, end = padded + r"\d" * width, end + width
        else:
            return lambda text: parts_of(text, pattern)

    def cut(text: pa.Array) -> dict[str, pa.Array]:
        if matches(text, padded).false_count:
            return parts_of(text, pattern)
        data = text.view(pa.binary())
        return {part: pc.binary_slice(data, *span).view(pa.string()) for part, span in spans.items()}

    return cut


def _pattern(tokens: list[str]) -> str:
    is_digits = [False, *(_CODES.get(token, "").startswith(r"\d") for token in tokens), False]
    pieces = []
    for position, token in enumerate(tokens):
        if token not in _CODES:
            pieces.append(" +" if token == " " else re.escape(token[-1]))
            continue
        code = _CODES[token]
        # With nothing between two numbers, 2024111 would have two readings.
        if code == r"\d\d?" and (is_digits[position] or is_digits[position + 2]):
            code = r"\d\d"
        pieces.append(f"(?P<{TIME_PARTS[token]}>{code})")
    return "".join(pieces)
