"""Which moments date, time, timestamp and timestamptz can hold."""

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config import Column
from ingest_platform.config.value_format import EPOCH_SCALES
from ingest_platform.conform.clocks import ISO_CLOCK, ISO_OFFSET, cast_clock
from ingest_platform.conform.dates import ISO_DAY
from ingest_platform.conform.moments import DAY, OUT_OF_RANGE, moment_reader
from ingest_platform.conform.parsed import Parsed, once_each
from ingest_platform.conform.rule import Rule, extremes, lengths
from ingest_platform.conform.zones import zone_offsets

# The years 1 to 9999, which every target and Python can hold, in days from 1970.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897


def _within_range(parsed: Parsed) -> Parsed:
    outside = pc.or_(
        pc.less(parsed.values, _FIRST_DAY * DAY), pc.greater_equal(parsed.values, _END_DAY * DAY)
    )
    return parsed.rejecting(outside, OUT_OF_RANGE)


class _Temporal(Rule):
    iso: str
    has_day = True

    def __init__(self, type: pa.DataType, column: Column) -> None:
        super().__init__(type)
        self.canonical = None if column.format else self.iso
        self._read = moment_reader(column.format, self.has_day)
        self._column = column

    def parse(self, text: pa.Array) -> Parsed:
        values, reasons = self._wall(text)
        return Parsed(values.view(self.type), reasons)

    def _wall(self, text: pa.Array) -> Parsed:
        wall, offsets = self._read(text)
        if offsets is not None:
            wall = wall.rejecting(
                offsets.is_valid(),
                f"The value has an offset from UTC, which a {self._column.type} cannot keep. "
                "Declare the column as timestamptz, or send local times.",
            )
        return _within_range(wall)


class Date(_Temporal):
    iso = ISO_DAY

    def cast_all(self, text: pa.Array) -> pa.Array | None:
        if not self.canonical:
            return None
        values = text.cast(self.type)
        return values if extremes(values.view(pa.int32()))[0] >= _FIRST_DAY else None

    def parse(self, text: pa.Array) -> Parsed:
        return once_each(text, self._days)

    def _days(self, text: pa.Array) -> Parsed:
        wall = self._wall(text)
        days = pc.divide(wall.values, DAY)
        return Parsed(days.cast(pa.int32()).view(self.type), wall.reasons).rejecting(
            pc.not_equal(pc.multiply(days, DAY), wall.values),
            "The value has a time of day, which a date cannot keep. Declare the column as timestamp.",
        )


class Time(_Temporal):
    iso = ISO_CLOCK
    has_day = False

    def cast(self, text: pa.Array) -> Parsed:
        return Parsed(cast_clock(text).values.view(self.type))


class Timestamp(_Temporal):
    iso = f"{ISO_DAY}(?:[ T]{ISO_CLOCK})?"
    # Arrow also takes an hour without its minutes, which is shorter than this.
    shortest = len("2024-01-31 12:00")

    def cast_all(self, text: pa.Array) -> pa.Array | None:
        if not self.canonical or lengths(text)[0] < self.shortest:
            return None
        values = text.cast(self.type)
        first, last = extremes(values.view(pa.int64()))
        return values if first >= _FIRST_DAY * DAY and last < _END_DAY * DAY else None


class Instant(Timestamp):
    iso = f"{ISO_DAY}[ T]{ISO_CLOCK}{ISO_OFFSET}"
    shortest = len("2024-01-31 12:00:00Z")

    def cast(self, text: pa.Array) -> Parsed:
        return self._finish(Parsed(text.cast(self.type).view(pa.int64())))

    def parse(self, text: pa.Array) -> Parsed:
        wall, offsets = self._read(text)
        if self._column.format in EPOCH_SCALES:
            return self._finish(wall)
        if offsets is None:
            offsets = pa.nulls(len(text), pa.int64())
        if zone := self._column.timezone:
            offsets = pc.coalesce(offsets, zone_offsets(_within_range(wall).values, zone))
            reason = f"Clocks in {zone} skip or repeat this time when they change. Send it with its offset."
        else:
            reason = "The value has no offset from UTC. Add one, or set the column's `timezone`."
        utc = Parsed(pc.subtract(wall.values, offsets), wall.reasons)
        return self._finish(utc.rejecting(offsets.is_null(), reason))

    def _finish(self, utc: Parsed) -> Parsed:
        values, reasons = _within_range(utc)
        return Parsed(values.view(self.type), reasons)
