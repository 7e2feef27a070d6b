"""Where files lie: the landing area and the archive."""

from ingest_platform.storage.archive import Archive, Content
from ingest_platform.storage.folder import Folder, Listed

__all__ = ["Archive", "Content", "Folder", "Listed"]
