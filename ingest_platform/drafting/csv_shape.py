"""Where a CSV file's table starts and what splits it, when no declared columns tell.

This only proposes, from the top of the file. Every row must then fit what it proposes.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ingest_platform.drafting.header_row import Verdict, verdict_on
from ingest_platform.formats import Refusal
from ingest_platform.formats.csv.dialect import NO_DELIMITER
from ingest_platform.formats.csv.head import Head, Record
from ingest_platform.formats.csv.header import SEARCHED_LINES, SEP_LINE

# In the order that settles a tie: text holds a comma far more often than a tab.
_DELIMITERS = "\t;|,"
_LINES = 2 * SEARCHED_LINES
_MOST_DETAIL_LINES = 20
_SAY_WHICH = "Give --header-lines with the number of the header's line, or --no-header."


@dataclass(frozen=True)
class Shape:
    delimiter: str
    header: Record | None
    lines: int
    """How many stand before the data."""
    width: int
    """The number of columns, which the header may not all name."""
    has_title: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        fields = self.header.fields[: self.width] if self.header else []
        return (*fields, *[""] * (self.width - len(fields)))


def find_shapes(head: Head, delimiter: str | None, header_lines: int | None) -> list[Shape]:
    """The likeliest first. There are several when delimiters split the top of the file equally well."""
    if b"\0" in head.text[:100].lstrip().partition(b"\n")[0]:
        raise Refusal("it holds zero bytes, so it is not such text. Give --encoding, such as utf-16-le.")
    sep_line = SEP_LINE.match(head.text)
    top = sep_line.end() if sep_line else 0
    if header_lines:
        above = list(head.filled_lines(top, header_lines, head.after_lines(header_lines)))
        top = above[-1].start() if above else top
    given = delimiter or (sep_line[1].decode() if sep_line else None)
    marks = given or _DELIMITERS.replace(head.quote or "\0", "")
    tables = {mark: list(head.records(top, mark, _LINES)) for mark in marks}
    if not any(tables.values()):
        raise Refusal("no row can be read at its top. Check that it has a header, and --quote.")
    agreeing = {mark: _usual_count(records)[1] for mark, records in tables.items()}
    shapes = [
        shape
        for mark, records in tables.items()
        if agreeing[mark] == max(agreeing.values()) > 0
        and (shape := _table(head, records, header_lines, is_sure=bool(given)))
    ]
    shapes = shapes or [_one_column(head, top, given or NO_DELIMITER, header_lines)]
    # A line that cannot be split is no record, and so would be passed over without a word.
    start = next(head.filled_lines(top, 1)).start()
    return [
        replace(each, has_title=True) if each.header and each.header.start > start else each
        for each in shapes
    ]


def _usual_count(records: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of fields above one, and how many records have it."""
    counts = Counter(len(record.fields) for record in records if len(record.fields) > 1)
    return max(counts.items(), key=lambda item: item[::-1], default=(1, 0))


def _table(head: Head, records: list[Record], header_lines: int | None, is_sure: bool) -> Shape | None:
    """None if the delimiter is only part of some values."""
    count = _usual_count(records)[0]
    width = max(record.width for record in records if len(record.fields) == count)
    if header_lines is not None:
        if len(records[0].fields) == 1 and not is_sure:
            return None
        first, is_header = 0, header_lines > 0
    else:
        first = _first_row(records, count, width)
        verdict = _verdict(records, first)
        if first and not is_sure and _are_values_of_one_column(head, records, first, verdict):
            return None
        is_header = _is_header(head, records[first], verdict)
    record = records[first]
    if is_header and record.width != width:
        # A header gives the width, unless it leaves its last columns without a name.
        width = max(record.width, min(width, len(record.fields)))
    lines = header_lines or _lines_before(head, record.end if is_header else record.start)
    if not is_header and not first:
        lines = 0
    return Shape(record.delimiter, record if is_header else None, lines, width, first > 0)


def _first_row(records: list[Record], count: int, width: int) -> int:
    """The first record that is no title and no detail of the export."""
    full = [place for place, record in enumerate(records) if record.width >= width]
    first = full[0]
    for place in full[1:_MOST_DETAIL_LINES]:
        above = [records[each] for each in full if each < place]
        verdict = _verdict(records, place)
        is_set_off = _follows_gap(records, place) and verdict is Verdict.HEADER
        if is_set_off or (all(map(_is_remark, above)) and not _is_remark(records[place])):
            first = place
            break
    if first + 1 < len(records) and len(records[first].fields) != count:
        below = _verdict(records, first + 1)
        if below is Verdict.HEADER or (below is Verdict.SILENT and _follows_gap(records, first + 1)):
            first += 1
    # A header may be narrower than its rows, and a first row may end in empty fields.
    while first and (verdict := _verdict(records, first)) is not Verdict.HEADER:
        record, is_near = records[first - 1], not _follows_gap(records, first)
        if verdict is Verdict.DATA:
            belongs = len(record.fields) == count or (is_near and len(record.fields) > 1)
        else:
            belongs = is_near and sum(map(bool, record.fields)) > max(width / 2, 1) and not _is_remark(record)
        if not belongs:
            break
        first -= 1
    return first


def _are_values_of_one_column(head: Head, records: list[Record], first: int, verdict: Verdict) -> bool:
    """`price` above `1,5` and `2,5` is a column, and `Prices` above `item,price` a title."""
    if any(len(record.fields) > 1 for record in records[:first]):
        return False
    rest = records[first:]
    if sum(len(record.fields) == 1 for record in rest) * 2 >= len(rest):
        return True
    if verdict is Verdict.HEADER or _follows_gap(records, first):
        return False
    is_prose = f"{rest[0].delimiter} ".encode() in head.text[rest[0].start : rest[0].end]
    if verdict is Verdict.DATA or is_prose or len(rest) == 1 or len({len(each.fields) for each in rest}) > 1:
        return True
    if rest[0].width > 2:
        return False
    line = head.line_number(rest[0].start)
    raise Refusal(f"its header may be on line {line}, or be one name above that. {_SAY_WHICH}")


def _one_column(head: Head, top: int, delimiter: str, header_lines: int | None) -> Shape:
    records = list(head.records(top, delimiter, _LINES))
    if not records:
        raise Refusal("no row can be read at its top. Check --quote and --delimiter.")
    if header_lines is not None:
        return Shape(delimiter, records[0] if header_lines else None, header_lines, 1)
    titled = (
        place
        for place in range(1, min(len(records), _MOST_DETAIL_LINES))
        if _follows_gap(records, place) and _verdict(records, place) is Verdict.HEADER
    )
    first = next(titled, 0)
    if _is_header(head, records[first], _verdict(records, first)):
        return Shape(delimiter, records[first], _lines_before(head, records[first].end), 1, first > 0)
    return Shape(delimiter, None, 0, 1)


def _is_header(head: Head, record: Record, verdict: Verdict) -> bool:
    if verdict is Verdict.TORN:
        raise Refusal(f"line {head.line_number(record.start)} may be its header or a row. {_SAY_WHICH}")
    return verdict is not Verdict.DATA


def _verdict(records: list[Record], place: int) -> Verdict:
    return verdict_on(records[place].fields, [record.fields for record in records[place + 1 :]])


def _follows_gap(records: list[Record], place: int) -> bool:
    return records[place - 1].end < records[place].start


def _is_remark(record: Record) -> bool:
    return bool(re.match(r"# |.*:$", record.fields[0]))


def _lines_before(head: Head, position: int) -> int:
    return head.line_number(position) - 1
