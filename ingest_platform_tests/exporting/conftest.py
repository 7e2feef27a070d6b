import csv
import hashlib
import json

import duckdb
import pytest


class Outlet:
    """A site with the export dw, and the things that consumers and other users of the warehouse do."""

    def __init__(self, site):
        self.site, self.folder = site, site.root / "exports/dw"
        (site.root / "data").mkdir()
        self.configure()

    def configure(self, settings=None, **export):
        self.site.configure(
            exports={"dw": {"schemas": ["dbo"], "to": "exports/dw"} | export}, **settings or {}
        )

    def connect(self):
        return duckdb.connect(self.site.root / "data/warehouse.duckdb")

    def sql(self, statements, parameters=None):
        with self.connect() as database:
            database.execute("CREATE SCHEMA IF NOT EXISTS dbo")
            database.execute(statements, parameters)

    def parts(self, *values, name="t"):
        columns = "unnest(?::INT[]) AS id, unnest(?::TEXT[]) AS FilePart"
        self.sql(
            f"CREATE OR REPLACE TABLE dbo.{name} AS SELECT {columns}", [list(range(len(values))), values]
        )

    def model(self, name, text):
        self.site.write(f"models/{name.replace('.', '/')}.sql", text)

    def load(self, ids):
        assert self.site.project.load("shop.orders", self.site.write(f"in/{min(ids)}.csv", ids)).batches

    def export(self):
        [run] = self.site.project.export().exports
        return run

    def statuses(self):
        return {each.object: each.status for each in self.export().objects}

    @property
    def index(self):
        return json.loads((self.folder / "index.json").read_text())

    def names(self):
        return {path.name for path in self.folder.iterdir()} - {"index.json"}

    def name_by_part(self):
        return {file["part"]: file["name"] for file in self.index["files"]}

    def bytes(self, name):
        return (self.folder / name).read_bytes()

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def records(self, name):
        with (self.folder / name).open(newline="", encoding="utf-8") as file:
            return list(csv.reader(file, strict=True))

    def check_index(self):
        for file in self.index["files"]:
            content = self.bytes(file["name"])
            assert (file["bytes"], file["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())


@pytest.fixture
def dw(site):
    return Outlet(site)


@pytest.fixture(scope="session")
def new_dw(new_site):
    return lambda: Outlet(new_site())
