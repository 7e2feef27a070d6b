import threading

import pytest

from ingest_platform import Project
from ingest_platform.exporting.writing import ObjectWriter


@pytest.mark.parametrize("settings", [{"format": "xlsx"}, {"compression": "gzip"}, {}])
def test_writing_and_finishing_tell_how_far_they_are(dw, monkeypatch, settings):
    dw.configure(**settings)
    dw.sql("CREATE TABLE dbo.t AS SELECT range AS id, range % 2 AS FilePart FROM range(2500)")
    told, seen, write = {}, threading.Event(), ObjectWriter.write

    def progress(task, done, total):
        told.setdefault(task.split()[0], []).append(done / total)
        if done:
            seen.set()

    def write_until_seen(writer, folder):
        written = write(writer, folder)
        assert seen.wait(60)
        return written

    monkeypatch.setattr(ObjectWriter, "write", write_until_seen)
    assert Project(dw.site.root, progress).export().ok
    assert list(told) == ["Exporting", "Finishing"]
    for shares in told.values():
        assert any(0 < share < 1 for share in shares)
        assert shares[-1] == 1
