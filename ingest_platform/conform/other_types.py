"""The rules of text, boolean, json and binary."""

import binascii

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from ingest_platform.conform.parsed import Parsed, by_spelling, either, once_each, refuse
from ingest_platform.conform.rule import Rule

_TRUE = ("true", "t", "yes", "y", "on", "1")
_FALSE = ("false", "f", "no", "n", "off", "0")


class Verbatim(Rule):
    """Text, and binary that is the text's own bytes. Spaces and empty strings are values."""

    def cast_all(self, text: pa.Array) -> pa.Array:
        return text if text.type == self.type else text.cast(self.type)

    def convert(self, text: pa.Array) -> Parsed:
        return self.cast(text)


class Boolean(Rule):
    canonical = "true|false|1|0"

    def cast_all(self, text: pa.Array) -> pa.Array:
        return text.cast(self.type)

    def parse(self, text: pa.Array) -> Parsed:
        position = pc.index_in(pc.ascii_lower(text), pa.array(_TRUE + _FALSE))
        return Parsed(pc.less(position, len(_TRUE))).rejecting(
            position.is_null(), "Not a boolean. Write true or false, yes or no, or 1 or 0."
        )


class Json(Rule):
    def convert(self, text: pa.Array) -> Parsed:
        # Not trimmed: a document is kept as it was written.
        is_blank = pc.equal(pc.utf8_trim_whitespace(text), "")
        return either(is_blank, text, super().convert, lambda rest: once_each(rest, self.parse))

    def parse(self, text: pa.Array) -> Parsed:
        # Arrow has no JSON kernel, and DuckDB's lets NaN and trailing commas pass.
        invalid = pa.array([not _is_json(document) for document in text.to_pylist()], pa.bool_())
        return Parsed(text).rejecting(
            invalid, "Not valid JSON, or nested over 200 deep. Correct it, or declare the column as text."
        )


def _is_json(document: str) -> bool:
    try:
        from_json(document, allow_inf_nan=False)
    except ValueError:
        return False
    return True


class Encoded(Rule):
    """Binary written as base64 or hex. Arrow has no kernel for either."""

    def __init__(self, type: pa.DataType, format: str) -> None:
        super().__init__(type)
        self._format = format

    def convert(self, text: pa.Array) -> Parsed:
        # The empty string is how both write a value of no bytes.
        return either(pc.equal(text, ""), text, self.cast, super().convert)

    def parse(self, text: pa.Array) -> Parsed:
        if self._format == "hex":
            pattern = r"(?:0x|\\x)?(?:[[:xdigit:]]{2})*"
        else:
            pattern = "(?:[[:alnum:]+/]{4})*(?:[[:alnum:]+/]{2}==|[[:alnum:]+/]{3}=)?"
        reason = f"Not valid {self._format}, which is the column's `format`. Correct either."
        return by_spelling(text, {pattern: self._decode}, refuse(self.type, reason))

    def _decode(self, text: pa.Array) -> Parsed:
        if self._format == "hex":
            digits = pc.replace_substring_regex(text, r"\A.x", "").to_pylist()
            return Parsed(pa.array(map(binascii.a2b_hex, digits), self.type))
        return Parsed(pa.array(map(binascii.a2b_base64, text.to_pylist()), self.type))
