"""Cheap steps between bytes and Arrow strings."""

import pyarrow as pa
import pyarrow.compute as pc


def may_hold(text: pa.Array, part: bytes) -> bool:
    """One scan of the array's buffer, far faster than a search of each value."""
    data = text.buffers()[2]
    return data is not None and part in data.to_pybytes()


def joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def one_value(data: bytes | memoryview) -> pa.Array:
    """With no copy. Arrow's RE2 then runs over the bytes in linear time."""
    offsets = pa.array([0, len(data)], pa.int32()).buffers()[1]
    return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(data)])
