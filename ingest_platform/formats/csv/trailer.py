"""Takes the trailer off a file's rows, and checks its row count."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow.compute as pc

from ingest_platform.config.trailer import Trailer
from ingest_platform.formats.chunk import RawChunk, Refusal
from ingest_platform.formats.csv.blocks import Block, EndlessRecord
from ingest_platform.formats.csv.dialect import NO_DELIMITER, USUAL_DELIMITERS, Table
from ingest_platform.formats.csv.head import split_record
from ingest_platform.formats.csv.records import split_records

MAY_BE_CUT = "The file may be cut off or changed. Send it again whole, or correct `trailer`."
_COUNT = re.compile(r"\d{1,30}|\d{1,3}(?:[,.' \xa0]\d{3}){1,9}")


@dataclass(frozen=True)
class LastChunk(RawChunk):
    """It has no rows. `conform` checks the total, since it knows the values."""

    total: str = ""
    may_be_quoted: bool = True


class TrailerReader:
    def __init__(self, trailer: Trailer, table: Table, is_protected: bool) -> None:
        self._trailer, self._table, self._is_protected = trailer, table, is_protected
        self._record = b""

    def rows_before(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """The blocks without the last record that holds something."""
        # Old programs end a file with Ctrl-Z.
        filled, held = rf"[^ \t\r\n\x1a{self._table.dialect.separator}]", None
        try:
            for block in blocks:
                if re.search(filled.encode(), block.data):
                    if held:
                        yield held
                    held = block
        except EndlessRecord:
            # Its message names the row after those that were read.
            if held:
                yield held
            raise
        if held:
            records = split_records(held, self._table.dialect)
            last = pc.indices_nonzero(pc.match_substring_regex(records, filled))[-1].as_py()
            self._record = records[last].as_py()
            # Each record before it is followed by one byte of line end.
            if end := pc.sum(pc.binary_length(records[:last]), min_count=0).as_py() + last:
                yield held._replace(data=held.data[:end])

    def check(self, rows: int, empty: RawChunk) -> LastChunk:
        trailer, fields = self._trailer, self._fields(rows)
        marker = (trailer.marker or "").strip()
        if not fields:
            raise Refusal(f"it has no trailer. {MAY_BE_CUT}")
        if fields[0][: len(marker)].lower() != marker.lower():
            raise Refusal(f"it has no trailer: its last row does not start with {marker!r}. {MAY_BE_CUT}")
        fields[0] = fields[0][len(marker) :].strip()
        # What is taken for the trailer of a cut-off file is a row of data, unless a marker rules that out.
        may_be_quoted = not self._is_protected or (bool(marker) and not fields[0])
        if trailer.count_field:
            self._check_count(_field(fields, trailer.count_field), rows, may_be_quoted)
        total = _field(fields, trailer.total_field) if trailer.total_field else ""
        return LastChunk(empty.names, empty.columns, empty.rows, total=total, may_be_quoted=may_be_quoted)

    def _fields(self, rows: int) -> list[str]:
        dialect, text = self._table.dialect, self._record.decode().rstrip("\x1a")
        needed = max(self._trailer.count_field or 1, self._trailer.total_field or 1)
        # A file of one column, or without rows, has not shown its delimiter.
        is_open = dialect.delimiter == NO_DELIMITER or not (rows or self._table.header)
        fields: list[str] = []
        for delimiter in dialect.delimiter + USUAL_DELIMITERS * is_open:
            try:
                fields = split_record([text], delimiter, dialect.quote)
            except (csv.Error, ValueError):
                continue
            if len(fields) >= needed:
                break
        return fields

    def _check_count(self, text: str, rows: int, may_be_quoted: bool) -> None:
        trailer = self._trailer
        if not _COUNT.fullmatch(text):
            place = f"field {trailer.count_field} of its last row"
            raise Refusal(f"it has no trailer: {place} is no row count. {MAY_BE_CUT}")
        others = {"header": self._table.lines_above, "trailer": 1}
        included = [name for name in others if name in trailer.count_includes]
        stated, found = int(re.sub(r"\D", "", text)), rows + sum(others[name] for name in included)
        if stated != found:
            figure = f"a row count of {stated:,}" if may_be_quoted else "another row count"
            counting = f" with the {' and the '.join(included)}" if included else ""
            raise Refusal(f"its trailer gives {figure}, but the file has {found:,}{counting}. {MAY_BE_CUT}")


def _field(fields: list[str], number: int) -> str:
    return fields[number - 1] if number <= len(fields) else ""
