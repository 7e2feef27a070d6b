"""Files that other people wrote, beside what independent readers make of them."""

import json
import math
from pathlib import Path
from xml.dom import minidom

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ingest_platform.errors import BadData
from ingest_platform.formats import Source
from ingest_platform.formats.survey import survey

CORPUS = Path(__file__).parents[3] / "shared/corpus"
pytestmark = [pytest.mark.corpus, pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus")]


def files(pattern):
    return pytest.mark.parametrize("path", sorted(CORPUS.glob(pattern)), ids=lambda path: path.name)


def declared(type):
    if pa.types.is_decimal(type):
        return f"decimal({type.precision},{type.scale})"
    kinds = {"nested": "json", "integer": "decimal(20,0)", "floating": "double", "boolean": "boolean"}
    kinds |= {"timestamp": "timestamp", "string": "text"}
    return next((name for kind, name in kinds.items() if getattr(pa.types, f"is_{kind}")(type)), "binary")


def leaves(value):
    """The scalars of a nested value in order, spelled alike whether they come from JSON or from Arrow."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [leaf for each in value for leaf in leaves(each)]
    return [value if isinstance(value, str) else str(value).removesuffix(".0")]


@files("parquet-testing/*.parquet")
def test_parquet(read, path):
    table = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    columns = {field.name: declared(field.type) for field in table.schema}
    result = read(path.read_bytes(), columns, format="parquet")
    if path.stem in ("int96_from_spark", "nested_structs.rust"):
        assert ["outside the years" in each.reason for each in result.rejects] == [True]
        table = table[:-1]
    assert len(result.rows) == len(table)
    for name, values in zip(columns, zip(*result.rows, strict=True), strict=bool(result.rows)):
        if columns[name] != "json":
            for ours, theirs in zip(values, table[name].to_pylist(), strict=True):
                assert ours == theirs or (math.isnan(ours) and math.isnan(theirs))
        else:
            assert leaves([each and json.loads(each) for each in values]) == leaves(table[name].to_pylist())


@files("avro/**/*.avro")
def test_avro(read, path):
    # fastavro needs another library for snappy. That file has the records of the plain one.
    with path.with_name(path.name.replace("-snappy", "")).open("rb") as file:
        records = list(fastavro.reader(file))
    result = read(path.read_bytes(), {"all": {"type": "json", "source": "$"}}, format="avro")
    assert [json.loads(row) for (row,) in result.rows] == records


@files("open-data/*.json")
def test_json(read, path):
    found = survey(Source(path.name, lambda: path.open("rb"), 0), "json")
    columns = {name: "json" if kind == "json" else "text" for name, kind in found.kinds.items()}
    document = json.loads(path.read_bytes(), parse_int=str, parse_float=str)
    records = document["features"] if found.settings else document
    result = read(path.read_bytes(), columns, format="json")
    for row, record in zip(result.rows, records, strict=True):
        for (name, type), value in zip(columns.items(), row, strict=True):
            first, _, second = name.partition(".")
            parsed = json.loads(value, parse_int=str, parse_float=str) if type == "json" else value
            assert parsed == (record[first][second] if second else record[first])


def texts_in(node):
    if node.nodeType != node.ELEMENT_NODE:
        return [node.data] if node.nodeType in (node.TEXT_NODE, node.CDATA_SECTION_NODE) else []
    own = [value for name, value in node.attributes.items() if not name.startswith(("xmlns", "xsi:"))]
    return own + [text for child in node.childNodes for text in texts_in(child)]


@files("spark-xml/*.xml")
def test_xml_loses_no_text_of_a_row(read, path):
    if path.stem == "empty":
        with pytest.raises(BadData, match="it is empty"):
            read(b"", format="xml")
        return
    found = survey(Source(path.name, lambda: path.open("rb"), 0), "xml")
    columns = {name: "json" if kind == "json" else "text" for name, kind in found.kinds.items()}
    result = read(path.read_bytes(), columns, format="xml", **found.settings)
    *parent, name = found.settings["records"].split("/")
    document = minidom.parseString(path.read_bytes().lstrip(b"\xef\xbb\xbf"))
    elements = document.getElementsByTagNameNS("*", name)
    elements = [each for each in elements if not parent or each.parentNode.localName == parent[0]]
    assert result.new_columns == []
    for row, element in zip(result.rows, elements, strict=True):
        values = [
            each and json.loads(each) if type == "json" else each
            for each, type in zip(row, columns.values(), strict=True)
        ]
        assert all(text.strip() in "".join(leaves(values)) for text in texts_in(element))
