import io
import re
import zipfile

import openpyxl
import pytest
import yaml
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.worksheet.table import Table

from ingest_platform.config import Entity
from ingest_platform.config.entity import EntitySettings
from ingest_platform.conform.workbook import ConformedWorkbook
from ingest_platform.formats import Source


class Book:
    """A real xlsx file. A cell is a value, or a pair of a value and its number format."""

    def __init__(self, rows=(), at="A1", name="Data"):
        self.workbook, self._edits = openpyxl.Workbook(), []
        self.sheet = self.workbook.active
        self.sheet.title = name
        self.put(rows, at)

    def put(self, rows, at):
        top, left = openpyxl.utils.coordinate_to_tuple(at)
        for row, values in enumerate(rows, top):
            for column, value in enumerate(values, left):
                if isinstance(value, tuple):
                    self.sheet.cell(row, column, value[0]).number_format = value[1]
                elif value is not None:
                    self.sheet.cell(row, column, value)
        return self

    def add_sheet(self, name, rows=(), at="A1"):
        self.sheet = self.workbook.create_sheet(name)
        return self.put(rows, at)

    def merge(self, *ranges):
        for cells in ranges:
            self.sheet.merge_cells(cells)
        return self

    def table(self, name, cells, **settings):
        self.sheet.add_table(Table(displayName=name, ref=cells, **settings))
        return self

    def name(self, name, formula):
        self.workbook.defined_names[name] = openpyxl.workbook.defined_name.DefinedName(
            name, attr_text=formula
        )
        return self

    def in_1904(self):
        self.workbook.epoch = CALENDAR_MAC_1904
        return self

    def edit(self, pattern, replacement):
        """Changes the first sheet's XML into what openpyxl cannot write."""
        self._edits.append((pattern, replacement))
        return self

    def __bytes__(self):
        self.workbook.save(saved := io.BytesIO())
        with (
            zipfile.ZipFile(saved) as old,
            zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
        ):
            for name in old.namelist():
                content = old.read(name).decode()
                for pattern, replacement in self._edits if name.endswith("/sheet1.xml") else ():
                    content, count = re.subn(pattern, replacement, content)
                    assert count, pattern
                new.writestr(name, content)
        return out.getvalue()


class Reading:
    """What the loader's reader makes of a workbook, with no warehouse."""

    def __init__(self, content, views, **settings):
        content, found = bytes(content), []
        declared = EntitySettings.model_validate({"format": "excel", "views": views} | settings)
        entity = Entity.model_construct(**dict(declared), system="finance", name="book")
        source = Source("book.xlsx", lambda: io.BytesIO(content), len(content))
        workbook = ConformedWorkbook(source, entity, None, found.append, lambda size: None, None)
        self.views = {name: [] for name in entity.layouts}
        for name, rows in workbook:
            self.views[name] += rows.to_pylist()
        self.rejects = [reject for part in found for reject in part.to_pylist()]
        self.warnings = "\n".join(workbook.warnings)

    def of(self, view):
        return [tuple(row.values())[:-1] for row in self.views[view]]

    @property
    def rows(self):
        return self.of("data")

    @property
    def rejected_cells(self):
        return [reject["cell"] for reject in self.rejects]


@pytest.fixture(scope="session")
def book():
    return Book


@pytest.fixture(scope="session")
def read_views():
    return Reading


@pytest.fixture(scope="session")
def read():
    return lambda content, columns, **view: Reading(content, {"data": {"columns": columns} | view})


@pytest.fixture
def declare(site):
    """Makes finance.book the project's one entity of workbooks."""

    def write(**settings):
        entities = {"entities": {"book": {"format": "excel"} | settings}}
        site.write("sources/finance.yaml", yaml.safe_dump(entities, sort_keys=False))

    return write
