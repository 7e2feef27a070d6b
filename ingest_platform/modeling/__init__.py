"""SQL models: views and tables that follow the stage tables."""

from ingest_platform.modeling.concern import concerned
from ingest_platform.modeling.graph import Graph, SqlModel, read_graph, read_sound
from ingest_platform.modeling.models import Models, check_models
from ingest_platform.modeling.survey import ModelState

__all__ = [
    "Graph",
    "ModelState",
    "Models",
    "SqlModel",
    "check_models",
    "concerned",
    "read_graph",
    "read_sound",
]
