"""What `ingest up` asks of Dagster's webserver, through its GraphQL API."""

import json
from http.client import HTTPConnection, HTTPException
from typing import Any

HOST = "127.0.0.1"
LOCATION = "ingest"


class Webserver:
    def __init__(self, port: int) -> None:
        self._port = port
        self.address = f"http://{HOST}:{port}"

    def ask(self, query: str, seconds: float = 5) -> dict[str, Any] | None:
        """None when there is no answer."""
        connection = HTTPConnection(HOST, self._port, timeout=seconds)
        try:
            body = json.dumps({"query": query})
            connection.request("POST", "/graphql", body, {"Content-Type": "application/json"})
            data: dict[str, Any] | None = json.load(connection.getresponse()).get("data")
            return data
        except (OSError, HTTPException, ValueError):
            return None
        finally:
            connection.close()

    def answers(self) -> bool:
        return self.ask("{ version }") is not None

    def load_error(self) -> str | None:
        """Why the definitions could not be loaded."""
        data = self.ask(
            "{ workspaceOrError { ... on Workspace { locationEntries { locationOrLoadError "
            "{ ... on PythonError { message } } } } } }"
        )
        entries = data["workspaceOrError"].get("locationEntries", []) if data else []
        return next(((entry["locationOrLoadError"] or {}).get("message") for entry in entries), None)

    def reload(self) -> bool:
        field = f'reloadRepositoryLocation(repositoryLocationName: "{LOCATION}")'
        return self.ask(f"mutation {{ {field} {{ __typename }} }}", seconds=180) is not None

    def landing_notes(self) -> list[str] | None:
        """What the sensor last said of the landing area."""
        data = self.ask(
            '{ assetOrError(assetKey: {path: ["landing"]}) '
            "{ ... on Asset { assetMaterializations(limit: 1) { description } } } }"
        )
        if data is None:
            return None
        found = data["assetOrError"].get("assetMaterializations", [])
        return [note for event in found for note in (event["description"] or "").split("\n\n") if note]
