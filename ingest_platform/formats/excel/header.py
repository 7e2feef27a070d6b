"""The names that a header gives its columns."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ingest_platform.config.area import LAST_COLUMN, Area
from ingest_platform.formats.excel.sheet import Sheet

Texts = dict[int, str]
"""By the column's number."""


def header_texts(sheet: Sheet, top: int, height: int) -> Texts:
    """The rows' texts, joined downward. One that is merged above the last row heads all its columns."""
    parts: dict[int, list[str]] = defaultdict(list)
    last = top + height - 1
    for row in range(top, last + 1):
        for column, cell in sheet.row(row).items():
            merge = sheet.merge_at(row, column)
            for headed in merge.columns if merge.bottom < last else [column]:
                parts[headed] += (cell.text or "").split()
    texts = {column: " ".join(words) for column, words in parts.items() if words}
    # A header of one row may have cells that are merged with the row of groups above it.
    for merge in sheet.merges if height else ():
        if merge.top < top and merge.bottom == last and (cell_above := sheet.row(merge.top).get(merge.left)):
            texts.setdefault(merge.left, " ".join((cell_above.text or "").split()))
    return texts


def columns_of(sheet: Sheet, area: Area, texts: Texts) -> list[int]:
    if area.right < LAST_COLUMN:
        return list(area.columns)
    headed = range(area.left, max(texts, default=0) + 1)
    return sorted({*headed, *(column for column in sheet.columns if column >= area.left)})


def distinct_names(texts: Texts, columns: Iterable[int], left: int) -> Texts:
    """A blank or repeated name gets its position in the range, from 0."""
    names = {column: texts.get(column, "") for column in columns}
    counts = Counter(name.casefold() for name in names.values())
    return {
        column: name if name and counts[name.casefold()] == 1 else f"{name or '_c'}{column - left}"
        for column, name in names.items()
    }
