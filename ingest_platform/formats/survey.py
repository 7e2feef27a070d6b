"""A whole file with every field that it has, for when no columns are declared yet."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace

from ingest_platform.formats.chunk import RawChunk
from ingest_platform.formats.limits import MAX_DEPTH, check_width, too_deep
from ingest_platform.formats.records import OWN_TEXT, WHOLE, Field
from ingest_platform.formats.records.paths import layout_of, path_to
from ingest_platform.formats.registry import module_of, read_chunks
from ingest_platform.formats.source import Source

# An inner object with more keys than this is a map from data to data, and no set of columns.
_MOST_INNER_KEYS = 100


@dataclass(frozen=True)
class Survey:
    settings: dict[str, str]
    """What a layout needs, beside its format and encoding, to read the file."""
    chunks: Iterator[RawChunk]
    """Each has all the names, and each name is a valid `source`. A native column's type may vary."""
    kinds: dict[str, str]
    """`string`, `number`, `boolean` or `json`. Empty where only the text or the native type can tell."""


def survey(source: Source, format: str, encoding: str = "utf-8", records: str | None = None) -> Survey:
    """For json, xml, parquet and avro. Reads the file once for its shape. Raises `Refusal`."""
    module = module_of(format)
    layout = layout_of({WHOLE: "json"}, format=format, encoding=encoding, records=records)
    if records is None and hasattr(module, "propose_records"):
        records = module.propose_records(source, layout)
        layout = layout.model_copy(update={"records": records})
    shape = _Shape()
    with closing(module.read_records(source, layout, lambda size: None)) as stream:
        for each in stream:
            shape.see(each.field, 0)
    kinds = shape.leaves("") or ({WHOLE: shape.kind} if shape.kinds - {"object"} else {})
    check_width(len(kinds))
    types = {path: "json" if kind == "json" else "text" for path, kind in kinds.items()}
    layout = layout_of(types, format=format, encoding=encoding, records=records)
    chunks = read_chunks(source, layout, lambda size: None) if kinds else iter(())
    return Survey({"records": records} if records else {}, _with_rows(chunks, tuple(kinds)), kinds)


def _with_rows(chunks: Iterator[RawChunk], names: tuple[str, ...]) -> Iterator[RawChunk]:
    """Those with rows, or else the one that has the types."""
    empty, has_rows = None, False
    for chunk in chunks:
        if len(chunk.rows) or chunk.broken:
            has_rows = True
            yield chunk
        elif chunk.names == names and (empty is None or {each.type for each in empty.columns} == {"string"}):
            empty = chunk
    if empty and not has_rows:
        yield replace(empty, warnings=())


@dataclass
class _Shape:
    kinds: set[str] = field(default_factory=set)
    members: dict[str, "_Shape"] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        if self.kinds & {"object", "list"}:
            return "json"
        return next(iter(self.kinds)) if len(self.kinds) == 1 else "string" if self.kinds else ""

    def see(self, found: Field, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise too_deep()
        self.kinds |= found.kinds()
        if depth and (self._is_unstable() or not ("object" in self.kinds or found.has_attributes)):
            return
        members = found.members()
        for member in members:
            self.members.setdefault(member.name, _Shape())
        if not depth:
            check_width(len(self.members))
        elif self._is_unstable():
            return
        for member in members:
            self.members[member.name].see(member.field(), depth + 1)

    def _is_unstable(self) -> bool:
        is_mixed = "list" in self.kinds or ("object" in self.kinds and len(self.kinds) > 1)
        return is_mixed or len(self.members) > _MOST_INNER_KEYS

    def leaves(self, path: str) -> dict[str, str]:
        if path and self._is_unstable():
            return {path: "json"}
        has_own_value = bool(path) and (not self.members or self.kinds == {""})
        found = {path: self.kind} if has_own_value else {}
        for name, member in self.members.items():
            if not (has_own_value and name == OWN_TEXT):
                # Beside a key "a.b", the key b inside a would have the same path.
                is_shadowed = member.members and any(other.startswith(f"{name}.") for other in self.members)
                inner = path_to(path, name)
                found |= {inner: "json"} if is_shadowed else member.leaves(inner)
        return found
