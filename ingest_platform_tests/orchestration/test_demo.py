import re
import shutil

from ingest_platform import Project


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_the_sample_is_the_same_each_time(demo, tmp_path):
    assert contents(Project.init(tmp_path / "again", demo=True).root) == contents(demo)


def test_the_sample_has_one_bad_batch_and_its_readme_is_right(demo):
    project, readme = Project(demo), (demo / "README.md").read_text()
    report = project.run()
    assert (report.unmatched, report.waiting) == ({}, {})
    assert {batch.entity for batch in report.batches if batch.live} == set(project.check())
    assert [batch.warnings for batch in report.batches if batch.warnings] == []
    [bad] = project.batches(status="failed")
    assert f"ingest rejects {bad.entity} {bad.batch}" in readme
    assert f"landing/{bad.files[0]}" in readme
    assert len(project.query(re.search(r'ingest query "(.*?)"', readme, re.DOTALL)[1])) == 5

    file = demo / "landing" / bad.files[0]
    file.write_text(file.read_text().replace("two", "2"))
    shutil.copytree(demo / "next", demo / "landing", dirs_exist_ok=True)
    loaded = [(batch.entity, batch.batch, batch.status) for batch in project.run().batches]
    assert loaded == [(bad.entity, bad.batch, "loaded"), ("taxidata.trips", 6, "loaded")]
