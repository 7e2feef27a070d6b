"""Whether a column holds numbers, and not codes that only look like them."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config.types import MAX_PRECISION
from ingest_platform.conform.parsed import matches
from ingest_platform.conform.rule import characters
from ingest_platform.drafting.candidate import Candidate, Trial
from ingest_platform.drafting.digits import BIGINT_DIGITS, Digits, measure
from ingest_platform.drafting.draft import DraftedColumn

# From so many digits on, a double lacks some whole numbers.
_INEXACT_DIGITS = 16
_TOO_LONG = DraftedColumn("text", comment="Numbers with more digits than any number type keeps.")
_NOT_FINITE = "(?i)[-+]?(?:nan|inf|infinity)"
# Phone numbers and network addresses are grouped like this, but their columns hold nothing shorter.
_GROUPED_CODE = r"\d{1,3}(?:[. ]\d{3}){2,}"


class Numbers(Candidate):
    noun = "Numbers"

    def __init__(self) -> None:
        self._readings = {".": Digits(), ",": Digits()}
        """By decimal mark, for as long as every value can be read with it."""
        self._symbols: set[str] = set()
        self._signs: set[str] = set()
        """A bracket stands for both ways in which ledgers write a negative number."""
        self._has_finite = self._has_not_finite = False
        self._all_grouped = self._fits_bigint = True

    @property
    def has_decimal_commas(self) -> bool:
        return "." not in self._readings and "," in self._symbols

    def misfits(self, text: pa.Array, rows: pa.Array) -> pa.Array | None:
        symbols = _symbols(text)
        if symbols & {"n", "N"} and (is_finite := pc.invert(matches(text, _NOT_FINITE))).false_count:
            self._has_not_finite = True
            if not is_finite.true_count:
                return None
            misfits = self.misfits(text.filter(is_finite), rows.filter(is_finite))
            return None if misfits is None else pc.replace_with_mask(is_finite, is_finite, misfits)

        faults = []
        # Without a mark in sight, the two readings are one.
        has_marks = bool(symbols & {".", ","})
        for marks in [[mark] for mark in self._readings] if has_marks else [list(self._readings)]:
            digits, misfits = _read(text, rows, marks[0], symbols)
            for mark in marks:
                if misfits is None:
                    self._readings[mark] |= digits
                else:
                    del self._readings[mark]
                    faults.append(misfits)
        if not self._readings:
            return min(faults, key=lambda misfits: misfits.true_count)
        self._see_signs(text, symbols)
        self._all_grouped = self._all_grouped and not matches(text, _GROUPED_CODE).false_count
        if self._fits_bigint and any(digits.whole > BIGINT_DIGITS for digits in self._readings.values()):
            self._fits_bigint = Trial("bigint", decimal_mark=".").misfits(text, rows) is None
        self._symbols |= symbols
        self._has_finite = True
        return None

    def column(self, among_decimal_commas: bool = False) -> DraftedColumn | None:
        if not self._has_finite:
            return None
        mark, digits = next(iter(self._readings.items()))
        if reason := self._sign_of_a_code(digits):
            return DraftedColumn("text", comment=reason)
        type, marks = self._type(digits), self._symbols & {".", ","}
        if type is None:
            return _TOO_LONG
        if len(self._readings) == 1 or not marks:
            return DraftedColumn(type, {"decimal_mark": mark} if marks and "," in {mark, *marks} else {})
        grouped = self._type(self._readings[","])
        if marks == {"."} and not among_decimal_commas:
            comment = f'If the points group thousands, declare {grouped} with decimal_mark: ",".'
            return DraftedColumn(type, comment=comment)
        choices = f'{type} with decimal_mark: ".", or {grouped} with decimal_mark: ","'
        return DraftedColumn("text", comment=f"Numbers with two readings. Declare {choices}.")

    def declared_column(self) -> DraftedColumn:
        """For a format that says which values are numbers, and writes them with points."""
        digits = self._readings["."]
        type = self._type(digits)
        if type is None:
            return _TOO_LONG
        is_bigint = type.startswith("decimal") and not digits.scale and self._fits_bigint
        return DraftedColumn("bigint" if is_bigint else type)

    def _type(self, digits: Digits) -> str | None:
        if self._has_not_finite:
            return "double" if digits.fits_double else None
        return digits.type

    def _see_signs(self, text: pa.Array, symbols: set[str]) -> None:
        self._signs |= {sign for sign in symbols & set("+-−(") if pc.starts_with(text, sign).true_count}
        if "-" in symbols and pc.ends_with(text, "-").true_count:
            self._signs.add("(")

    def _sign_of_a_code(self, digits: Digits) -> str | None:
        has_marks = bool(self._symbols & {".", ","})
        if digits.is_padded:
            return "A number type would drop the leading zeros."
        if self._signs == {"+"}:
            return "A number type would drop the plus sign, as of a phone number."
        if digits.whole > BIGINT_DIGITS and not digits.scale and not digits.is_floating:
            return f"More than {BIGINT_DIGITS} digits, as in an identifier."
        if self._all_grouped:
            return "Groups of digits, as in a phone number or an address."
        if self._symbols & {"e", "E"} and not self._symbols & {".", ",", "+", "-"}:
            return "Codes such as 12E3. If the E starts an exponent, declare double."
        if "(" in self._signs and not has_marks:
            return f"If (5) and 5- are negative numbers, declare {digits.type}."
        return None


def _symbols(text: pa.Array) -> set[str]:
    rest = characters(text).to_pybytes().translate(None, b"0123456789")
    # Most columns hold only these, and searching for them is far quicker than making a set of every byte.
    usual = {symbol for symbol in ".,-" if symbol.encode() in rest}
    return usual | set(rest.translate(None, b".,-").decode())


def _read(text: pa.Array, rows: pa.Array, mark: str, symbols: set[str]) -> tuple[Digits, pa.Array | None]:
    digits = measure(text, mark, symbols)
    as_double = None
    if digits.whole >= _INEXACT_DIGITS or digits.is_floating or not digits.fits_decimal:
        as_double = Trial("double", decimal_mark=mark).misfits(text, rows)
        if as_double is None:
            return digits, None
        digits = replace(digits, fits_double=False)
    if not digits.fits_decimal:
        return digits, as_double if symbols else None
    precision = BIGINT_DIGITS if digits.whole + digits.scale <= BIGINT_DIGITS else MAX_PRECISION
    return digits, Trial(f"decimal({precision},{digits.scale})", decimal_mark=mark).misfits(text, rows)
