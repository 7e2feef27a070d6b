"""How many digits numbers have, and the narrowest type that keeps them all."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config.types import MAX_PRECISION
from ingest_platform.conform.parsed import or_else, parts_of
from ingest_platform.conform.rule import extremes

BIGINT_DIGITS = 18
# The largest int is over 200 times the largest such number.
_INT_DIGITS = 7
_SPARE_DIGITS = 3
_PRECISIONS = (12, 18, 28, MAX_PRECISION)
# A double keeps any number of so many digits. More decimals than anyone types come from one.
_DOUBLE_DIGITS = 15
_TYPED_SCALE = 10
# Python's 1 would widen every array to 64 bits.
_ONE = pa.scalar(1, pa.int32())


@dataclass(frozen=True)
class Digits:
    whole: int = 0
    scale: int = 0
    is_padded: bool = False
    """A number starts with a zero that means nothing."""
    is_floating: bool = False
    """A number has an exponent, or the long tail of a binary fraction."""
    fits_double: bool = True

    def __or__(self, other: "Digits") -> "Digits":
        return Digits(
            max(self.whole, other.whole),
            max(self.scale, other.scale),
            self.is_padded or other.is_padded,
            self.is_floating or other.is_floating,
            self.fits_double and other.fits_double,
        )

    @property
    def fits_decimal(self) -> bool:
        return self.whole + self.scale <= MAX_PRECISION

    @property
    def type(self) -> str | None:
        if self.fits_double and (self.is_floating or (self.scale and not self.fits_decimal)):
            return "double"
        if not self.scale and self.whole <= BIGINT_DIGITS:
            return "int" if self.whole <= _INT_DIGITS else "bigint"
        if not self.fits_decimal:
            return None
        needed = min(self.whole + _SPARE_DIGITS + self.scale, MAX_PRECISION)
        return f"decimal({next(size for size in _PRECISIONS if size >= needed)},{self.scale})"


def measure(text: pa.Array, mark: str, symbols: set[str]) -> Digits:
    """`symbols` are all that the text holds beside digits. It counts anything, number or not."""
    power = None
    if symbols & {"e", "E"}:
        parts = parts_of(text, r"(?s)(?P<number>.*?)(?:[eE]\+?(?P<power>-?\d{1,6}))?")
        text, power = parts["number"], or_else(parts["power"], "0").cast(pa.int32())
    if symbols - {mark, "-"}:
        text = pc.replace_substring_regex(text, rf"[^\d{mark}]+", "")
    elif "-" in symbols:
        text = pc.ascii_trim(text, "-")

    whole = length = pc.binary_length(text)
    scale = pc.subtract(length, length)
    if mark in symbols:
        place = pc.find_substring(text, mark)
        whole = pc.if_else(pc.less(place, 0), length, place)
        scale = pc.max_element_wise(pc.subtract(length, pc.add(whole, _ONE)), scale)
    is_padded = pc.and_(pc.starts_with(text, "0"), pc.greater(whole, _ONE)).true_count > 0
    if power is not None:
        whole, scale = pc.add(whole, power), pc.subtract(scale, power)

    is_floating, fits_double = power is not None, True
    if power is not None or extremes(length)[1] > _DOUBLE_DIGITS:
        significant = _significant(pc.replace_substring(text, mark, ""))
        is_long = pc.greater_equal(pc.binary_length(significant), _DOUBLE_DIGITS)
        is_floating = is_floating or pc.and_(is_long, pc.greater(scale, _TYPED_SCALE)).true_count > 0
        fits_double = _survives_double(text, mark, power, significant)
    return Digits(max(extremes(whole)[1], 0), max(extremes(scale)[1], 0), is_padded, is_floating, fits_double)


def _significant(digits: pa.Array) -> pa.Array:
    return pc.ascii_trim(digits, "0")


def _survives_double(text: pa.Array, mark: str, power: pa.Array | None, significant: pa.Array) -> bool:
    """Whether each number is printed with the same digits once it is a double."""
    plain = pc.replace_substring(text, mark, ".")
    if power is not None:
        plain = pc.binary_join_element_wise(plain, power.cast(pa.string()), "e")
    try:
        printed = plain.cast(pa.float64()).cast(pa.string())
    except pa.ArrowInvalid:
        return False
    kept = _significant(pc.replace_substring_regex(printed, r"\.|e.*", ""))
    return not pc.equal(kept, significant).false_count
