"""Maps a file's columns to the declared ones, and decides about those that either side lacks."""

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config import Layout
from ingest_platform.errors import some
from ingest_platform.formats import Names, RawChunk, Refusal


class ColumnMapping:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._names: tuple[str, ...] | None = None
        self._positions: dict[str, int] = {}
        self._absent: list[str] = []
        self._unnamed: list[int] = []
        self.new_columns: list[str] = []

    def warnings_for(self, chunk: RawChunk) -> list[str]:
        """Takes the chunk's names into use. Raises `Refusal` if they do not fit the layout."""
        warnings = self._match(chunk.names) if chunk.names != self._names else []
        # Spreadsheets save empty columns, so one without a name counts only when it holds something.
        for position in [each for each in self._unnamed if _holds_values(chunk.columns[each])]:
            self._unnamed.remove(position)
            self._allow(f"field {position + 1}, which has no name")
            warnings.append(f"field {position + 1} has no name in the header. Its values are not loaded.")
        return warnings

    def column(self, name: str, chunk: RawChunk) -> pa.Array:
        position = self._positions.get(name)
        return pa.nulls(len(chunk.rows), pa.string()) if position is None else chunk.columns[position]

    def _match(self, names: tuple[str, ...]) -> list[str]:
        columns, found = self._layout.columns, Names(self._layout).match(names)
        for name, positions in found.items():
            if len(positions) > 1:
                fields = " and ".join(f"{position + 1} ({names[position]})" for position in positions[:2])
                raise Refusal(f"fields {fields} are both column {name}. Rename or remove one of them.")
        self._names = names
        self._positions = {name: positions[0] for name, positions in found.items()}
        self._absent = [name for name in columns if name not in found]
        taken = set(self._positions.values())
        others = {position: name for position, name in enumerate(names) if position not in taken}
        self._unnamed = [position for position, name in others.items() if not name]
        unknown = list(dict.fromkeys(filter(None, others.values())))
        if unknown:
            self._allow(some(_shown(name) for name in unknown))
        if required := [name for name in self._absent if not columns[name].nullable]:
            raise Refusal(
                f"it lacks {some(required)}, which cannot be null. Add it, or declare it as nullable."
            )
        warnings = [f"it lacks {some(self._absent, 20)}, loaded as NULL."] if self._absent else []
        if new := [name for name in unknown if name not in self.new_columns]:
            self.new_columns += new
            if self._layout.new_columns == "warn":
                listed = some(map(_shown, new), 20)
                warnings.append(f"new columns are not loaded: {listed}. Declare them to load them.")
        return warnings

    def _allow(self, unknown: str) -> None:
        if self._absent:
            raise Refusal(
                f"it lacks {some(self._absent)}, and has the undeclared {unknown}. "
                "If a column was renamed, add the new name to its `source`; otherwise declare the new one."
            )
        if self._layout.new_columns == "fail":
            raise Refusal(f"it has the undeclared {unknown}. Declare it, or set `new_columns: warn`.")


def _shown(name: str) -> str:
    return repr(name if len(name) <= 60 else name[:60] + "…")


def _holds_values(text: pa.Array) -> bool:
    return bool(pc.not_equal(pc.utf8_trim_whitespace(text), "").true_count)
