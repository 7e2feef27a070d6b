import io
from types import SimpleNamespace

import pytest

from ingest_platform.config import Layout
from ingest_platform.config.protection_key import ProtectionKey
from ingest_platform.conform import ConformedFile
from ingest_platform.formats import Source


@pytest.fixture
def convert(tmp_path):
    """Loads texts as one column. Each gives its value, or a `ValueError` that holds the reason."""

    def convert(column, *texts):
        path = tmp_path / "f.csv"
        quoted = ["" if text is None else '"' + text.replace('"', '""') + '"' for text in texts]
        path.write_bytes("".join(["n,x\n", *(f"1,{text}\n" for text in quoted)]).encode())
        rejects, results = [], {}
        source = Source("f.csv", lambda: path.open("rb"), path.stat().st_size)
        for batch in ConformedFile(source, Layout(columns={"n": "int", "x": column}), rejects.append):
            batch.validate(full=True)
            results |= {row["stg_row_number"]: row["x"] for row in batch.to_pylist()}
        for fault in (fault for batch in rejects for fault in batch.to_pylist()):
            assert (fault["column"], fault["value"]) == ("x", texts[fault["row"] - 1])
            results[fault["row"]] = ValueError(fault["reason"])
        return [results[row] for row in range(1, len(texts) + 1)]

    return convert


@pytest.fixture
def conform():
    """Reads CSV text. Gives its rows without their numbers, and its rejects as (row, column, value)."""

    def conform(text, columns, secret="k" * 32, **settings):
        data, rejects = text.encode(), []
        source = Source("in/f.csv", lambda: io.BytesIO(data), len(data))
        layout = Layout(columns=columns, **settings)
        file = ConformedFile(source, layout, rejects.append, key=ProtectionKey(secret))
        batches = list(file)
        faults = [fault for batch in rejects for fault in batch.to_pylist()]
        assert file.rows_rejected == len({fault["row"] for fault in faults})
        return SimpleNamespace(
            batches=batches,
            rows=[tuple(row.values())[:-1] for batch in batches for row in batch.to_pylist()],
            rejects=[(fault["row"], fault["column"], fault["value"]) for fault in faults],
            reasons=[fault["reason"] for fault in faults],
            warnings=file.warnings,
        )

    return conform
