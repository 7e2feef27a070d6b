"""Finds a view's header by its declared names, where it should be or where it has moved."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from ingest_platform.config import Column, Layout, View
from ingest_platform.config.area import LAST_COLUMN, LAST_ROW, Area
from ingest_platform.errors import some
from ingest_platform.formats.chunk import Refusal
from ingest_platform.formats.excel.header import Texts, columns_of, distinct_names, header_texts
from ingest_platform.formats.excel.sheet import Sheet
from ingest_platform.formats.names import Names

ROWS_SEARCHED, COLUMNS_SEARCHED = 200, 30


@dataclass(frozen=True)
class Place:
    sheet: Sheet
    area: Area
    """With the header."""
    header_rows: int
    names: Texts
    texts: Texts
    """The header's own words, across the whole sheet."""
    found: dict[str, int]
    """The number of each declared column that is there."""
    moved_from: Area | None = None

    @property
    def header(self) -> Area:
        right = min(self.area.right, max(self.names, default=self.area.left))
        return Area(self.area.top, self.area.left, self.area.top + max(self.header_rows, 1) - 1, right)

    @property
    def is_positional(self) -> bool:
        """Whether some column is known only by its position, so that none may move."""
        return any(self.names[column] != self.texts.get(column) for column in self.found.values())


class Locator:
    def __init__(self, view: View, sheet: Sheet, protected: bool) -> None:
        self._sheet, self._height, self._protected = sheet, view.header_rows, protected
        self._declared = list(view.headed)
        self._names = Names(Layout.model_construct(columns=view.headed))
        spellings = [
            text for name, c in view.headed.items() for text in (name, *c.source, c.renamed_from) if text
        ]
        stems = [text[:-cut] for text in spellings for cut in range(1, 5) if text[-cut:].isdigit()]
        anything = Column.model_validate({"type": "text", "source": tuple(filter(None, spellings + stems))})
        self._words = Names(Layout.model_construct(columns={self._declared[0]: anything}))

    def at(self, area: Area, texts: Texts | None = None) -> Place:
        """Where the workbook itself says that the view is. `texts` stand in for a hidden header."""
        if texts is None and not self._height:
            return self._by_position(area)
        place = self._read(area, texts or header_texts(self._sheet, area.top, self._height))
        return self._checked(replace(place, header_rows=0) if texts else place)

    def anywhere(self) -> Place:
        """On a whole sheet, the header is the first row that has the most of the names."""
        if not self._height:
            return self._by_position(Area())
        best = None
        for top, texts in self._headers(self._sheet.rows[:ROWS_SEARCHED]):
            place = self._read(Area(top), texts)
            if self._is_whole(place):
                return place
            best = place if best is None or len(place.found) > len(best.found) else best
        top = next(iter(self._sheet.rows), 1)
        return self._checked(best or self._read(Area(top), header_texts(self._sheet, top, self._height)))

    def near(self, area: Area, taken: Collection[tuple[int, int]]) -> Place:
        """`taken`: the header cells of other views."""
        if not self._height:
            return self._by_position(area)
        declared = self._read(area, header_texts(self._sheet, area.top, self._height))
        if self._is_whole(declared):
            return declared
        places: dict[object, Place] = {}
        rows = self._sheet.rows[self._sheet.span(area.top - ROWS_SEARCHED, area.top + ROWS_SEARCHED)]
        for top, texts in self._headers(rows):
            for place in self._candidates(area, top, texts):
                places.setdefault((top, frozenset(place.found.items())), place)
        free = [p for p in places.values() if not any((p.area.top, c) in taken for c in p.found.values())]
        # Tables keep their order. If this one seems to have passed another, both have moved.
        has_passed = len(free) == 1 and any(
            (free[0].area < other.area) != (area < other.area)
            for other in places.values()
            if other is not free[0]
        )
        if len(free) > 1 or has_passed:
            raise Refusal(
                f"its header is not at {self._sheet.at(declared.header)}, and could be any of "
                f"{some(place.header for place in places.values())}. Correct the view's `range`."
            )
        return replace(free[0], moved_from=area) if free else self._checked(declared)

    def _candidates(self, area: Area, top: int, texts: Texts) -> Iterator[Place]:
        """The range moved as a whole, nearest first, and then stretched over a row of names."""
        bottom = area.bottom if area.bottom == LAST_ROW else area.bottom + top - area.top
        shifts = range(max(-COLUMNS_SEARCHED, 1 - area.left), COLUMNS_SEARCHED + 1)
        for shift in sorted(shifts, key=abs) if area.right < LAST_COLUMN else [0]:
            if self._is_whole(
                place := self._read(Area(top, area.left + shift, bottom, area.right + shift), texts)
            ):
                yield place
        for _, run in groupby(enumerate(sorted(texts)), lambda each: each[1] - each[0]):
            columns = [column for _, column in run]
            place = self._read(Area(top, columns[0], bottom, columns[-1]), texts)
            if self._is_whole(place) and not place.is_positional:
                yield self._read(
                    Area(top, min(place.found.values()), bottom, max(place.found.values())), texts
                )

    def _headers(self, rows: list[int]) -> Iterator[tuple[int, Texts]]:
        """Those that end in one of these rows, and have some declared name."""
        for top in (row - self._height + 1 for row in rows if row >= self._height):
            texts = header_texts(self._sheet, top, self._height)
            if self._words.match(list(texts.values())):
                yield top, texts

    def _read(self, area: Area, texts: Texts) -> Place:
        names = distinct_names(texts, columns_of(self._sheet, area, texts), area.left)
        columns = list(names)
        found = {name: columns[at[0]] for name, at in self._names.match(list(names.values())).items()}
        return Place(self._sheet, area, self._height, names, texts, found)

    def _by_position(self, area: Area) -> Place:
        found = {name: area.left + at for at, name in enumerate(self._declared)}
        if len(found) > len(area.columns):
            raise Refusal(f"{self._sheet.at(area)} has fewer columns than are declared. Correct either.")
        names = distinct_names({}, columns_of(self._sheet, area, {}), area.left)
        names = dict(sorted((names | {column: name for name, column in found.items()}).items()))
        return Place(self._sheet, area, 0, names, {}, found)

    def _is_whole(self, place: Place) -> bool:
        return len(place.found) == len(self._declared)

    def _checked(self, place: Place) -> Place:
        """A column may be absent as in any file, but only from a header that is plainly in place."""
        absent = [name for name in self._declared if name not in place.found]
        is_elsewhere = self._names.match(list(place.texts.values())).keys() & absent
        if not absent or not (is_elsewhere or place.is_positional or len(absent) > len(place.found)):
            return place
        held = [repr(name[:60]) for column, name in place.names.items() if column in place.texts]
        shown = "" if self._protected else f" It has {some(held, 20) or 'no names'}."
        raise Refusal(
            f"the header at {self._sheet.at(place.header)} lacks {some(absent, 20)}, and no header with all "
            f"the declared names was found.{shown} Correct the workbook, the view's place or a `source`."
        )
