"""Reads workbooks whole, with the loader's own reader, to draft their views."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from ingest_platform.config import View
from ingest_platform.config.layout import MAX_COLUMNS
from ingest_platform.conform import column_name
from ingest_platform.drafting.cell_profile import CellProfile
from ingest_platform.drafting.draft import DraftedColumn, Findings
from ingest_platform.drafting.files import reading
from ingest_platform.drafting.naming import UnitedNames
from ingest_platform.drafting.view_places import ViewPlace, found_places, given_place
from ingest_platform.errors import UsageError
from ingest_platform.formats import Refusal, Source
from ingest_platform.formats.excel import Block, ViewReader, Workbook
from ingest_platform.progress import Meter, Progress

_PREVIEW_ROWS = 3
_LONGEST_NAME = 30
_BLANK_HEADER = re.compile(r"_c\d+")


class WorkbookFiles:
    """The first workbook shows where the views are, and all of them what the columns hold."""

    def __init__(self, sources: Sequence[Source], given: dict[str, Any], progress: Progress) -> None:
        if "header_lines" in given and "range" not in given:
            raise UsageError("For a workbook, --header-lines and --no-header need --range.")
        self._sources, self._given = sources, given
        self._meter = Meter(progress, "Reading", sum(source.size for source in sources))

    def findings(self) -> Findings:
        notes: list[str] = []
        drafts: dict[str, _ViewDraft] = {}
        for source in self._sources:
            with reading(source):
                workbook = Workbook(source)
                drafts = drafts or self._drafts(workbook, notes)
                reader = ViewReader(workbook, {name: draft.as_text for name, draft in drafts.items()})
                for name, draft in drafts.items():
                    for block in reader.blocks(name):
                        draft.see(block, PurePath(source.name).name)
                        notes += [f"{source.name}, view {name}: {warning}" for warning in block.warnings]
            self._meter.advance(source.size)
        views = {name: draft.findings() for name, draft in drafts.items()}
        return Findings({"format": "excel"}, {}, sum(view.rows for view in views.values()), notes, views)

    def _drafts(self, workbook: Workbook, notes: list[str]) -> dict[str, "_ViewDraft"]:
        if reference := self._given.get("range"):
            places = [given_place(workbook, reference, self._given.get("header_lines", 1))]
        elif not (places := list(found_places(workbook, notes))):
            raise Refusal("no visible sheet has any values. Give a workbook with a table.")
        drafts: dict[str, _ViewDraft] = {}
        for place in places:
            if not 0 < len(place.names) <= MAX_COLUMNS:
                raise Refusal(f"a view needs from 1 to {MAX_COLUMNS:,} columns. Give another --range.")
            plain = re.sub(r"[^a-z0-9]+", "_", column_name(place.title, ()))[:_LONGEST_NAME].strip("_")
            drafts[column_name(plain or "data", drafts)] = _ViewDraft(place)
            notes += place.notes
        return drafts


class _ViewDraft:
    def __init__(self, place: ViewPlace) -> None:
        self._settings, united = dict(place.settings), UnitedNames()
        headers = list(place.names.values())
        named = dict(zip(place.names, united.place(headers), strict=True))
        sources, self._sources = united.sources(), {}
        for column, header in place.names.items():
            own_source = sources[named[column]]
            if _BLANK_HEADER.fullmatch(header):
                named[column], own_source = header, []
            self._sources[named[column]] = own_source
        self._outside: dict[str, DraftedColumn] = {}
        if place.heading_column:
            self._settings["headings"] = {"column": named[place.heading_column]}
            self._outside[column_name("section", self._sources)] = DraftedColumn("text", {"holds": "heading"})
        columns = {name: {"type": "text", "source": source} for name, source in self._sources.items()}
        outside = {name: {"type": "text", **column.settings} for name, column in self._outside.items()}
        self.as_text = View.model_validate(self._settings | {"columns": columns | outside})
        self._profiles = {name: CellProfile() for name in columns}
        self._rows = 0
        self._preview: list[list[str | None]] = []

    def see(self, block: Block, file: str) -> None:
        found = {name: block.columns[column] for name, column in block.place.found.items()}
        for name, cells in found.items():
            self._profiles[name].see(cells, block.rows, file)
        if not self._preview and len(found) == len(self._profiles):
            shown = [*(found[name] for name in self._profiles), *block.outside.values()]
            texts = (cells[:_PREVIEW_ROWS].field("text").to_pylist() for cells in shown)
            self._preview = list(map(list, zip(*texts, strict=True)))
        self._rows += len(block.rows)

    def findings(self) -> Findings:
        columns = {
            name: each.column().with_source(self._sources[name]) for name, each in self._profiles.items()
        }
        return Findings(self._settings, columns | self._outside, self._rows, preview=self._preview)
