import pytest


class Shop:
    """A site with models in the schema dbo."""

    def __init__(self, site):
        self.site = site

    def model(self, name, sql, kind=None, **settings):
        settings |= {"kind": kind} if kind else {}
        header = "".join(f"-- {key}: {value}\n" for key, value in settings.items())
        return self.site.write(f"models/dbo/{name}.sql", header + sql)

    def load(self, batch, ids, entity="shop.orders", **flags):
        return self.site.project.load(entity, self.site.write(f"in/{batch}.csv", ids), batch=batch, **flags)

    def queue(self, batch, ids):
        """Load as Dagster does, which leaves the models behind."""
        self.site.send(batch, ids)
        self.site.project.take_in()
        self.site.project.load_queued()

    def ids(self, name):
        return self.site.ids(f"dbo.{name}")

    def models(self):
        from ingest_platform.modeling import Models

        project = self.site.project
        return Models(project.config, project.ledger)

    def states(self, at=None):
        return {state.model.removeprefix("dbo."): state for state in self.models().states(at)}

    def statuses(self, at=None):
        return {name: state.status for name, state in self.states(at).items()}

    def by_hand(self, sql):
        import duckdb

        (self.site.root / "data").mkdir(exist_ok=True)
        with duckdb.connect(self.site.root / "data/warehouse.duckdb") as database:
            database.execute(sql)


@pytest.fixture
def shop(site):
    return Shop(site)
