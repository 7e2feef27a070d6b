"""Whether a column holds true and false."""

import pyarrow as pa
import pyarrow.compute as pc

from ingest_platform.drafting.candidate import Candidate
from ingest_platform.drafting.draft import DraftedColumn

# A boolean column takes more words, but 0 and 1 may be counts, and F or N a code.
_WORDS = pa.array(["true", "false", "yes", "no"])


class Booleans(Candidate):
    noun = "Booleans"

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def misfits(self, text: pa.Array, rows: pa.Array) -> pa.Array | None:
        text = pc.ascii_lower(text)
        is_word = pc.is_in(text, _WORDS)
        if is_word.false_count:
            return pc.invert(is_word)
        self._seen.update(pc.unique(text).to_pylist())
        return None

    def column(self) -> DraftedColumn | None:
        # NO alone is also Norway.
        is_one_pair = self._seen <= {"true", "false"} or self._seen == {"yes", "no"}
        return DraftedColumn("boolean") if is_one_pair else None
