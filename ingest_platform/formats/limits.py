"""What no file may exceed, so that a damaged or hostile one stops early and in little memory."""

from ingest_platform.config.layout import MAX_COLUMNS
from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.source import Source

MAX_RECORD_BYTES = 16 << 20
MAX_DEPTH = 100
_MOST_GROWTH = 200
_ALWAYS_ALLOWED = 256 << 20


def too_long(what: str, remedy: str = "Send it in smaller parts.") -> Refusal:
    return Refusal(f"{what} is longer than {MAX_RECORD_BYTES >> 20} MiB, which is the limit. {remedy}")


def too_deep() -> Refusal:
    return Refusal(f"it is nested more than {MAX_DEPTH} deep, which is the limit. Send flatter records.")


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise Refusal(
            f"it has more than {MAX_COLUMNS:,} different fields, which is the limit. "
            "Send fewer, or take the object that holds them whole, in a `json` column."
        )


class Allowance:
    """How many more bytes one file may unpack to."""

    def __init__(self, source: Source) -> None:
        stated = source.max_decompressed_mb
        self._limit = stated << 20 if stated else max(_ALWAYS_ALLOWED, source.size * _MOST_GROWTH)
        self._spent = 0

    def spend(self, size: int) -> None:
        self._spent += size
        if self._spent > self._limit:
            raise Refusal(
                f"it unpacks to more than {self._limit >> 20:,} MiB, which is the limit. "
                "If that is right, raise `max_decompressed_mb`."
            )
