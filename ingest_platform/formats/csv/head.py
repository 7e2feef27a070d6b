"""The start of a file, read a line at a time to learn how the rest is written."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from ingest_platform.config.layout import NO_QUOTE
from ingest_platform.formats.chunk import Refusal

HEAD_BYTES = 1 << 20
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_FILLED = re.compile(rb"[^\s,;|]")


@dataclass(frozen=True)
class Record:
    fields: list[str]
    """Without the spaces around them. There are none if the record is malformed."""
    delimiter: str
    start: int
    end: int

    @property
    def width(self) -> int:
        """The number of fields up to the last that holds something."""
        return next((count for count in range(len(self.fields), 0, -1) if self.fields[count - 1]), 0)


class Head:
    def __init__(self, pieces: Iterator[bytes], quote: str, has_trailer: bool = False) -> None:
        self.quote = "" if quote == NO_QUOTE else quote
        text, self._is_whole = b"", True
        for piece in pieces:
            text += piece
            if len(text) >= HEAD_BYTES:
                self._is_whole = False
                break
        self.text = text.removeprefix(codecs.BOM_UTF8)
        self.rows_end = len(self.text)
        """Where the trailer starts, if it is in sight. Its width says nothing about the rows."""
        if has_trailer and self._is_whole:
            filled = self.text.rstrip(b" \t\r\n\x1a,;|")
            self.rows_end = max(filled.rfind(b"\n"), filled.rfind(b"\r")) + 1

    def lines(self, start: int) -> Iterator[re.Match[bytes]]:
        for line in _LINE.finditer(self.text, start):
            if self._is_whole or line.end() < len(self.text):
                yield line

    def filled_lines(self, start: int, most: int, end: int | None = None) -> Iterator[re.Match[bytes]]:
        """The lines that hold more than spaces and separators."""
        lines = takewhile(lambda line: end is None or line.start() < end, self.lines(start))
        return islice((line for line in lines if _FILLED.search(line[0])), most)

    def after_lines(self, count: int) -> int:
        ends = [0, *(line.end() for line in islice(self.lines(0), min(count, HEAD_BYTES)))]
        if len(ends) <= count and not self._is_whole:
            raise Refusal(
                f"the {count:,} lines to skip are longer than {HEAD_BYTES >> 20} MiB, which is the limit. "
                "Check `header_lines`, or the manifest's `skiph`."
            )
        return ends[-1]

    def line_number(self, start: int) -> int:
        return len(self.text[:start].splitlines()) + 1

    def record(self, start: int, delimiter: str) -> Record:
        end = start

        def texts() -> Iterator[str]:
            nonlocal end
            for line in self.lines(start):
                end = line.end()
                yield line[0].decode()

        try:
            fields = split_record(texts(), delimiter, self.quote)
        except csv.Error:
            fields = []
        return Record(fields, delimiter, start, end)

    def records(self, start: int, delimiter: str, most: int) -> Iterator[Record]:
        """The first well-formed records that hold something."""
        for line in self.filled_lines(start, most, self.rows_end):
            if line.start() >= start and (record := self.record(line.start(), delimiter)).width:
                start = record.end
                yield record


def split_record(lines: Iterable[str], delimiter: str, quote: str) -> list[str]:
    """The fields of the first record, without the spaces around them. Raises `csv.Error`."""
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    return [field.strip() for field in next(reader, [])]
