"""The record of every operation. Its modules are functions that run in a caller's transaction."""

from ingest_platform.ledger.database import Ledger
from ingest_platform.ledger.records import Arrival, Batch, Entry, Operation

__all__ = ["Arrival", "Batch", "Entry", "Ledger", "Operation"]
