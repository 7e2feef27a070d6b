"""Arrow columns of JSON text, in which each value stands as it was written."""

from collections.abc import Iterable

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.formats.records import Values
from ingest_platform.formats.strings import may_hold, one_value

# JSON never holds a control character as it is.
CUT = b"\x1f"
ABSENT = msgspec.Raw(b"\x1e")
NO_VALUE = ["null", bytes(ABSENT).decode()]
_STRINGS = msgspec.json.Decoder(str)


def documents(raws: Iterable[msgspec.Raw]) -> pa.Array:
    if not (joined := CUT.join(raws)):
        return pa.array([], pa.string())
    text = pc.split_pattern(one_value(joined), CUT).flatten().view(pa.string())
    return pc.if_else(pc.is_in(text, pa.array(NO_VALUE)), None, text)


def as_lines(text: pa.Array) -> bytes:
    return bytes(pc.binary_join(pa.ListArray.from_arrays([0, len(text)], text), "\n")[0].as_buffer())


def scalars(text: pa.Array) -> Values:
    """Strings without their quotes and escapes, and everything else as it was written."""
    if not may_hold(text, b'"'):
        return Values(text, text.is_valid())
    plain = pc.binary_slice(text.view(pa.binary()), 1, -1).view(pa.string())
    is_string = pc.starts_with(text, '"')
    if may_hold(text, b"\\"):
        is_escaped = pc.and_(is_string, pc.match_substring(text, "\\")).fill_null(False)
        decoded = _STRINGS.decode_lines(as_lines(text.filter(is_escaped)))
        plain = pc.replace_with_mask(plain, is_escaped, pa.array(decoded, pa.string()))
    if not is_string.false_count:
        return Values(plain)
    return Values(pc.if_else(is_string, plain, text), pc.invert(is_string).fill_null(False))
