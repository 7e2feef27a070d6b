import shlex

import pytest
import yaml
from click.testing import CliRunner

from ingest_platform.cli.commands import ingest


def add(site, *arguments):
    return CliRunner().invoke(ingest, ["add", "--project", str(site.root), *map(str, arguments)])


def test_the_command_that_it_prints_loads_the_file(site):
    site.write("my file.csv", "id,zip\n1,00100\n")
    added = site.ingest("add", "new.thing", "my file.csv")
    summary, comment, last = added.stderr.splitlines()
    assert (added.returncode, added.stdout) == (0, "")
    assert summary == "Added new.thing to sources/new.yaml: 2 columns (1 int, 1 text) in 1 row."
    assert "zip: A number type would drop the leading zeros" in comment
    assert site.ingest(*shlex.split(last.partition("run: ingest ")[2])).returncode == 0
    assert site.rows("SELECT id, zip FROM new.thing") == [(1, "00100")]


def test_print_writes_nothing_and_serves_an_entity_that_exists(site):
    before = (site.root / "sources/shop.yaml").read_text()
    result = add(site, "shop.orders", site.write("f.csv", "a,b\n"), "--print", "--no-header")
    columns = {"column_1": "text", "column_2": "text"}
    entity = {"format": "csv", "header_lines": 0, "delimiter": ",", "columns": columns}
    assert yaml.safe_load(result.stdout) == {"entities": {"orders": entity}}
    assert (site.root / "sources/shop.yaml").read_text() == before


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("shop.orders f.csv", 2, "declared already"),
        ("orders f.csv", 2, "Write <system>.<entity>"),
        ("../x.y f.csv", 2, "cannot name an entity"),
        ("manifest.x f.csv", 2, "cannot be named manifest"),
        ("a.b none.csv", 2, "does not exist"),
        ("a.b sources", 2, "is not a file"),
        ("a.b f.dat", 2, "Give --format"),
        ("a.b f.csv f.json", 2, "An entity has one format"),
        ("a.b f.csv --format dbf", 2, "is not a format"),
        ("a.b f.csv --encoding klingon", 2, "--encoding: unknown encoding"),
        ("a.b f.csv --delimiter ab", 2, "--delimiter: 'ab' cannot separate"),
        ("a.b f.csv --records x", 2, "--records means nothing for csv"),
        ("a.b f.csv --no-header --header-lines 1", 2, "Give either"),
        ("a.b f.csv.gz", 1, "f.csv.gz: it is cut off"),
    ],
)
def test_a_fault_is_told_with_its_remedy(site, monkeypatch, arguments, status, words):
    for name in ("f.csv", "f.dat", "f.json", "f.csv.gz"):
        site.write(name, "id\n1\n")
    monkeypatch.chdir(site.root)
    result = add(site, *arguments.split())
    assert (result.exit_code, words in result.stderr) == (status, True), result.stderr
    assert [path.name for path in (site.root / "sources").iterdir()] == ["shop.yaml"]
