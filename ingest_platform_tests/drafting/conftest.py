import pytest


class Adder:
    """Drafts `new.thing` from files, and loads the same files."""

    def __init__(self, site):
        self.site, self.project = site, site.project

    def add(self, *contents, name="f.csv", entity="new.thing", **options):
        self.entity = entity
        self.paths = [self.site.write(f"in/{n}/{name}", content) for n, content in enumerate(contents)]
        self.draft = self.project.add(entity, self.paths, **options)
        return self.draft

    def table(self):
        report = self.project.load(self.entity, self.paths)
        assert report.ok, report.problems()
        [batch] = report.batches
        assert (batch.rows_loaded, batch.rows_rejected) == (self.draft.rows, 0)
        table = self.project.query(f"SELECT * FROM {self.entity} ORDER BY stg_file_name, stg_row_number")
        return table.select(list(self.draft.columns))

    def rows(self):
        return [tuple(row.values()) for row in self.table().to_pylist()]

    def types(self):
        return {name: column.type for name, column in self.draft.columns.items()}


@pytest.fixture
def adder(site):
    return Adder(site)


@pytest.fixture(scope="session")
def new_adder(new_site):
    return lambda: Adder(new_site())
