from concurrent.futures import ThreadPoolExecutor

import pytest

from ingest_platform.errors import ConfigError, UsageError
from ingest_platform.scaffold import SOURCE_HEADER

CSV = "id\n1\n"
OLD = "entities:\n  old:\n    columns: {a: int}  # mine\n"
NEW = "  thing:\n    format: csv\n    columns:\n      id: int\n"
WIDE = "    thing:\n        format: csv\n        columns:\n            id: int\n"
WIDE_OLD = "entities:\n    old:\n        columns: {a: int}\n"
OWNER = "\n# Who to ask\nowner: team:data\n"
TEXT = "entities:\n  old:\n    columns: {a: int}\n    description: |\n      One\n      # two\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"entities:\n{NEW}"),
        ("# Ää 😀", f"# Ää 😀\nentities:\n{NEW}"),
        ("---\n", f"---\nentities:\n{NEW}"),
        ("{}\n", f"\nentities:\n{NEW}"),
        (OWNER, f"{OWNER}entities:\n{NEW}"),
        (f"entities:\n{OWNER}", f"entities:\n{NEW}{OWNER}"),
        (f"entities: {{}}  # none yet\n{OWNER}", f"entities:  # none yet\n{NEW}{OWNER}"),
        ("entities: null", f"entities:\n{NEW}"),
        (OLD.rstrip(), f"{OLD}\n{NEW}"),
        (f"# Ää 😀\n{OLD}    # key: a\n{OWNER}", f"# Ää 😀\n{OLD}    # key: a\n\n{NEW}{OWNER}"),
        (f"\ufeff{OLD}{OWNER}", f"\ufeff{OLD}\n{NEW}{OWNER}"),
        (f"---\n{OLD}...\n", f"---\n{OLD}\n{NEW}...\n"),
        (TEXT, f"{TEXT}\n{NEW}"),
        (WIDE_OLD, f"{WIDE_OLD}\n{WIDE}"),
        (f"{OLD}{OWNER}".replace("\n", "\r\n"), f"{OLD}\n{NEW}{OWNER}".replace("\n", "\r\n")),
    ],
)
def test_the_rest_of_the_file_stays_as_it_was(adder, before, after):
    path = adder.site.write("sources/new.yaml", before)
    adder.add(CSV)
    assert path.read_bytes().decode() == after


def test_a_new_file_names_its_schema(adder):
    assert adder.add(CSV).path.read_text() == f"{SOURCE_HEADER}entities:\n{NEW}"


def test_a_file_is_found_in_any_case_and_keeps_its_mode_and_link(adder):
    real = adder.site.write("elsewhere.yaml", OLD)
    real.chmod(0o640)
    (adder.site.root / "sources/New.yml").symlink_to(real)
    assert adder.add(CSV).entity == "New.thing"
    assert (real.read_text(), real.stat().st_mode & 0o777) == (f"{OLD}\n{NEW}", 0o640)
    assert sorted(path.name for path in (adder.site.root / "sources").iterdir()) == ["New.yml", "shop.yaml"]


@pytest.mark.parametrize(
    ("before", "error", "words"),
    [
        ("entities:\n  THING:\n    columns: {a: int}\n", UsageError, "declared already"),
        ("entities: {old: {columns: {a: int}}}\n", ConfigError, "--print"),
        (TEXT.replace("|", "|+"), ConfigError, "would change what it holds"),
        ("entities: [\n", ConfigError, "cannot be read as YAML"),
        ("entitys:\n", ConfigError, "Did you mean 'entities'"),
    ],
)
def test_a_file_that_cannot_take_the_entity_is_left_alone(adder, before, error, words):
    path = adder.site.write("sources/new.yaml", before)
    with pytest.raises(error, match=words):
        adder.add(CSV)
    assert path.read_text() == before


def test_entities_added_at_once_are_all_kept(site):
    path = site.write("f.csv", CSV)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: site.project.add(f"shop.e{n}", path), range(8)))
    assert len(site.project.check(offline=True)) == 9
