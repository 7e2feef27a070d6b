"""Dagster's entry point, for the project that INGEST_PROJECT names or else the working folder."""

import os
from pathlib import Path

from ingest_platform.orchestration.building import lazy_definitions

defs = lazy_definitions(lambda: Path(os.environ.get("INGEST_PROJECT") or "."))
