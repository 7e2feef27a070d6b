"""The offsets of a declared time zone."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

_MICROSECOND = timedelta(microseconds=1)


def zone_offsets(wall: pa.Array, zone: str) -> pa.Array:
    """Microseconds ahead of UTC. Null where the zone's clocks show a time twice or never.

    Arrow's `assume_timezone` knows no summer time after 2037. Python is asked instead: once for each
    day, and for single values only on the days when clocks change.
    """
    local = wall.view(pa.timestamp("us"))
    offsets = _steady_offsets(pc.floor_temporal(local, unit="day"), zone, timedelta(days=1) - _MICROSECOND)
    if offsets.null_count > local.null_count:
        changing = pc.if_else(offsets.is_null(), local, None)
        offsets = pc.coalesce(offsets, _steady_offsets(changing, zone, timedelta(0)))
    return offsets


def _steady_offsets(starts: pa.Array, zone: str, span: timedelta) -> pa.Array:
    rules = ZoneInfo(zone)

    def steady(start: datetime) -> int | None:
        seen = {rules.utcoffset(end.replace(fold=fold)) for end in (start, start + span) for fold in (0, 1)}
        offset = seen.pop()
        return None if seen or offset is None else offset // _MICROSECOND

    encoded = pc.dictionary_encode(starts)
    return pa.array(map(steady, encoded.dictionary.to_pylist()), pa.int64()).take(encoded.indices)
