"""A file's last row, which says what the file should hold."""

from ingest_platform.config.base import Model


class Trailer(Model):
    pass
