"""JSON with a record on each line, where a broken line costs no other."""

from collections.abc import Iterable, Iterator

import msgspec
import pyarrow as pa

from ingest_platform.formats.chunk import BrokenRows
from ingest_platform.formats.json import cursor
from ingest_platform.formats.json.ahead import split_ahead
from ingest_platform.formats.json.field import JsonRecords
from ingest_platform.formats.json.objects import JSON_RULES, RAW, Keys
from ingest_platform.formats.json.uniform import split_uniform
from ingest_platform.formats.limits import MAX_RECORD_BYTES, too_deep, too_long
from ingest_platform.formats.records import Records

_BROKEN = f"The line is not one whole JSON record. {JSON_RULES}"
_LINES_JUDGED = 100


def count_values(text: bytes) -> int | None:
    """None unless the text is whole JSON values."""
    try:
        return len(RAW.decode_lines(text))
    except msgspec.DecodeError:
        return None
    except RecursionError:
        raise too_deep() from None


def starts_with_record_line(head: bytes) -> bool:
    return head.startswith(b"{") and count_values(head.splitlines()[0]) is not None


def has_record_lines(head: bytes) -> bool:
    """Whether the first line is a whole object, or else half of the lines are."""
    lines = [line for line in head.lstrip().splitlines()[:_LINES_JUDGED] if line.strip()]
    whole = list(map(starts_with_record_line, lines))
    return bool(whole) and (
        whole[0] or (sum(whole) * 2 >= len(whole) and not lines[0].rstrip().endswith(b"["))
    )


def read_lines(pieces: Iterable[bytes]) -> Iterator[Records]:
    keys = Keys()
    for block, split in split_ahead(_blocks(pieces), is_valid=False):
        try:
            field = JsonRecords(block, keys, split)
        except msgspec.DecodeError:
            yield _sorted(block, keys)
        else:
            yield Records(field, field.count)


def _blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for piece in pieces:
        text = held + piece
        if len(text) < cursor.BLOCK_BYTES:
            held = text
            continue
        if len(text) > MAX_RECORD_BYTES and max(map(len, text.splitlines())) > MAX_RECORD_BYTES:
            raise too_long("a line", "Put each record on a line of its own, or name the rows in `records`.")
        # Before a brace at the margin if possible, which keeps a record of several lines in one piece.
        end = text.rfind(b"\n{") + 1 or max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if end:
            yield text[:end]
        held = text[end:]
    yield held


def _sorted(block: bytes, keys: Keys) -> Records:
    good, broken, row = [], {}, 0
    for line in block.splitlines():
        if (count := count_values(line)) is None:
            broken[row] = line
        else:
            good.append(line)
        row += 1 if count is None else count
    text = b"\n".join(good)
    field = JsonRecords(text, keys, split_uniform(text, is_valid=True))
    rows, texts = pa.array(list(broken), pa.int64()), pa.array(list(broken.values()), pa.string())
    return Records(field, field.count, BrokenRows(rows, texts, pa.repeat(_BROKEN, len(rows))))
