"""The names of an export's files."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ingest_platform.config.export import Export
from ingest_platform.targets import Table

# File systems differ on all else: what they forbid, fold or normalize. `~` is kept for our own marks.
_UNSAFE = re.compile(r"[^A-Za-z0-9_. -]|\.(?=\.)|(?<=\.)\.")
_LONGEST = 100


class Slot(NamedTuple):
    """What a file holds."""

    key: str
    partial: bool
    part: str | None


class Names(NamedTuple):
    usual: str
    apart: str
    """For when another file has the usual name. No other slot has this one."""


def names_for(export: Export, table: Table, slot: Slot) -> Names:
    own = f"{'partial' if slot.partial else 'full'}_{_escaped(f'{table.schema}_{table.name}')}"
    stem = export.file_names.get(slot.key, own)
    if slot.partial:
        stem += "_" + ("" if slot.part is None else _escaped(slot.part) or "~empty")
    return Names(stem + export.ending, f"{stem}~{_mark(repr(tuple(slot)))}{export.ending}")


def allot(wanted: Mapping[Slot, Names], before: Mapping[Slot, str], taken: Iterable[str]) -> dict[Slot, str]:
    """Names that differ in more than case. A file keeps the name that it had, so newcomers yield."""
    given = {slot: before[slot] for slot, names in wanted.items() if before.get(slot) in names}
    used = {name.lower() for name in (*taken, *given.values())}
    # Backwards, so that lower case comes first.
    for slot in sorted(wanted.keys() - given.keys(), key=lambda s: (wanted[s].usual, s.key), reverse=True):
        usual, apart = wanted[slot]
        given[slot] = apart if usual.lower() in used else usual
        used.add(given[slot].lower())
    return given


def _escaped(text: str) -> str:
    safe = _UNSAFE.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text)
    if len(safe) <= _LONGEST:
        return safe
    return f"{re.sub(r'%.?$', '', safe[: _LONGEST - 17])}~{_mark(text)}"


def _mark(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
