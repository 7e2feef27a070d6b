import json

import pytest

from ingest_platform.errors import BadData
from ingest_platform.formats import compression

PLAIN = '<r><i a="1"><b>é &amp; x</b></i><i a="2"><b/></i><i a="3"/></r>'
ROWS = [("1", "é & x"), ("2", ""), ("3", None)]
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


@pytest.fixture(params=["whole", "in small pieces"])
def load(request, read, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(compression, "PIECE_BYTES", 7)
    return lambda content, columns="a b", **more: read(content, columns, "f.xml", format="xml", **more)


def at(source, type="text"):
    return {"type": type, "source": source}


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{PLAIN}'


SHAPES = {
    "plain": PLAIN,
    "default namespace": PLAIN.replace("<r>", '<r xmlns="urn:x">'),
    "prefix": '<p:r xmlns:p="urn:x"><p:i p:a="1"><p:b>é &amp; x</p:b></p:i>'
    '<p:i a="2"><p:b/></p:i><i a="3"/></p:r>',
    "indented": PLAIN.replace("><", ">\r\n  <"),
    "cdata and comments": PLAIN.replace("é &amp; x", "&#233;<!-- c --><![CDATA[ & ]]><?pi?>x"),
    "wrapped": f"<all><rows>{PLAIN}</rows></all>",
    "groups": PLAIN.replace("<r>", "<r><g>").replace("</i><i", "</i></g><g><i").replace("</r>", "</g></r>"),
    "other spellings": PLAIN.replace('a="2"', 'A="2"').replace("<b/>", "<B/>"),
    "nil": PLAIN.replace('a="3"/>', f'a="3"><b {XSI} xsi:nil="true"/></i>'),
    "a plain entity": '<!DOCTYPE r [<!ENTITY e "é">]>' + PLAIN.replace("é", "&e;"),
    "mark": "\ufeff\n" + declared("UTF-8"),
    "latin": declared("ISO-8859-1").encode("latin-1"),
    "utf-16": declared("UTF-16").encode("utf-16"),
    "utf-16 declared, utf-8 saved": declared("utf-16"),
    "multi-byte": declared("GB18030").encode("gb18030"),
}


@pytest.mark.parametrize("records", [None, "i"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_rows(load, shape, records):
    result = load(SHAPES[shape], records=records)
    assert (result.rows, result.warnings) == (ROWS, [])


def test_the_setting_gives_the_encoding_only_where_the_document_does_not(load):
    assert load(PLAIN.encode("cp1252"), encoding="cp1252").rows == ROWS
    assert load(declared("utf-8"), encoding="cp1252").rows == ROWS
    with pytest.raises(BadData, match="encoding in its XML declaration is unknown"):
        load(declared("base64"))


@pytest.mark.parametrize("columns", ["id i", {"n": at("@id"), "t": at("#text")}])
def test_both_the_attribute_and_the_text(load, columns):
    result = load('<r><i id="1">hi</i></r>', columns)
    assert (result.rows, result.warnings) == ([("1", "hi")], [])


def test_paths_and_what_is_left_undeclared(load):
    content = '<r><i id="1"><id>2</id><p unit="kg" n="3"> 4 </p><c><d><e>5</e><f/></d></c></i></r>'
    result = load(content, {"id": "text", "at": at("@id"), "p": "text", "u": at("p.unit"), "e": at("c.d.e")})
    assert result.rows == [("2", "1", " 4 ", "kg", "5")]
    assert result.new_columns == ["p.@n", "c.d.f"]


def test_the_first_of_repeated_children_never_wins(load):
    content = "<r><i><a>1</a><b>x</b><b>y</b></i><i><a>2</a><b>z</b></i><i><a>3</a></i></r>"
    result = load(content)
    assert result.rows == [("2", "z"), ("3", None)]
    assert "The field for b occurs more than once" in result.rejects[0].reason
    assert load(content, {"a": "int", "b": "json"}).rows == [(1, '["x","y"]'), (2, '"z"'), (3, None)]
    assert load(content, {"a": "int", "b1": at("b[1]")}).rows == [(1, "y"), (2, None), (3, None)]
    assert load(content, "a", new_columns="add").rows[:2] == [("1", '["x","y"]'), ("2", "z")]
    spaces = '<r xmlns:p="urn:p"><i a="1" p:a="2"/><i p:a="3"/></r>'
    assert load(spaces, "a").rows == [("3",)]


def test_an_element_with_elements_inside(load):
    content = '<r><i><a n="1">x<b>y</b>z<b/></a></i></r>'
    [(document,)] = load(content, {"a": "json"}, records="i").rows
    assert json.loads(document) == {"@n": "1", "#text": ["x", "z"], "b": ["y", ""]}
    assert "has elements inside" in load(content, "a", records="i").rejects[0].reason
    assert load(content, {"t": at("a.#text")}, records="i").rows == [("xz",)]


def test_finding_the_row_element(load):
    assert load("<r><a>1</a><a>2</a></r>", "a").rows == [("1",), ("2",)]
    assert load("<r><i><a>1</a></i><i/></r>", "a").rows == [("1",), (None,)]
    assert load("<i><a>1</a><b>2</b></i>").rows == [("1", "2")]
    assert load("<r>\n</r>").rows == load("<r/>", records="i").rows == []
    assert load('<r v="1"><rows/></r>').rows == []
    for unclear in ("<r><x><a/></x><y><a/></y></r>", "<r><x/><x/></r>"):
        with pytest.raises(BadData, match="Set `records`"):
            load(unclear, "a")
    two = '<r><new a="1" b="2"/><old a="3" b="4"/></r>'
    with pytest.raises(BadData, match=r"any of r/new, r/old. Set `records`"):
        load(two)
    result = load(two, records="r/old")
    assert (result.rows, result.warnings) == (
        [("3", "4")],
        ["f.xml: values outside the rows are not loaded: r/new."],
    )
    with pytest.raises(BadData, match="no element row"):
        load(two, records="row")
    with pytest.raises(BadData, match="Set `records`"):
        load(two, "x y")


@pytest.mark.parametrize(
    ("content", "outside"),
    [
        ('<r day="5"><i a="1"/></r>', "r/@day"),
        ('<r><g n="x"><i a="1"/></g></r>', "r/g/@n"),
        ('<r>before<i a="1"/></r>', "r/#text"),
        ('<r><g><i a="1"/>after</g></r>', "r/g/#text"),
    ],
)
def test_attributes_and_text_around_the_rows_are_reported(load, content, outside):
    result = load(content, "a", records="i")
    assert result.rows == [("1",)]
    assert result.warnings == [f"f.xml: values outside the rows are not loaded: {outside}."]


@pytest.mark.parametrize("content", ['<g n="0"/>', '<r v="1"><g/></r>', '<r><g n="0"/></r>'])
def test_an_empty_container_may_have_attributes(load, content):
    assert load(content, records="g/i").rows == []


@pytest.mark.parametrize(
    "doctype",
    [
        '[<!ENTITY e SYSTEM "{file}">]',
        '[<!ENTITY % p SYSTEM "{file}"> %p;]',
        'SYSTEM "{file}"',
        '[<!ENTITY d "xx"><!ENTITY e "&d;&d;">]',
        '[<!ENTITY d "xx"><!ENTITY e "&#38;d;">]',
        f'[<!ENTITY e "{"x" * 101}">]',
    ],
)
def test_external_and_nested_entities_are_refused(load, tmp_path, doctype):
    (secret := tmp_path / "secret").write_text("hidden")
    with pytest.raises(BadData, match="external, nested or long entity"):
        load(f'<!DOCTYPE r {doctype.format(file=secret.as_uri())}><r><i a="&e;"><b>&e;</b></i></r>')


def test_a_broken_document_is_refused(read):
    with pytest.raises(BadData, match="line 2 is not well-formed XML: mismatched tag"):
        read("<r>\n<i></r>", format="xml")
    for size in range(1, len(PLAIN)):
        with pytest.raises(BadData, match="not well-formed"):
            read(PLAIN[:size], format="xml", records="i")


@pytest.mark.parametrize(
    ("inside", "message"),
    [
        (lambda: "<a>" * 200 + "</a>" * 200, "nested more than 100 deep"),
        (lambda: "<a>" * 400_000, "nested more than 100 deep"),
        (lambda: "".join(f"<a{n}/>" for n in range(5001)), "more than 5,000 different fields"),
        (lambda: f"<a>{'x' * (19 << 20)}</a>", "longer than 16 MiB"),
    ],
)
def test_limits(read, inside, message):
    with pytest.raises(BadData, match=message):
        read(f"<r><i>{inside()}</i></r>", {"a": "json"}, format="xml", records="i")
