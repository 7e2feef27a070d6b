"""What XML elements hold: as Arrow arrays, and as data for a `json` column."""

from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import Any
from xml.etree.ElementTree import Element

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.formats.limits import MAX_DEPTH, too_deep
from ingest_platform.formats.records import OWN_TEXT
from ingest_platform.formats.xml.document import local_name

XSI = "{http://www.w3.org/2001/XMLSchema-instance}"


class Nodes:
    """Elements of any names, with what all of them need worked out at once."""

    def __init__(self, elements: Sequence[Element]) -> None:
        self.elements = elements

    @cached_property
    def sizes(self) -> pa.Array:
        return pa.array(list(map(len, self.elements)), pa.int32())

    @cached_property
    def has_attributes(self) -> bool:
        # Unlike `attrib`, `keys` makes no dictionary for an element that has none.
        return any(map(Element.keys, self.elements))

    @cached_property
    def texts(self) -> pa.Array:
        texts = pa.array(list(map(attrgetter("text"), self.elements)), pa.string()).fill_null("")
        if not self.has_attributes:
            return texts
        nil = pa.array(list(map(Element.get, self.elements, repeat(f"{XSI}nil"))), pa.string())
        is_nil = pc.is_in(pc.utf8_trim_whitespace(nil), pa.array(["true", "1"]))
        return pc.if_else(pc.and_(is_nil, pc.equal(pc.utf8_trim_whitespace(texts), "")), None, texts)


def text_pieces(element: Element) -> list[str]:
    return [text for text in (element.text, *map(attrgetter("tail"), element)) if text]


def as_data(element: Element, depth: int) -> Any:
    """Its text alone, or an object with `@` before attributes and an array for what repeats."""
    if depth > MAX_DEPTH:
        raise too_deep()
    members: dict[str, list[Any]] = {}
    for key, value in element.items():
        if not key.startswith(XSI):
            members.setdefault(f"@{local_name(key)}", []).append(value)
    if not members and not len(element):
        is_nil = element.get(f"{XSI}nil", "").strip() in ("true", "1") and not (element.text or "").strip()
        return None if is_nil else element.text or ""
    if texts := [text for text in text_pieces(element) if text.strip()]:
        members[OWN_TEXT] = texts
    for child in element:
        members.setdefault(local_name(child.tag), []).append(as_data(child, depth + 1))
    return {name: values if len(values) > 1 else values[0] for name, values in members.items()}
