"""Which models a change to some entities concerns, also among those whose SQL cannot be read."""

import re
from collections.abc import Iterable
from pathlib import Path

from ingest_platform.config import Entity
from ingest_platform.modeling.graph import Graph


def concerned(
    entities: Iterable[Entity], graph: Graph, refused: Iterable[Path]
) -> tuple[set[str], set[Path]]:
    """The keys of the models, and the refused files, that read these entities directly or through others."""
    ids, names, keys = set[str](), set[str](), set[str]()
    for entity in entities:
        ids.add(entity.id)
        names.update(map(str.lower, entity.tables))
    for key, model in graph.items():
        if ids.intersection(model.input_entities) or any(each.key in keys for each in model.upstream):
            keys.add(key)
            names.add(model.table.name.lower())
    # With no parse to go by, a file is taken to read every table whose name it has.
    words, files = {path: _words(path) for path in refused}, set[Path]()
    while more := {path for path in words.keys() - files if words[path] & names}:
        files |= more
        names.update(path.stem.lower() for path in more)
    return keys, files


def _words(path: Path) -> set[str]:
    try:
        # Without the zeros of UTF-16, in which some editors save.
        text = path.read_bytes().replace(b"\0", b"").decode(errors="replace")
    except OSError:
        return set()
    return set(re.findall(r"\w+", text.lower()))
