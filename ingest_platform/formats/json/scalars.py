"""From the JSON text of each value to one Arrow column."""

from collections.abc import Sequence

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from msgspec import Raw

from ingest_platform.formats.records import Values
from ingest_platform.formats.strings import one_value

ABSENT = Raw(b"")
_CUT = b"\x1f"  # JSON never holds a control character as it is.
_STRINGS = msgspec.json.Decoder(str)
_PARSING = arrow_csv.ParseOptions(delimiter=_CUT.decode(), ignore_empty_lines=False)
_CONVERTING = arrow_csv.ConvertOptions(
    check_utf8=False,
    column_types={"value": pa.string()},
    null_values=["", "null"],
    strings_can_be_null=True,
    quoted_strings_can_be_null=False,
)


def documents(raws: Sequence[Raw]) -> pa.Array:
    """Each value as it was written."""
    if not raws:
        return pa.array([], pa.string())
    text = pc.split_pattern(one_value(_CUT.join(raws)), _CUT).flatten().view(pa.string())
    return pc.if_else(pc.is_in(text, pa.array(["", "null"])), None, text)


def scalars(raws: Sequence[Raw]) -> Values:
    """Strings without their quotes and escapes, and everything else as it was written."""
    lines = b"\n".join(raws) + b"\n"
    if raws and not (b"\\" in lines or b"{" in lines or b"[" in lines):
        # Such values are also one column of CSV, which Arrow splits and unquotes in one pass.
        text = _read_lines(lines)
        if b'"' not in lines:
            return Values(text, text.is_valid())
        if lines.count(b'"') == 2 * (len(text) - text.null_count):
            return Values(text)
    text = documents(raws)
    is_string = pc.starts_with(text, '"').fill_null(False)
    strings = text.filter(is_string)
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(strings)], strings), "\n")[0].as_buffer()
    decoded = pa.array(_STRINGS.decode_lines(joined or b""), pa.string())
    return Values(
        pc.replace_with_mask(text, is_string, decoded),
        pc.match_substring_regex(text, r"\A[-\d]").fill_null(False),
    )


def _read_lines(lines: bytes) -> pa.Array:
    reading = arrow_csv.ReadOptions(use_threads=False, block_size=len(lines) + 1, column_names=["value"])
    return arrow_csv.read_csv(pa.BufferReader(lines), reading, _PARSING, _CONVERTING)[0].chunk(0)
