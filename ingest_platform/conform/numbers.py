"""How numbers are written: signs, decimal marks and groups of thousands."""

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.conform.parsed import Parsed, Parser, by_spelling, matches, refuse
from ingest_platform.conform.rule import Rule, characters, has_letters
from ingest_platform.formats.strings import joined

_SIGN = "[-+−]?"
_SPACERS = r" '’\x{a0}\x{2009}\x{202f}"
_LEDGER_NEGATIVE = r"\([^-+()]+\)|[^-+()]+-"
OTHER_MARK = {".": ",", ",": "."}
SET_THE_MARK = 'Set the column\'s `decimal_mark` to "." or ",".'


def _written_with(mark: str) -> str:
    other = f"[{OTHER_MARK[mark]}]"
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{other}\d{{3}})+|(?:[{_SPACERS}]\d{{3}})+)"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d{{1,6}})?"
    return rf"{_SIGN}(?:{plain}|(?:{grouped}{lakhs})(?:[{mark}]\d*)?)"


def _two_readings(marks: str) -> str:
    return rf"{_SIGN}[1-9]\d{{0,2}}[{marks}]\d{{3}}"


class Number(Rule):
    """Rewrites every spelling as digits, a point and an exponent, and leaves the rest to the type."""

    doubtful_marks = ","
    """Before exactly three digits, these marks may as well group thousands."""

    def __init__(self, type: pa.DataType, mark: str | None) -> None:
        super().__init__(type)
        self._mark = mark
        self._no_number = refuse(
            type, "Not a number. Send digits with no unit or currency, or an empty field for no value."
        )
        self._spellings: dict[str, Parser] = {}
        if mark is None:
            reason = (
                f"The number has two readings: its mark may group thousands or start decimals. {SET_THE_MARK}"
            )
            self._spellings[_two_readings(self.doubtful_marks)] = refuse(type, reason)
        if mark != ",":
            self._spellings[_written_with(".")] = lambda text: self.parse_plain(_plain(text, "."))
        if mark != ".":
            self._spellings[_written_with(",")] = lambda text: self.parse_plain(_plain(text, ","))
        if mark:
            reason = f'The number is not written with the column\'s `decimal_mark`, "{mark}". Correct either.'
            self._spellings[_written_with(OTHER_MARK[mark])] = refuse(type, reason)
        self._spellings[_LEDGER_NEGATIVE] = lambda text: self._parse_digits(
            joined("-", pc.ascii_trim(text, "()-"))
        )

    def parse_plain(self, text: pa.Array) -> Parsed:
        raise NotImplementedError

    def cast_plain(self, text: pa.Array) -> pa.Array | None:
        """`cast_all` for values without letters or decimal commas."""
        raise NotImplementedError

    def parse(self, text: pa.Array) -> Parsed:
        # One short pattern first spares plain text the long ones.
        return by_spelling(text, {rf"[-+−(.,\d][-+).,\deE{_SPACERS}]*": self._parse_digits}, self._no_number)

    def _parse_digits(self, text: pa.Array) -> Parsed:
        return by_spelling(text, self._spellings, self._no_number)

    def cast_all(self, text: pa.Array) -> pa.Array | None:
        if has_letters(text):
            return None
        data = characters(text).to_pybytes()
        if b"," not in data:
            return None if self._mark == "," and b"." in data else self.cast_plain(text)
        if b"." in data or self._mark == ".":
            return None
        if self._mark is None and matches(text, _two_readings(",")).true_count:
            return None
        validity, offsets, whole = text.buffers()
        swapped = pa.py_buffer(whole.to_pybytes().replace(b",", b"."))
        return self.cast_plain(
            pa.Array.from_buffers(text.type, len(text), [validity, offsets, swapped], offset=text.offset)
        )


def _plain(text: pa.Array, mark: str) -> pa.Array:
    data = characters(text).to_pybytes()
    rewrites = {**dict.fromkeys(f"{OTHER_MARK[mark]} '’\xa0\u2009\u202f", ""), "−": "-"}
    for old, new in (rewrites | {",": "."} if mark == "," else rewrites).items():
        if old.encode() in data:
            text = pc.replace_substring(text, old, new)
    return text
