"""Which numbers int, bigint, decimal and double can hold."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.config.types import MAX_PRECISION
from ingest_platform.conform.numbers import Number
from ingest_platform.conform.parsed import Parsed, either, matches, or_else, parts_of
from ingest_platform.conform.rule import extremes, lengths
from ingest_platform.formats.strings import joined

_WHOLE = pa.decimal128(MAX_PRECISION, 0)
_NARROW_PRECISION = 18


def scaled(text: pa.Array, precision: int, scale: int, too_fine: str, too_large: str) -> Parsed:
    """Plain numbers times 10^scale, as whole decimals. Works on the digits, so nothing rounds or wraps."""
    parts = parts_of(text, r"\+?(?P<sign>-?)(?P<whole>\d*)\.?(?P<fraction>\d*)(?:[eE]\+?(?P<power>-?\d+))?")
    digits = pc.ascii_ltrim(joined(parts["whole"], parts["fraction"]), "0")
    significant = pc.ascii_rtrim(digits, "0")
    count = pc.binary_length(significant)
    power = pc.subtract(or_else(parts["power"], "0").cast(pa.int64()), pc.binary_length(parts["fraction"]))
    zeros = pc.add(pc.add(power, scale), pc.subtract(pc.binary_length(digits), count))
    zeros = pc.if_else(pc.equal(count, 0), 0, zeros)
    checked = Parsed(zeros).rejecting(pc.less(zeros, 0), too_fine)
    checked = checked.rejecting(pc.greater(pc.add(count, zeros), precision), too_large)
    whole = joined(
        parts["sign"], or_else(significant, "0"), pc.binary_repeat("0", checked.values.fill_null(0))
    )
    return Parsed(pc.if_else(checked.values.is_valid(), whole, None).cast(_WHOLE), checked.reasons)


class Integer(Number):
    doubtful_marks = ".,"

    def __init__(self, type: pa.DataType, mark: str | None) -> None:
        super().__init__(type, mark)
        self._limit = 1 << (type.bit_width - 1)
        self.canonical = rf"-?\d{{1,{len(str(self._limit)) - 1}}}"

    def cast_plain(self, text: pa.Array) -> pa.Array | None:
        return text.cast(self.type)

    def parse_plain(self, text: pa.Array) -> Parsed:
        too_fine = "Not a whole number. Correct it, or declare the column as a decimal."
        name, wider = ("int", "bigint") if self.type == pa.int32() else ("bigint", "decimal(38,0)")
        too_large = f"The number is outside the range of {name}. Declare the column as {wider}."
        parsed = scaled(text, MAX_PRECISION, 0, too_fine, too_large)
        least, most = (pa.scalar(Decimal(bound), _WHOLE) for bound in (-self._limit, self._limit - 1))
        outside = pc.or_(pc.less(parsed.values, least), pc.greater(parsed.values, most))
        values, reasons = parsed.rejecting(outside, too_large)
        return Parsed(values.cast(self.type), reasons)


class FixedPoint(Number):
    def __init__(self, type: pa.DataType, mark: str | None) -> None:
        super().__init__(type, mark)
        room = type.precision - type.scale
        whole = rf"\d{{1,{room}}}" if room else "0"
        self.canonical = f"-?{whole}" + ("" if mark == "," else rf"(?:\.\d{{0,{type.scale}}})?")

    def cast_plain(self, text: pa.Array) -> pa.Array | None:
        # Arrow's cast wraps around when the digits, once scaled, overflow the type's storage.
        digits = lengths(text)[1] + self.type.scale
        if max(digits, self.type.precision) <= _NARROW_PRECISION:
            # The narrow type parses twice as fast.
            return text.cast(pa.decimal64(self.type.precision, self.type.scale)).cast(self.type, safe=False)
        return text.cast(self.type) if digits <= MAX_PRECISION else None

    def parse_plain(self, text: pa.Array) -> Parsed:
        precision, scale = self.type.precision, self.type.scale
        name = f"decimal({precision},{scale})"
        too_fine = f"The number has more decimals than {name} holds. Round it, or declare a larger scale."
        too_large = f"The number is too large for {name}. Declare a larger precision."
        values, reasons = scaled(text, precision, scale, too_fine, too_large)
        return Parsed(values.view(self.type), reasons)


class Double(Number):
    _EVERY_WHOLE_NUMBER = 2.0**53
    _SHORT_OF_UNDERFLOW = 300

    def __init__(self, type: pa.DataType, mark: str | None) -> None:
        super().__init__(type, mark)
        fraction = "" if mark == "," else r"(?:\.\d{0,30})?"
        self.canonical = rf"-?\d{{1,15}}{fraction}(?:[eE][-+]?\d\d?)?"

    def cast_plain(self, text: pa.Array) -> pa.Array | None:
        if lengths(text)[1] > self._SHORT_OF_UNDERFLOW:
            return None
        values = text.cast(self.type)
        return values if max(map(abs, extremes(values))) < self._EVERY_WHOLE_NUMBER else None

    def parse(self, text: pa.Array) -> Parsed:
        return either(matches(text, "(?i)[-+]?(?:nan|inf|infinity)"), text, self.cast, super().parse)

    def parse_plain(self, text: pa.Array) -> Parsed:
        values = text.cast(self.type)
        underflows = pc.and_(pc.equal(values, 0.0), matches(text, "[^eE]*[1-9].*"))
        parsed = Parsed(values).rejecting(
            pc.or_(pc.is_inf(values), underflows),
            "The number is outside the range of a double. Correct it, or declare the column as text.",
        )
        is_large = pc.greater_equal(pc.abs(values), self._EVERY_WHOLE_NUMBER)
        if not is_large.true_count:
            return parsed
        is_long = pc.and_(is_large, matches(text, r"[-+]?\d+(?:\.0*)?"))
        # No Arrow type holds all 309 digits that such a number can have.
        changed = [Decimal(number) != Decimal(float(number)) for number in text.filter(is_long).to_pylist()]
        return parsed.rejecting(
            pc.replace_with_mask(is_long, is_long, pa.array(changed, pa.bool_())),
            "A double cannot hold every digit of this whole number. Declare the column as bigint or decimal.",
        )
