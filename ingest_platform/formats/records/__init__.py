"""What formats with named, nested fields share: from a tree of fields to the declared columns."""

from ingest_platform.formats.records.chunks import chunks_of
from ingest_platform.formats.records.field import OWN_TEXT, WHOLE, Field, Member, Records, Values
from ingest_platform.formats.records.selection import Selection

__all__ = ["OWN_TEXT", "WHOLE", "Field", "Member", "Records", "Selection", "Values", "chunks_of"]
