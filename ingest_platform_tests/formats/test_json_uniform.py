"""Uniform lines are split in a quicker way, which must never show in the result."""

import random
import threading

import pytest

from ingest_platform.errors import BadData
from ingest_platform.formats import compression
from ingest_platform.formats import json as json_format
from ingest_platform.formats.json import ahead, cursor, lines
from ingest_platform.formats.json.objects import Keys, Objects
from ingest_platform.formats.json.uniform import split_uniform

KEYS = ["a", "b", "c", "A", "é", "a.x", "b:c", ":", "1", "c d"]
ODD_KEYS = ["", ",", "}", " a", "\\u0061", 'b\\"', "a,b"]
NUMBERS = ["0", "-0", "7", "1.50", "1.000", "1e400", "-2E-3", "9007199254740993", "0." + "123456789" * 5]
STRINGS = ["", "x", "null", "1,5", " é ", "a, b", "{[", "}", "\\\\", '\\"', "\\n\\u0000", '\\",\\"b\\":1']
SCALARS = [*NUMBERS, "null", "true", "false", *(f'"{each}"' for each in STRINGS)]
ODD_VALUES = [
    *('"x,"', '", "', " 1", "null ", '\t"x"\t', "[]", "[1,2]", '{"x":1}', '{"x":1,"b":2}', '1,"a":2'),
    *('1, "a":2', '1 ,"b":2', '1}{"a":2', '1}\n{"a":2', "\n1", '{"a":1', "1}", "01", "1.", "NaN", "", '"'),
    *('"x', '"\\"', '"\\x"', '"\\ud800"', '"\t"', '1\x1f"b":2', "1 2", "nul", "[" * 101 + "]" * 101),
]
TYPES = ["text", "text", "json", "double", "bigint", "decimal(38,18)", "boolean"]


def random_records(chance):
    """Objects of one shape, of which a few may have a flaw."""
    keys = chance.sample(KEYS + ODD_KEYS * (chance.random() < 0.1), chance.randint(1, 4))
    comma, colon = chance.choice([(",", ":"), (", ", ": "), (",", ": ")])
    choices = {key: chance.sample(SCALARS, 3) for key in keys}
    flaws = chance.choice([0, 0.05, 0.3])
    records = []
    for _ in range(chance.randint(1, 12)):
        members = [[key, chance.choice(choices[key])] for key in keys]
        flaw = chance.randrange(7) if chance.random() < flaws else None
        if flaw in (0, 1, 2):
            chance.choice(members)[1] = chance.choice(ODD_VALUES)
        elif flaw == 3:
            chance.choice(members)[0] = chance.choice(KEYS + ODD_KEYS)
        elif flaw == 4:
            members = chance.choices(members, k=chance.randint(0, len(keys) + 1))
        text = "{" + comma.join(f'"{key}"{colon}{value}' for key, value in members) + "}"
        if flaw in (5, 6):
            at = chance.randint(0, len(text))
            text = text[:at] + chance.choice(["", *',:"\\{}[] \r']) + text[at + flaw - 5 :]
        records.append(text)
    return keys, records


def test_whatever_is_split_has_the_columns_that_decoding_gives():
    chance, taken = random.Random(1), 0
    for _ in range(5000):
        text = "\n".join(random_records(chance)[1]).encode()
        if (split := split_uniform(text)) is not None:
            taken += 1
            objects = Objects(text, Keys())
            decoded = [(key, objects.column(key).to_pylist()) for key in objects.slots]
            assert list(split.to_pydict().items()) == decoded, text
            assert not objects.conflicts, text
            assert not any(objects.has(key).false_count for key in objects.slots), text
    assert 1000 < taken < 4000


@pytest.mark.parametrize("seed", range(100))
def test_a_file_loads_alike_with_and_without_the_splitting(read, monkeypatch, seed):
    chance = random.Random(seed)
    keys, records = random_records(chance)
    records += random_records(chance)[1] * (chance.random() < 0.3)
    around, between = chance.choice(
        [("%s", "\n"), ("%s\n", "\n\n"), ("%s\r\n", "\r\n"), ("[%s]", ",\n"), ('{"data": [%s]}', ",")]
    )
    sources = [key for key in keys if key in KEYS] or ["a"]
    columns = {f"c{n}": {"type": chance.choice(TYPES), "source": key} for n, key in enumerate(sources[:3])}
    if chance.random() < 0.2:
        columns["whole"] = {"type": "json", "source": "$"}
    new_columns = chance.choice([{}, {"new_columns": "add"}])
    size = chance.choice([20, 150, 10_000])
    monkeypatch.setattr(compression, "PIECE_BYTES", size)
    monkeypatch.setattr(json_format, "_HEAD_BYTES", size)
    for module in (cursor, json_format):
        monkeypatch.setattr(module, "BLOCK_BYTES", size)

    def outcome():
        try:
            return read(around % between.join(records), columns, "f.json", format="json", **new_columns)
        except BadData as error:
            return str(error)

    quick = outcome()
    for module in (ahead, lines):
        monkeypatch.setattr(module, "split_uniform", lambda text, is_valid: None)
    assert quick == outcome()


@pytest.mark.parametrize(
    "line", ['{"a":1.50,"b":"x"}', '{"a": 1.50, "b": "x: [y]"}', '{"a":1.50,"b":"\\"x\\" y"}']
)
def test_common_ways_of_writing_are_split(line):
    assert split_uniform(f"{line}\r\n{line}".encode())["a"].to_pylist() == ["1.50", "1.50"]


def test_reading_ahead_is_bounded_and_ends_with_the_reader():
    blocks = iter([b'{"a":1}'] * 100)
    splits = ahead.split_ahead(blocks, is_valid=False)
    next(splits)
    splits.close()
    assert len(list(blocks)) > 90
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("json")]


def test_splitting_pauses_after_misses_and_then_resumes():
    blocks = [b'{"a":[1]}'] * 3 + [b'{"a":1}'] * 40
    is_split = [split is not None for _, split in ahead.split_ahead(blocks, is_valid=True)]
    assert is_split == [False] * 32 + [True] * 11
