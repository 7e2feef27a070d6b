"""The rules that change a value's text before it is typed."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config import Column
from ingest_platform.conform.parsed import matches


def changes_text(column: Column) -> bool:
    return bool(column.trim or column.remove_quotes or column.replace or column.empty_as_null)


def cleaned(text: pa.Array, column: Column) -> pa.Array:
    if column.trim:
        text = pc.utf8_trim_whitespace(text)
    if column.remove_quotes and (is_quoted := matches(text, "(?s)\".*\"|'.*'")).true_count:
        text = pc.if_else(is_quoted, pc.binary_slice(text.view(pa.binary()), 1, -1).view(pa.string()), text)
    for old, new in column.replace:
        text = pc.replace_substring(text, old, new)
    return nulled(text, pc.equal(text, "")) if column.empty_as_null else text


def means_null(text: pa.Array, column: Column, null_texts: Sequence[str]) -> pa.Array:
    if column.type.name not in ("text", "binary"):
        # These types ignore the spaces around any other value too.
        text, null_texts = pc.utf8_trim_whitespace(text), [each.strip() for each in null_texts]
    return pc.is_in(text, pa.array(null_texts, pa.string()))


def nulled(values: pa.Array, where: pa.Array) -> pa.Array:
    return pc.if_else(where, pa.scalar(None, values.type), values) if where.true_count else values
