"""What the rule of a type consists of, and the order in which its parts see a value."""

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.conform.parsed import Parsed, either, matches


class Rule:
    """`parse` is the rule. `canonical` and `cast_all` only spare it values that Arrow reads the same way."""

    canonical: str | None = None
    """Values that Arrow's cast is sure to accept, and to read as `parse` does."""

    def __init__(self, type: pa.DataType) -> None:
        self.type = type

    def parse(self, text: pa.Array) -> Parsed:
        """The values are trimmed, and none is empty or null."""
        raise NotImplementedError

    def cast_all(self, text: pa.Array) -> pa.Array | None:
        """Arrow's cast, if checks far cheaper than a pattern show that it is exact. It may raise."""
        return None

    def convert(self, text: pa.Array) -> Parsed:
        if self.canonical is None:
            return self._convert_others(text)
        return either(matches(text, self.canonical), text, self.cast, self._convert_others)

    def cast(self, text: pa.Array) -> Parsed:
        return Parsed(text.cast(self.type))

    def _convert_others(self, text: pa.Array) -> Parsed:
        text = pc.utf8_trim_whitespace(text)
        return either(
            pc.equal(text, ""), text, lambda blank: Parsed(pa.nulls(len(blank), self.type)), self.parse
        )


def characters(text: pa.Array) -> pa.Buffer:
    """The bytes of all values one after another, with no copy."""
    _, offsets, data = text.buffers()
    ends = memoryview(offsets).cast("B").cast("i")
    return data[ends[text.offset] : ends[text.offset + len(text)]]


def has_letters(text: pa.Array) -> bool:
    data = characters(text)
    highest = pc.max(pa.Array.from_buffers(pa.uint8(), len(data), [None, data])).as_py()
    return bool(highest and highest > ord("9"))


def lengths(text: pa.Array) -> tuple[int, int]:
    """Of the shortest and the longest value, in bytes."""
    return extremes(pc.binary_length(text))


def extremes(numbers: pa.Array) -> tuple[int, int]:
    found = pc.min_max(numbers)
    return found[0].as_py() or 0, found[1].as_py() or 0
