"""Names for columns that nobody has named."""

import re
import unicodedata
from collections.abc import Collection
from itertools import chain, count

from ingest_platform.config.layout import LINEAGE_PREFIX

# PostgreSQL cuts names at 63 bytes, and a number may follow.
_MOST_BYTES = 58
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LATIN_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")


def column_name(header: str, taken: Collection[str]) -> str:
    """The header in lower snake case, with a number after it if `taken` has the name in any letter case."""
    plain = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", header)))
    spaced = _WORD_START.sub(" ", plain).casefold()
    # Marks are kept, because many scripts write their vowels with them.
    words = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in spaced).split()
    name = "_".join(words) or "column"
    if not name[0].isalpha() or f"{name}_".startswith(LINEAGE_PREFIX):
        name = f"c_{name}"
    name = name.encode()[:_MOST_BYTES].decode(errors="ignore").rstrip("_")
    used = {each.casefold() for each in taken}
    return next(each for each in chain([name], (f"{name}_{n}" for n in count(2))) if each not in used)
