"""The settings that change a value's text, as YAML writes them."""

from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, PlainValidator

from ingest_platform.config.base import one_or_more


def null_texts(given: Any) -> Any:
    texts = one_or_more(given)
    if texts is None or (isinstance(texts, list) and None in texts):
        raise ValueError('YAML takes a bare null for no value. Put it in quotes: "null"')
    return texts


def _pairs(given: Any) -> tuple[tuple[str, str], ...]:
    if not isinstance(given, dict | tuple):
        raise ValueError('give each text with what replaces it, such as {"€": ""}')
    pairs = tuple(dict(given).items())
    for old, new in pairs:
        if not old:
            raise ValueError("the empty text cannot be replaced. Set `empty_as_null` and `default`")
        if not (isinstance(old, str) and isinstance(new, str)):
            raise ValueError(f'{old!r} needs a text to replace it. "" removes it, and `null_text` makes NULL')
    return pairs


NullTexts = Annotated[tuple[str, ...], BeforeValidator(null_texts, json_schema_input_type=str | list[str])]
# Pairs, because a column must be hashable.
Replacements = Annotated[
    tuple[tuple[str, str], ...],
    PlainValidator(_pairs, json_schema_input_type=dict[str, str]),
    PlainSerializer(dict, return_type=dict[str, str]),
]
