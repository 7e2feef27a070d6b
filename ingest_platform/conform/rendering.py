"""Values as text, whatever their type."""

import pyarrow as pa


def as_text(values: pa.Array) -> pa.Array:
    """Hashes and ciphers are made of this text, so the spelling of a declared type must never change."""
    if values.type == pa.string():
        return values
    if pa.types.is_struct(values.type):
        return values.field("text")  # A workbook's cells.
    from ingest_platform.formats.typed import text

    return text.as_text(values)
