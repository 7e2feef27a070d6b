"""Replaces the values of protected columns, and decrypts them again."""

import hmac
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config import Column
from ingest_platform.config.protection_key import KEY_VARIABLE, ProtectionKey
from ingest_platform.conform.parsed import matches
from ingest_platform.conform.rendering import as_text
from ingest_platform.errors import ConfigError, UsageError
from ingest_platform.formats.strings import joined

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

# Stored values depend on all that follows, and on `as_text`. A change needs a new prefix.
STARS = "********"
PREFIX = "enc1:"
_HASHING, _ENCRYPTING = "column hash 1", "column encryption 1"
# Before OpenSSL 3.5, AES-SIV takes no empty message.
_LEAD = b"\0"
_ENCRYPTED = (
    rf"{PREFIX}(?:[[:alnum:]+/]{{4}}){{5,}}[[:alnum:]+/]{{2}}(?:[[:alnum:]+/]{{2}}|[[:alnum:]+/]=|==)"
)

Protector = Callable[[pa.Array], pa.Array]


def protector(column: Column, key: ProtectionKey | None) -> Protector:
    """From typed values to the text that is stored in their place."""
    if column.protect == "mask":
        return lambda values: _masked(as_text(values), column.keep_last)
    if key is None:
        raise ConfigError(f"`protect: {column.protect}` needs the key in {KEY_VARIABLE}.")
    if column.protect == "hash":
        secret = key.derive(_HASHING)
        return lambda values: _each(_unscaled(values), lambda text: hmac.digest(secret, text, "sha256").hex())
    encrypt = _cipher(key).encrypt
    return lambda values: joined(
        PREFIX, _each(as_text(values), lambda text: b2a_base64(encrypt(_LEAD + text, None), newline=False))
    )


def decrypt_table(table: pa.Table, key: ProtectionKey) -> pa.Table:
    """The table with the clear text in place of every encrypted value in its text columns."""
    from cryptography.exceptions import InvalidTag

    decrypt = _cipher(key).decrypt

    def opened(text: pa.Array) -> pa.Array:
        is_encrypted = matches(text, _ENCRYPTED).fill_null(False)
        clear = _each(
            text.filter(is_encrypted),
            lambda each: decrypt(a2b_base64(each[len(PREFIX) :]), None)[len(_LEAD) :],
        )
        return pc.replace_with_mask(text, is_encrypted, clear.cast(text.type))

    for position, field in enumerate(table.schema):
        if field.type in (pa.string(), pa.large_string()):
            try:
                chunks = [opened(chunk) for chunk in table.column(position).chunks]
            except InvalidTag:
                raise UsageError(
                    f"Column {field.name} holds a value that this {KEY_VARIABLE} does not open. "
                    "Set the key that it was loaded with, and select the value unchanged."
                ) from None
            table = table.set_column(position, field, pa.chunked_array(chunks, field.type))
    return table


def _cipher(key: ProtectionKey) -> "AESSIV":
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    return AESSIV(key.derive(_ENCRYPTING, 64))


def _each(text: pa.Array, change: Callable[[bytes], str | bytes]) -> pa.Array:
    """Arrow has no kernel for these, so Python changes each distinct value once."""
    encoded = pc.dictionary_encode(text)
    changed = list(map(change, encoded.dictionary.cast(pa.binary()).to_pylist()))
    return pa.array(changed, pa.string()).take(encoded.indices)


def _unscaled(values: pa.Array) -> pa.Array:
    """Without the zeros that only its scale gives a decimal, so that 5.00 joins 5."""
    if pa.types.is_decimal(values.type) and values.type.scale:
        return pc.ascii_rtrim(pc.ascii_rtrim(as_text(values), "0"), ".")
    return as_text(values)


def _masked(text: pa.Array, keep_last: int | None) -> pa.Array:
    if not keep_last:
        return pc.if_else(text.is_valid(), STARS, pa.scalar(None, pa.string()))
    is_long = pc.greater_equal(pc.utf8_length(text), 2 * keep_last)
    return joined(STARS, pc.if_else(is_long, pc.utf8_slice_codeunits(text, -keep_last), ""))
