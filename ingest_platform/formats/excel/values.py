"""A sheet's values, from calamine."""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress, islice

import pyarrow as pa
import python_calamine as calamine

from ingest_platform.config.area import Area
from ingest_platform.formats.excel.cells import Cell, from_values, repeated
from ingest_platform.formats.excel.refusals import MAX_CELLS, damaged, has_password, too_large
from ingest_platform.formats.excel.sheet import Sheet

# Few enough for their Python objects to stay in the processor's cache.
_CELLS_AT_ONCE = 100_000


def open_book(data: bytes) -> calamine.CalamineWorkbook:
    with _refusing():
        return calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))


def read_sheet(book: calamine.CalamineWorkbook, name: str, with_merges: bool = False) -> Sheet:
    with _refusing():
        found = book.get_sheet_by_name(name, load_merged_cells=with_merges)
        pairs = found.merged_cell_ranges if with_merges else []
    merges = [Area(top + 1, left + 1, bottom + 1, right + 1) for (top, left), (bottom, right) in pairs]
    if found.start is None:
        return Sheet(name, [], {}, merges)
    if found.height * found.width > MAX_CELLS:
        raise too_large()
    # Rows come from the sheet's first, but columns from the first one in use.
    remaining, blank = found.iter_rows(preserve_errors=True, empty_as_none=True), [None] * found.width
    rows: list[int] = []
    parts: dict[int, list[pa.Array]] = defaultdict(list)
    first = 1
    while True:
        with _refusing():
            block = list(islice(remaining, max(_CELLS_AT_ONCE // found.width, 100)))
        if not block:
            break
        is_used = list(map(blank.__ne__, block))
        for column, values in enumerate(zip(*compress(block, is_used), strict=True), found.start[1] + 1):
            if values[0] is not None or values.count(None) < len(values):
                parts[column] += [*_gap(parts[column], len(rows)), from_values(values)]
        rows += compress(range(first, first + len(block)), is_used)
        first += len(block)
    columns = {c: pa.concat_arrays([*parts[c], *_gap(parts[c], len(rows))]) for c in sorted(parts)}
    return Sheet(name, rows, columns, merges)


def _gap(parts: list[pa.Array], length: int) -> list[pa.Array]:
    lacking = length - sum(map(len, parts))
    return [repeated(Cell(), lacking)] if lacking else []


@contextmanager
def _refusing() -> Iterator[None]:
    """calamine's own messages may quote a cell."""
    try:
        yield
    except calamine.PasswordError:
        raise has_password() from None
    except (calamine.CalamineError, OverflowError, ValueError, OSError) as error:
        raise (too_large() if "limit exceeded" in str(error).lower() else damaged()) from None
    except BaseException as error:
        # A panic in Rust comes as a class that cannot be imported.
        if type(error).__name__ == "PanicException":
            raise damaged() from None
        raise
