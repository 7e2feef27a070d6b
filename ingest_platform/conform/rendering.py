"""Typed values as text, with every digit."""

import json
from binascii import b2a_base64

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.conform.parsed import joined

_DECIMALS = {4: pa.decimal32, 8: pa.decimal64, 16: pa.decimal128, 32: pa.decimal256}


def as_text(values: pa.Array) -> pa.Array:
    """Hashes and ciphers are made of this text, so the spelling of a declared type must never change."""
    type = values.type
    if type == pa.string():
        return values
    if pa.types.is_dictionary(type):
        return as_text(values.dictionary_decode())
    if pa.types.is_decimal(type) and type.scale > 0:
        return _decimal(values)
    if pa.types.is_timestamp(type) or pa.types.is_time(type):
        in_utc = values.cast(pa.timestamp(type.unit, "UTC")) if getattr(type, "tz", None) else values
        return pc.replace_substring_regex(in_utc.cast(pa.string()), r"(?:(\.\d*[1-9])|\.)0*(Z?)\z", r"\1\2")
    if type in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(type):
        encoded = [each and b2a_base64(each, newline=False) for each in values.to_pylist()]
        return pa.array(encoded, pa.string())
    if pa.types.is_nested(type):
        documents = [json.dumps(each, default=str, ensure_ascii=False) for each in values.to_pylist()]
        return pc.if_else(values.is_valid(), pa.array(documents, pa.string()), None)
    return values.cast(pa.string())


def _decimal(values: pa.Array) -> pa.Array:
    """Arrow's cast writes small decimals with an exponent."""
    type = values.type
    whole = values.view(_DECIMALS[type.byte_width](type.precision, 0)).cast(pa.string())
    digits = pc.ascii_lpad(pc.ascii_ltrim(whole, "-"), type.scale + 1, "0")
    sign = pc.if_else(pc.starts_with(whole, "-"), "-", "")
    return joined(sign, pc.utf8_replace_slice(digits, -type.scale, -type.scale, "."))
