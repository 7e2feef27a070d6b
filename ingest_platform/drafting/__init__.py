"""An entity's YAML, drafted from whole files."""

from ingest_platform.drafting.adding import add_entity
from ingest_platform.drafting.draft import Draft, DraftedColumn
from ingest_platform.drafting.files import Given
from ingest_platform.drafting.source_file import SourceFile

__all__ = ["Draft", "DraftedColumn", "Given", "SourceFile", "add_entity"]
