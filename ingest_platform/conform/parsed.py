"""The steps that the rules of all types are made of. Each works on a whole array."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc


class Parsed(NamedTuple):
    values: pa.Array
    """Null where there is a reason."""
    reasons: pa.Array | None = None
    """Why each value is rejected, or null. None when no value is."""

    def rejecting(self, where: pa.Array, reason: str) -> "Parsed":
        """An earlier reason stays."""
        if not where.true_count:
            return self
        where = where.fill_null(False)
        reasons = pc.if_else(where, reason, pa.scalar(None, pa.string()))
        values = pc.if_else(where, pa.scalar(None, self.values.type), self.values)
        return Parsed(values, first_reasons(self.reasons, reasons))

    def take(self, indices: pa.Array) -> "Parsed":
        return Parsed(self.values.take(indices), None if self.reasons is None else self.reasons.take(indices))


Parser = Callable[[pa.Array], Parsed]


def first_reasons(*reasons: pa.Array | None) -> pa.Array | None:
    given = [each for each in reasons if each is not None]
    return pc.coalesce(*given) if len(given) > 1 else next(iter(given), None)


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, rf"\A(?:{pattern})\z")


def parts_of(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The pattern's named groups. One that takes no part in a match is empty."""
    found = pc.extract_regex(text, rf"\A(?:{pattern})\z")
    return {field.name: part for field, part in zip(found.type, found.flatten(), strict=True)}


def or_else(text: pa.Array, default: str) -> pa.Array:
    return pc.if_else(pc.equal(text, ""), default, text)


def either(where: pa.Array, text: pa.Array, then: Parser, otherwise: Parser) -> Parsed:
    """Each parser sees only its own values, so a rare spelling costs little. Nulls go to `then`."""
    if not where.false_count:
        return then(text)
    where = where.fill_null(True)
    if not where.true_count:
        return otherwise(text)
    masks = where, pc.invert(where)
    values, reasons = zip(then(text.filter(masks[0])), otherwise(text.filter(masks[1])), strict=True)
    return Parsed(_woven(masks, values), _woven(masks, reasons))


def _woven(masks: Iterable[pa.Array], parts: Iterable[pa.Array | None]) -> pa.Array | None:
    whole = None
    for mask, part in zip(masks, parts, strict=True):
        if part is None:
            continue
        if whole is None and part.type == pa.string():
            # For text, this is several times faster.
            whole = pc.scatter(part, pc.indices_nonzero(mask).view(pa.int64()), max_index=len(mask) - 1)
        else:
            whole = pc.replace_with_mask(
                pa.nulls(len(mask), part.type) if whole is None else whole, mask, part
            )
    return whole


def by_spelling(text: pa.Array, spellings: dict[str, Parser], otherwise: Parser) -> Parsed:
    """Gives each value to the parser of the first pattern that it matches."""
    if not spellings:
        return otherwise(text)
    (pattern, parser), *later = spellings.items()
    return either(
        matches(text, pattern), text, parser, lambda rest: by_spelling(rest, dict(later), otherwise)
    )


def once_each(text: pa.Array, parser: Parser) -> Parsed:
    """Parses only the distinct values."""
    encoded = pc.dictionary_encode(text)
    return parser(encoded.dictionary).take(encoded.indices)


def refuse(type: pa.DataType, reason: str) -> Parser:
    return lambda text: Parsed(pa.nulls(len(text), type), pa.repeat(reason, len(text)))
