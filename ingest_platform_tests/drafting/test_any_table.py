"""Whatever a table holds, the entity drafted from it loads every row, as what was meant or as written."""

import csv
import io
import random
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

NAMES = [
    "id",
    "ID",
    "Id ",
    "a b",
    "a_b",
    "",
    "stg_x",
    "no",
    "null",
    "Sum (€)",
    'x: "y" #z',
    "名前",
    "a\nb",
    "%",
]
WORDS = ["x", " x ", "NA", "0x1F", "a,b", "a;b", 'say "hi"', "two\nlines", "1-2", "1 kg", "é", "-", "1e", "."]
EUROPEAN = str.maketrans(",.", ".,")


def digits(draw, most):
    return "".join(draw.choices("0123456789", k=draw.randint(1, most)))


def whole(draw):
    number = int(digits(draw, draw.choice([3, 9, 19, 40]))) * draw.choice([1, -1])
    return str(number), number


def fixed(draw):
    number = Decimal(f"{draw.choice('+-')}{digits(draw, 12)}.{digits(draw, draw.choice([2, 30]))}")
    return f"{number:f}", number


def floating(draw):
    text = repr(draw.uniform(-1, 1) * 10.0 ** draw.choice([0, 0, 5, -9, 20, -300, 300]))
    return text, Decimal(text)


def grouped(draw):
    number = Decimal(digits(draw, 8)).scaleb(-draw.choice([0, 2]))
    return f"{number:,f}", number


def european(draw):
    number = Decimal(digits(draw, 8)).scaleb(-2)
    return f"{number:,f}".translate(EUROPEAN), number


def code(draw):
    text = draw.choice(["0", "00"]) + digits(draw, 8)
    return text, text


def word(draw):
    return (text := draw.choice(WORDS)), text


def flag(draw):
    value = draw.random() < 0.5
    return draw.choice([str, lambda each: str(each).lower()])(value), value


def moment(format, meant):
    def written(draw):
        at = datetime(1950, 1, 1) + timedelta(days=draw.randrange(40_000), minutes=draw.randrange(1440))
        at = at.replace(tzinfo=timezone(timedelta(hours=draw.randint(-11, 12))))
        return at.strftime(format), meant(at)

    return written


NUMBERS = [whole, fixed, floating]
KINDS = [
    *(*NUMBERS, grouped, european, code, word, flag),
    *(
        moment(format, datetime.date)
        for format in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %y")
    ),
    *(moment(format, lambda at: at.replace(tzinfo=None)) for format in ("%FT%T", "%m/%d/%Y %I:%M %p")),
    *(moment(format, lambda at: at.astimezone(UTC)) for format in ("%F %T%z", "%d-%m-%Y %H:%M %z")),
    moment("%H:%M", datetime.time),
]


def column(draw, length):
    kinds = draw.choice([[draw.choice(KINDS)]] * 3 + [draw.sample(NUMBERS, 2), [draw.choice(KINDS), word]])
    gaps = draw.choice([[], [""], ["", "NA", "null"]])
    return [
        (draw.choice(gaps), None) if gaps and draw.random() < 0.2 else draw.choice(kinds)(draw)
        for _ in range(length)
    ]


@pytest.mark.parametrize("seed", range(40))
def test_no_row_is_rejected_and_no_value_changed(adder, seed):
    draw = random.Random(seed)
    length = draw.choice([1, 2, 5, 40])
    names = ["row", *draw.sample(NAMES, draw.randint(1, 12))]
    columns = [[(str(n), n) for n in range(length)], *(column(draw, length) for _ in names[1:])]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=draw.choice(",;\t|"), lineterminator=draw.choice(["\n", "\r\n"]))
    writer.writerows(
        [[*names, "end"], *([*(cell for cell, _ in row), "."] for row in zip(*columns, strict=True))]
    )

    draft = adder.add(text.getvalue())

    loaded = adder.table().to_pydict()
    if "" in names and len(loaded) == len(names):
        assert {cell for cell, _ in columns.pop(names.index(""))} == {""}
    for (name, values), cells in zip(list(loaded.items())[:-1], columns, strict=True):
        if draft.columns[name].type == "text":
            assert values == [cell or None for cell, _ in cells], name
        else:
            exact = [Decimal(repr(value)) if isinstance(value, float) else value for value in values]
            assert exact == [None if cell == "NA" else meant for cell, meant in cells], name
