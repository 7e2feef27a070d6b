"""Finds the rows of a document when `records` does not name them."""

from dataclasses import dataclass, field

import msgspec

from ingest_platform.config import Layout
from ingest_platform.config.layout import MAX_COLUMNS
from ingest_platform.errors import some
from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.json.cursor import Cursor
from ingest_platform.formats.json.field import JsonRecords
from ingest_platform.formats.json.objects import Keys
from ingest_platform.formats.limits import MAX_DEPTH, check_width, too_deep
from ingest_platform.formats.records import WHOLE, Selection
from ingest_platform.formats.records.paths import path_to


@dataclass
class Outline:
    """The first top-level object of a file."""

    skeleton: bytes = b""
    """The object with its arrays emptied and its scalars made 0."""
    arrays: dict[str, set[str]] = field(default_factory=dict)
    """The declared columns of each array of objects that may be the rows."""
    empty_arrays: list[str] = field(default_factory=list)
    is_alone: bool = True


def outline(cursor: Cursor, layout: Layout) -> Outline:
    found, selection = Outline(), Selection(layout)

    def walk(path: str, depth: int) -> object:
        if depth > MAX_DEPTH:
            raise too_deep()
        if cursor.peek() == b"{":
            members: dict[str, object] = {}
            for key in cursor.members():
                if len(members) < MAX_COLUMNS:
                    members[key] = walk(path_to(path, key), depth + 1)
                else:
                    cursor.skip(depth)
            return members
        if cursor.peek() != b"[":
            return None if cursor.scalar() == b"null" else 0
        keys = Keys()
        for items in cursor.items():
            if not items:
                found.empty_arrays.append(path)
            # An array that a column reads belongs to a row. Another is known by its first declared names.
            elif not (found.arrays.get(path) or selection.reaches(path)):
                records = JsonRecords(b"\n".join(items), keys)
                if "object" in records.kinds():
                    found.arrays[path] = selection.columns_in(records)
        check_width(len(found.arrays))
        return []

    found.skeleton = msgspec.json.encode(walk("", 0))
    found.is_alone = not cursor.peek()
    return found


def find_records(found: Outline, layout: Layout) -> str:
    """The one place that has every declared column that any place has."""
    selection = Selection(layout)
    own = selection.columns_in(JsonRecords(found.skeleton, Keys()))
    places = {path: columns for path, columns in found.arrays.items() if columns}
    if not places:
        if own or selection.present() or not found.is_alone or selection.paths.takers(WHOLE):
            return WHOLE
        if found.empty_arrays and not found.arrays:
            return found.empty_arrays[0]
        raise Refusal(
            f"no object in it has the declared names ({some(layout.columns)}). Set `records` to the path "
            "of the rows, such as data.items; or, if the names differ, give each column its `source`."
        )
    if own and not found.is_alone:
        return WHOLE
    places[WHOLE] = own
    for path, columns in places.items():
        if all(others < columns for other, others in places.items() if other != path):
            return path
    raise unclear([path for path, columns in places.items() if columns], layout)


def unclear(places: list[str], layout: Layout) -> Refusal:
    listed = "in several places" if layout.protected else f"in any of {some(places)}"
    return Refusal(f"its rows could be {listed}. Set `records` to one; {WHOLE} is the top level.")
