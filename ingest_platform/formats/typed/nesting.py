"""Arrow's many layouts brought down to few, and nested values written as JSON."""

from functools import reduce

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.limits import MAX_RECORD_BYTES, too_long
from ingest_platform.formats.strings import joined
from ingest_platform.formats.typed.calendar import far_times
from ingest_platform.formats.typed.text import as_text, is_number, utf8_faults

BRANCH = {"branch": ""}
"""Marks the fields of a struct that stands for a union: in each row, at most one is not null."""
_NEEDS_ESCAPE = r'["\\\x00-\x1f]'


def is_union(type: pa.DataType) -> bool:
    return bool(types.is_struct(type) and type.num_fields and b"branch" in (type.field(0).metadata or ()))


def is_list(type: pa.DataType) -> bool:
    checks = types.is_list, types.is_large_list, types.is_fixed_size_list, types.is_list_view
    return any(check(type) for check in (*checks, types.is_large_list_view))


def plain(array: pa.Array) -> pa.Array:
    """The same values in the simplest type for them. What is nested inside stays as it is."""
    type = array.type
    if types.is_dictionary(type):
        return plain(array.dictionary_decode())
    if isinstance(type, pa.BaseExtensionType):
        return array if isinstance(type, pa.UuidType) else plain(array.storage)
    if types.is_float16(type):
        return array.cast(pa.float32())
    if types.is_null(type):
        return pa.nulls(len(array), pa.string())
    if types.is_string(type) or types.is_large_string(type) or types.is_string_view(type):
        text = _within_limit(array.cast(pa.string()))
        if utf8_faults(text) is not None:
            raise Refusal(
                "a text field holds bytes that are not UTF-8. Write it again, with that field as binary."
            )
        return text
    checks = types.is_binary, types.is_large_binary, types.is_binary_view, types.is_fixed_size_binary
    return _within_limit(array.cast(pa.binary())) if any(check(type) for check in checks) else array


def _within_limit(array: pa.Array) -> pa.Array:
    if array.nbytes > MAX_RECORD_BYTES and (pc.max(pc.binary_length(array)).as_py() or 0) > MAX_RECORD_BYTES:
        raise too_long("a value")
    return array


def entries(maps: pa.Array) -> pa.Array:
    """Maps as lists of pairs, for which Arrow has kernels."""
    return maps.view(pa.list_(maps.type.field(0)))


def holding_far_times(array: pa.Array) -> pa.Array | None:
    """Where a value has, at any depth, a time that readers of JSON would not take for one."""
    if not _may_hold_times(array.type):
        return None
    array = plain(array)
    if types.is_struct(array.type):
        masks = [mask for mask in map(holding_far_times, array.flatten()) if mask is not None]
        return reduce(pc.or_, masks) if masks else None
    if not types.is_nested(array.type):
        return far_times(array)
    lists = entries(array) if types.is_map(array.type) else array
    if (mask := holding_far_times(lists.flatten())) is None:
        return None
    return pc.is_in(pa.arange(0, len(lists)), pc.list_parent_indices(lists).filter(mask))


def _may_hold_times(type: pa.DataType) -> bool:
    inner = (type.field(each).type for each in range(type.num_fields))
    return types.is_temporal(type) or types.is_dictionary(type) or any(map(_may_hold_times, inner))


def as_json(array: pa.Array) -> pa.Array:
    """Null stays null. Times, bytes, NaN and the infinities become strings."""
    array = plain(array)
    type = array.type
    if is_union(type):
        return reduce(pc.coalesce, map(as_json, array.flatten()))
    if types.is_struct(type):
        parts = [
            joined(msgspec.json.encode(field.name).decode() + ":", as_json(child).fill_null("null"))
            for field, child in zip(type, array.flatten(), strict=True)
        ]
        text = joined("{", pc.binary_join_element_wise(*parts, ","), "}") if parts else "{}"
        return pc.if_else(array.is_valid(), text, pa.scalar(None, pa.string()))
    if types.is_map(type):
        lists = entries(array)
        keys, items = map(as_json, lists.flatten().flatten())
        keys = pc.if_else(pc.starts_with(keys, '"'), keys, _quoted(keys))
        return joined("{", _listed(lists, joined(keys, ":", items.fill_null("null"))), "}")
    if is_list(type):
        return joined("[", _listed(array, as_json(array.flatten()).fill_null("null")), "]")
    text = as_text(array)
    if types.is_floating(type):
        special = pc.if_else(pc.is_nan(array), '"NaN"', joined('"', text, 'inity"'))
        return pc.if_else(pc.is_finite(array), text, pc.replace_substring(special, "inf", "Inf"))
    return text if is_number(type) or types.is_boolean(type) else _quoted(text)


def _listed(lists: pa.Array, texts: pa.Array) -> pa.Array:
    ends = pc.cumulative_sum(pc.list_value_length(lists).fill_null(0).cast(pa.int32()))
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    return pc.binary_join(pa.ListArray.from_arrays(offsets, texts, mask=lists.is_null()), ",")


def _quoted(text: pa.Array) -> pa.Array:
    quoted, is_hard = joined('"', text, '"'), pc.match_substring_regex(text, _NEEDS_ESCAPE).fill_null(False)
    if not is_hard.true_count:
        return quoted
    escaped = pa.array(map(msgspec.json.encode, text.filter(is_hard).to_pylist()), pa.string())
    return pc.replace_with_mask(quoted, is_hard, escaped)
