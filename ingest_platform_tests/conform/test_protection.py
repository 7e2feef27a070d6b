import hmac
import traceback

import pyarrow as pa
import pytest

from ingest_platform.config.protection_key import ProtectionKey
from ingest_platform.conform.field import Field
from ingest_platform.conform.protection import decrypt_table
from ingest_platform.errors import BadData, UsageError

KEY = ProtectionKey("k" * 32)
SECRET = "7351902846"
COLUMNS = {"id": "int", "card": {"type": "bigint", "protect": "hash"}, "n": "int"}


@pytest.mark.parametrize(
    ("keep_last", "text", "stored"),
    [(None, "a", "********"), (4, "12345678", "********5678"), (4, "1234567", "********"), (4, None, None)],
)
def test_a_mask_hides_length_and_short_values(convert, keep_last, text, stored):
    assert convert({"type": "text", "protect": "mask", "keep_last": keep_last}, text) == [stored]


def test_equal_values_hash_alike_in_any_column_and_spelling(conform):
    types = {"a": "text", "b": "int", "c": "decimal(9,2)"}
    columns = {name: {"type": type, "protect": "hash"} for name, type in types.items()} | {"n": "int"}
    digest = hmac.digest(KEY.derive("column hash 1"), b"50", "sha256").hex()
    text = "a,b,c,n\n50, 050,5e1,1\n,,,2\n"
    assert conform(text, columns).rows == [(digest, digest, digest, 1), (None, None, None, 2)]
    assert digest not in conform(text, columns, secret="x" * 32).rows[0]


def test_encrypted_values_are_stable_and_open_only_with_their_key(conform):
    columns = {"a": {"type": "text", "protect": "encrypt"}, "b": {"type": "date", "protect": "encrypt"}}
    read = conform('a,b,c\né,31.1.2024,enc1:x\n"",,\né,2024-01-31,\n', columns | {"c": "text"})
    assert read.rows[0][:2] == read.rows[2][:2] and read.rows[0][0] == "enc1:UiqdBvU5+gmzpEaidVaQk+9C3A=="
    table = pa.Table.from_batches(read.batches).drop_columns("stg_row_number")
    assert decrypt_table(table, KEY).to_pydict() == {
        "a": ["é", "", "é"],
        "b": ["2024-01-31", None, "2024-01-31"],
        "c": ["enc1:x", None, None],
    }
    with pytest.raises(UsageError, match=r"Column a .* does not open"):
        decrypt_table(table, ProtectionKey("x" * 32))


def test_rules_see_the_clear_value(conform):
    card = {"type": "text", "protect": "mask", "validate": "length(card) = 3"}
    read = conform("card\n123\n12\n", {"card": card, "first": {"type": "int", "calculated": "card[1]"}})
    assert (read.rows, read.rejects) == ([("********", 1)], [(2, "card", "(protected)")])


def test_no_reject_shows_a_value(conform):
    columns = COLUMNS | {
        "copy": {"type": "int", "calculated": "card"},
        "cast": {"type": "int", "calculated": "card::int"},
    }
    rows = [f"1,{SECRET}x,1", f"{SECRET},1,1", f"1,{SECRET}", f'1,"{SECRET}"x,1', f"1,{SECRET},1"]
    read = conform("id,card,n\n" + "\n".join(rows), columns)
    assert {row for row, *_ in read.rejects} == {1, 2, 3, 4, 5}
    assert SECRET not in repr(vars(read))


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (f"id,{SECRET},5\n1,2,3\n", {}),
        (f"id,{SECRET},5\n1,2,3\n", {"new_columns": "add"}),
        (f"id,card,n,CARD\n1,2,3,{SECRET}\n", {"new_columns": "add"}),
        (f"id,card,n\n1,{SECRET},3\n", {"trailer": {"count_field": 2}}),
        (f"id,card,n\n1,{SECRET},3\n", {"trailer": {"marker": "1", "total_field": 2, "total_of": "card"}}),
        (
            f"id,card,n\n1,{SECRET},3\nT,5\n",
            {"trailer": {"marker": "T", "total_field": 2, "total_of": "card"}},
        ),
        (f"id,card,n\n1,{SECRET},3\n", {"trailer": {"total_field": 2, "total_of": "n"}}),
    ],
)
def test_no_refusal_shows_a_value(conform, text, settings):
    with pytest.raises(BadData) as refusal:
        conform(text, COLUMNS, **settings)
    assert SECRET not in str(refusal.value).replace(",", "")


def test_a_librarys_error_is_passed_on_without_its_text(conform, monkeypatch):
    monkeypatch.setattr(Field, "clean", lambda _, sent: pa.array([f"{SECRET}x"]).cast(pa.int8()))
    with pytest.raises(BadData, match="ArrowInvalid") as refusal:
        conform(f"id,card,n\n1,{SECRET},3\n", COLUMNS)
    assert refusal.value.__context__ is None
    assert SECRET not in "".join(traceback.format_exception(refusal.value))
