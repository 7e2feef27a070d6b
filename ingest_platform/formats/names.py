"""Which of a file's columns is which declared column."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from ingest_platform.config import Layout

_SPACING = re.compile(r"[\s_\-\ufeff\u200b]+")


@lru_cache(maxsize=4096)
def _loose(name: str) -> str:
    return _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold() or name.strip()


class Names:
    def __init__(self, layout: Layout) -> None:
        # From each spelling to the columns that have it. `source` is looked up first, so that
        # it can give one column's name to another.
        self._exact: dict[str, list[tuple[str, bool]]] = {}
        self._loose: dict[str, list[tuple[str, bool]]] = {}
        own = [(name, name, True) for name in layout.columns]
        sources = [(text, name, False) for name, column in layout.columns.items() for text in column.source]
        for spelling, name, is_own in sources + own:
            for table, key in ((self._exact, spelling), (self._loose, _loose(spelling))):
                table.setdefault(key, []).append((name, is_own))
        self._sourced = {name for _, name, _ in sources}

    def match(self, fields: Sequence[str]) -> dict[str, list[int]]:
        """For each declared column that is among the fields, the positions that have the best claim to it."""
        claims: dict[str, dict[tuple[bool, bool], list[int]]] = {}
        for position, field in enumerate(fields):
            exact = self._exact.get(field)
            columns = exact or self._loose.get(_loose(field), [])
            for name, is_own in columns:
                fallback = is_own and name in self._sourced
                if not fallback or all(own for _, own in columns):
                    positions = claims.setdefault(name, {}).setdefault((fallback, not exact), [])
                    if position not in positions:
                        positions.append(position)
        return {name: ranked[min(ranked)] for name, ranked in claims.items()}
