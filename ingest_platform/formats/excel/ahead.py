"""Parses a workbook on another core while its load is being set up."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from ingest_platform.config import Entity
from ingest_platform.formats.excel.workbook import Workbook
from ingest_platform.formats.source import Source

_started: dict[tuple[str, int | None], Future[Workbook]] = {}


@contextmanager
def reading_ahead(source: Source, entity: Entity) -> Iterator[None]:
    def read() -> Workbook:
        workbook = Workbook(source)
        for view in entity.views.values():
            if not (view.table or view.defined_name or view.sheets):
                workbook.sheet(view.sheet_name or workbook.first_sheet)
        return workbook

    key = source.digest, source.max_decompressed_mb
    with ThreadPoolExecutor(1) as pool:
        _started[key] = pool.submit(read)
        try:
            yield
        finally:
            _started.pop(key, None)


def open_workbook(source: Source) -> Workbook:
    """A workbook that could not be read ahead is read again, so that its fault is met in its usual place."""
    started = _started.pop((source.digest, source.max_decompressed_mb), None)
    return started.result() if started and not started.exception() else Workbook(source)
