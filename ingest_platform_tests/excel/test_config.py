import json

import jsonschema
import pytest

from ingest_platform.config import Entity
from ingest_platform.config.schema import json_schemas
from ingest_platform.errors import ConfigError

VIEW = {"range": "A1:B1", "columns": {"id": "int"}}
ITEM = {"identifier": "Q1.2024.Sales table", "type": "table", "range": "B4:C9", "schema": {"id": "long"}}
WRAPPED = {"TransferQuery": "Excel/ExcelDataIntake", "entitySchema": [ITEM]}


def view(**settings):
    return {"views": {"data": VIEW | settings}}


def column(**settings):
    return view(columns={"id": "int", "x": {"type": "text", **settings}})


@pytest.mark.parametrize(
    "settings",
    [
        {"entitySchema": [ITEM]},
        {"entitySchema": json.dumps([ITEM])},
        {"entitySchema": WRAPPED},
        {"entitySchema": json.dumps(WRAPPED, indent=4)},
        {"views": json.dumps(WRAPPED)},
        WRAPPED,
    ],
)
def test_sidras_json_becomes_views_that_survive_storing(site, declare, settings):
    declare(**settings)
    entity = site.project.config.entity("finance.book")
    assert entity.tables == ["book", "book_sales_table"]
    sales = entity.views["sales_table"]
    assert (sales.range, str(sales.columns["id"].type)) == ("'Q1.2024'!B4:C4", "bigint")
    stored = Entity.model_validate_json(entity.as_json())
    assert (stored.as_json(), stored.views["sales_table"].area) == (entity.as_json(), sales.area)


def test_sidras_sections_become_a_column(book, read_views):
    sections = {"id": "Account", "possibleValues": {"Debit": [""]}, "nonPossibleValues": {"Account": "Idle"}}
    schema = {"Code": "integer", "Account": "string", "Debit": "double"}
    item = {
        "identifier": "Data.data",
        "type": "range",
        "range": "A1:C6",
        "schema": schema,
        "sections": sections,
    }
    rows = [
        list(schema),
        [1, "Assets"],
        [11, "Cash", 5],
        [12, "Idle"],
        [2, "Debts"],
        [21, "Loan", 6],
        [],
        [9],
    ]
    assert read_views(book(rows), [item]).rows == [
        (11, "Cash", 5, "Assets"),
        (12, "Idle", None, "Assets"),
        (21, "Loan", 6, "Debts"),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "views: a workbook needs at least one"),
        ({"columns": {"id": "int"}}, "columns belong to a view"),
        (view() | {"format": "csv", "columns": {"id": "int"}}, "only workbooks have views"),
        *((view() | {key: "id"}, f"{key}: a workbook's views have no keys") for key in ("key", "replace_by")),
        (view() | {"history": True}, "history: a workbook's views have no keys"),
        (view() | {"delimiter": ";"}, "means nothing for a workbook"),
        (view() | {"entitySchema": [ITEM]}, "takes the place of `views`"),
        ({"views": {"a b": VIEW}}, "only letters"),
        ({"views": {"a": VIEW, "A": VIEW}}, "in another case"),
        (view(range=None), "say where it is"),
        (view(range="B4-N4"), "data.range: 'B4-N4' is not a range"),
        (view(range="C4:A1"), "top left"),
        (view(rnage="A1"), "Did you mean 'range'"),
        (view(table="T"), "`table` already says"),
        (view(range="S!A1:B1", sheet="S"), "names a sheet"),
        (view(header_rows=2), "all 2 rows"),
        (view(header_rows=0), "all 2 of the range"),
        (view(stop_at="("), "not a regular expression"),
        (view(delimiter=";"), "a view does not take it"),
        (view(headings={"column": "id"}), "holds: heading"),
        (column(cell="A1:B2"), "Give one cell"),
        (column(cell="A1", holds="sheet"), "already takes its value"),
        (column(calculated="nothing + 1"), "views.data.columns.x.calculated"),
        ({"entitySchema": "{"}, "not valid JSON"),
        ({"entitySchema": [ITEM | {"type": "list"}]}, "item 1: its type must be"),
        ({"entitySchema": [ITEM, ITEM]}, "item 2: an earlier item"),
    ],
)
def test_a_wrong_declaration_is_explained(site, declare, settings, message):
    declare(**settings)
    with pytest.raises(ConfigError, match=message):
        site.project.check(offline=True)


def test_no_two_entities_share_a_views_table(site):
    entities = {
        "a": {"format": "excel", "views": {"b_c": VIEW}},
        "a_b": {"format": "excel", "views": {"c": VIEW}},
    }
    site.write("sources/finance.yaml", json.dumps({"entities": entities}))
    with pytest.raises(ConfigError, match="a also has a table a_b_c"):
        site.project.check(offline=True)


def test_the_editors_schema_takes_views_in_place_of_columns():
    schema = json_schemas()["source.schema.json"]
    jsonschema.validate({"entities": {"a": {"format": "excel"} | column(holds="sheet")}}, schema)
    for wrong in ({"format": "excel"}, view(quote="x")):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"entities": {"a": wrong}}, schema)
