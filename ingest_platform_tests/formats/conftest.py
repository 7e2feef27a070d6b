from types import SimpleNamespace

import pytest

from ingest_platform.config import FileOptions, Layout
from ingest_platform.conform import ConformedFile
from ingest_platform.formats import Source, compression
from ingest_platform.formats.csv import blocks, head


@pytest.fixture
def read(tmp_path):
    """Saves a file and reads it. `columns` is a mapping, or the names of text columns."""

    def read(content, columns="a b", name="f.csv", options=None, **settings):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        declared = dict.fromkeys(columns.split(), "text") if isinstance(columns, str) else columns
        source = Source(name, lambda: path.open("rb"), path.stat().st_size, FileOptions(**options or {}))
        rejects, progress = [], []
        file = ConformedFile(source, Layout(columns=declared, **settings), rejects.append, progress.append)
        rows = [tuple(row.values()) for batch in file for row in batch.to_pylist()]
        rejects = [SimpleNamespace(**fault) for batch in rejects for fault in batch.to_pylist()]
        numbers = [row[-1] for row in rows]
        rejected = {fault.row for fault in rejects}
        assert sorted([*numbers, *rejected]) == list(range(1, file.rows_read + 1))
        assert (file.rows_loaded, file.rows_rejected) == (len(rows), len(rejected))
        assert sum(progress) == source.size
        return SimpleNamespace(
            rows=[row[:-1] for row in rows],
            numbers=numbers,
            rejects=rejects,
            warnings=file.warnings,
            new_columns=file.new_columns,
        )

    return read


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Puts the end of a piece or a block inside characters, quotes and line ends."""
    monkeypatch.setattr(compression, "PIECE_BYTES", 7)
    monkeypatch.setattr(compression, "_PACKED_BYTES", 5)
    monkeypatch.setattr(head, "HEAD_BYTES", 40)
    monkeypatch.setattr(blocks, "_LEAST_BLOCK_BYTES", 1)
    monkeypatch.setattr(blocks, "_BYTES_PER_COLUMN", 1)
