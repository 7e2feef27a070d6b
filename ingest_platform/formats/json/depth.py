"""The limit on nesting, for JSON text that starts outside any string and may be cut off anywhere."""

import re
from itertools import accumulate

from ingest_platform.formats.limits import MAX_DEPTH, too_deep

_STRINGS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_OTHERS = bytes(set(range(256)) - set(b"[{]}"))


def check_depth(text: bytes) -> None:
    if _depth(_STRINGS.sub(b"", text)) > MAX_DEPTH:
        raise too_deep()


def check_whole_values(text: bytes, outer: int) -> None:
    """Spares most text the removal of its strings, whose brackets seldom matter."""
    if (b"{" in text or b"[" in text) and _depth(text) + outer > MAX_DEPTH:
        check_depth(b"[" * outer + text)


def _depth(text: bytes) -> int:
    return max(accumulate(memoryview(text.translate(_STEPS, _OTHERS)).cast("b")), default=0)
