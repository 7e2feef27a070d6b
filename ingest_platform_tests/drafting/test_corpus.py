"""Files that other people wrote go through add and load, and are compared with what another reader finds."""

import base64
import csv
import json
import math
import re
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from xml.dom import minidom

import fastavro
import pyarrow.parquet as pq
import pytest

from ingest_platform.errors import BadData

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
FILES = sorted(
    path.relative_to(CORPUS).as_posix()
    for path in CORPUS.rglob("*")
    if path.suffix in (".csv", ".tsv", ".json", ".xml", ".parquet", ".avro")
)
REFUSED = {
    "parquet-testing/int96_from_spark.parquet": "row 6 .* no time at all",
    "spark-xml/empty.xml": "it is empty",
}
# Python cannot hold its timestamps, so it has a test of its own.
FAR_YEARS = "parquet-testing/nested_structs.rust.parquet"

pytestmark = [pytest.mark.corpus, pytest.mark.skipif(not FILES, reason="the corpus is absent")]


@pytest.fixture(scope="module")
def load(new_adder):
    adder = new_adder()

    def add_and_load(file, system):
        adder.entity, adder.paths = f"{system}.rows", [CORPUS / file]
        adder.draft = adder.project.add(adder.entity, adder.paths)
        return adder.draft, adder.table().to_pylist()

    return add_and_load


@pytest.mark.parametrize("file", [file for file in FILES if file != FAR_YEARS])
def test_a_file_loads_with_its_own_values(load, file):
    system, path = f"s{FILES.index(file)}", CORPUS / file
    if file in REFUSED:
        with pytest.raises(BadData, match=REFUSED[file]):
            load(file, system)
        return
    draft, rows = load(file, system)
    for answers in right_answers(path, draft.settings.get("records")):
        assert len(rows) == len(answers)
        columns = Columns(draft, is_text=path.suffix in (".csv", ".tsv", ".xml"))
        for row, answer in zip(rows, answers, strict=True):
            columns.check(row, answer)


def test_far_years_load_as_text(load):
    [row] = load(FAR_YEARS, "far")[1]
    assert row["ul_observation_date_min"] == "52951-07-27 10:00:00Z"


def test_the_stated_figures_hold(load):
    _, zipcodes = load("open-data/zipcodes.csv", "zipcodes")
    assert (len(zipcodes), sum(row["zip_code"][0] == "0" for row in zipcodes)) == (42_049, 3_256)
    assert len(load("open-data/earthquakes.json", "earthquakes")[1]) == 1_707


def right_answers(path, records):
    """By another reader, and then as the corpus states them if it does."""
    if path.suffix in (".csv", ".tsv"):
        yield read_csv(path)
        if path.parent.name == "csvs":
            yield read_json(path.parents[1] / "json" / f"{path.stem}.json")
    elif path.suffix == ".json":
        yield read_json(path)[0][records] if records else read_json(path)
    elif path.suffix == ".xml":
        yield read_xml(path, records.split("/"))
    elif path.suffix == ".avro":
        # fastavro needs another package for snappy.
        if path.stem != "weather-snappy":
            with path.open("rb") as file:
                yield list(fastavro.reader(file))
        if path.stem.startswith("weather") and path.stem != "weather-sorted":
            yield read_json(path.with_name("weather.json"))
    else:
        table = pq.read_table(path, coerce_int96_timestamp_unit="us")
        yield table.to_pylist(maps_as_pydicts="strict")
        if (stated := path.with_name(f"{path.stem}_expect.csv")).exists():
            yield [
                dict(zip(table.column_names, map(Written, row.values()), strict=True))
                for row in read_csv(stated)
            ]


class Written(str):
    """A value as a text file has it."""


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def read_json(path):
    text = path.read_text(encoding="utf-8")
    try:
        whole = json.loads(text, parse_float=Decimal)
    except json.JSONDecodeError:
        return [json.loads(line, parse_float=Decimal) for line in text.splitlines()]
    return whole if isinstance(whole, list) else [whole]


def read_xml(path, steps):
    document = minidom.parseString(re.sub(rb"\A(\xef\xbb\xbf)+", b"", path.read_bytes()))
    elements = document.getElementsByTagNameNS("*", steps[-1])
    return [element_data(each) for each in elements if steps[:-1] in ([], [each.parentNode.localName])]


def element_data(element):
    members, texts = {}, [""]
    for attribute in element.attributes.values():
        if not attribute.name.startswith(("xmlns", "xsi:")):
            members[f"@{attribute.localName}"] = [attribute.value]
    for node in element.childNodes:
        if node.nodeType == node.ELEMENT_NODE:
            members.setdefault(node.localName, []).append(element_data(node))
            texts.append("")
        elif node.nodeType in (node.TEXT_NODE, node.CDATA_SECTION_NODE):
            texts[-1] += node.data
    if not members:
        return texts[0]
    if filled := [text for text in texts if text.strip()]:
        members["#text"] = filled
    return {name: values if len(values) > 1 else values[0] for name, values in members.items()}


class Columns:
    def __init__(self, draft, is_text):
        self._types = {name: column.type for name, column in draft.columns.items()}
        self._sources = {s: name for name, c in draft.columns.items() for s in c.settings.get("source", ())}
        self._loose = {name.replace("_", ""): name for name in draft.columns}
        self._is_text = is_text

    def check(self, row, answer):
        """Every value of the answer is in its column, and the other columns are NULL."""
        left = dict(row)
        for path, value in answer.items():
            self._check_field(left, path, value)
        assert set(left.values()) <= {None}

    def _check_field(self, left, path, value):
        name = self._sources.get(path) or self._loose.get(re.sub(r"[\s_-]", "", path).casefold())
        if isinstance(value, dict) and self._types.get(name) != "json":
            for key, inner in ({"#text": ""} | value if name else value).items():
                self._check_field(left, path if key == "#text" else f"{path}.{key}", inner)
        elif name is None:
            assert value is None or (self._is_text and not value.strip()), path
        elif self._types[name] == "json":
            assert json.loads(left.pop(name) or "null", parse_float=Decimal) == as_json(value), path
        elif self._is_text or isinstance(value, Written):
            assert is_written_as(left.pop(name), value), path
        else:
            assert is_same(left.pop(name), value), path


def is_written_as(loaded, text):
    if loaded is None:
        return not text.strip()
    if isinstance(loaded, datetime):
        return loaded == datetime.fromisoformat(text.replace("/", "-").replace(" +", "+"))
    if isinstance(loaded, date):
        return loaded == date.fromisoformat(text.strip())
    return loaded == text if isinstance(loaded, str) else Decimal(str(loaded)) == Decimal(text)


def is_same(loaded, value):
    if isinstance(loaded, float):
        return loaded == float(value) or (math.isnan(loaded) and math.isnan(value))
    if isinstance(loaded, str) and isinstance(value, int):
        # One branch of a union.
        return loaded == json.dumps(value)
    return loaded == value


def as_json(value):
    if isinstance(value, dict):
        return {str(key): as_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [as_json(inner) for inner in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return Decimal(repr(value)) if isinstance(value, float) else value
