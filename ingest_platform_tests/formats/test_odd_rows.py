import random

import pytest

from ingest_platform.formats.csv import rows

LINES = [
    *("1,2", "1,2", "é,", '"a\r\nb",""', '5" disk,x', "\ufeff1,2"),
    *("1", '""', '"a\n"', "1,2,3", "1,2,", '"a,b",2,"\r"', "\ufeff1", "x\0y", ""),
]


@pytest.mark.parametrize("seed", range(40))
def test_rows_set_aside_while_parsing_are_judged_like_any_others(read, monkeypatch, seed):
    chance = random.Random(seed)
    lines = chance.choices(LINES + [" ", ",,", "a,b,"] * (seed % 4 == 0), k=12)
    text = "a,b\n0,0\n" + "".join(line + chance.choice(["\n", "\r\n", "\r"]) for line in lines)
    monkeypatch.setattr(rows, "_BYTES_PER_ODD_RECORD", 1)
    at_once = read(text)
    monkeypatch.setattr(rows.RowReader, "_read_at_once", lambda *_: None)
    assert at_once == read(text)


def test_odd_rows_keep_their_numbers_in_a_block_of_many_rows(read):
    file = read("a,b\n" + ("1,2\n" * 59_999 + "\nodd\n") * 2)
    assert [fault.row for fault in file.rejects] == [60_000, 120_000]
