"""Builds one model after another, each in a transaction that also records what it consumed."""

import os
import time
from dataclasses import replace
from typing import Any

from ingest_platform.errors import Unavailable
from ingest_platform.ledger import Ledger
from ingest_platform.ledger.records import now
from ingest_platform.modeling.graph import Graph, SqlModel, digest
from ingest_platform.modeling.records import Build, note, notes_of, read_notes
from ingest_platform.modeling.store import ModelStore, refusal, taken


class _Absent(Exception):
    """An input is not in the warehouse."""


class Builder:
    def __init__(self, graph: Graph, ledger: Ledger, store: ModelStore) -> None:
        self._ledger, self._store = ledger, store
        store.prepare()
        self._builds = store.builds(graph.values())
        with ledger.writing() as db:
            notes = read_notes(db)
            # They differ after a crash between the two commits, or when either was lost.
            for key in graph:
                if (notes[key].build if key in notes else None) != self._builds.get(key):
                    note(db, key, build=self._builds.get(key), behind_since=None, rows=None, batches=None)
        self._failed = {key for key, each in notes.items() if each.error}

    def is_held(self, model: SqlModel) -> bool:
        return any(each.key in self._failed for each in model.upstream)

    def hold(self, model: SqlModel) -> None:
        self._failed.add(model.key)

    def build(self, model: SqlModel, whole: bool) -> bool:
        """Whether it was built or failed. `whole` builds it from all rows, even if it is not behind."""
        if self._store.is_taken(model):
            self._fail(model, taken(model))
            return True
        started = time.perf_counter()
        try:
            with self._store.transaction():
                outcome = self._write(model, whole)
        except _Absent as absent:
            self._note(model, absent=str(absent))
            return False
        except Unavailable as fault:
            self._fail(model, refusal(model, fault))
            return True
        if outcome:
            self._builds[model.key] = outcome["build"]
            self._failed.discard(model.key)
            cleared = {"error": None, "failures": 0, "absent": None, "behind_since": None}
            seconds = round(time.perf_counter() - started, 3)
            self._note(model, **outcome, **cleared, seconds=seconds, succeeded_at=now())
        return bool(outcome)

    def _write(self, model: SqlModel, whole: bool) -> dict[str, Any] | None:
        store, last, is_view = self._store, self._builds.get(model.key), model.settings.kind == "view"
        build = self._next_build(model)
        if last and (last.definition, last.inputs) == (build.definition, build.inputs):
            if not (whole or model.key in self._failed):
                return None
            whole = True
        batches = None
        if model.driver and last and last.basis == build.basis and not (whole or model.changes_unseen):
            batches = store.changed_batches(last, build)
        if last is None or batches is None:
            store.replace(model, model.query.text, is_view)
        else:
            build = replace(build, generation=last.generation)
            if batches:
                store.replace_batches(model, batches)
        store.record(model, build)
        return {
            "build": build,
            "rows": None if is_view else store.count(model.table),
            "batches": None if batches is None else len(batches),
            "columns": store.shape(model.table),
        }

    def _next_build(self, model: SqlModel) -> Build:
        """What a whole build would record now."""
        for each in model.upstream:
            if each.key not in self._builds or self._builds[each.key].definition != each.definition:
                raise _Absent(each.name)
        operations = {}
        for each in model.with_views:
            for table, entity in each.entity_tables.items():
                operation = self._store.last_operation(entity.id)
                if not operation or str(table).lower() not in self._store.found:
                    raise _Absent(table)
                operations[entity.id] = operation
        inputs = {name: token for name, (_, token) in operations.items()}
        for each in model.input_models:
            if each.key not in self._builds:
                raise _Absent(each.name)
            inputs[each.key] = self._builds[each.key].token
        token = os.urandom(16).hex()
        build = Build(token, model.definition, inputs, now(), generation=token)
        return self._with_position(model, build, operations) if model.driver else build

    def _with_position(self, model: SqlModel, build: Build, operations: dict[str, tuple[int, str]]) -> Build:
        """Add how far an incremental model gets, and what its old rows rest on."""
        assert model.driver
        driver, basis = str(model.driver.table), list[object]()
        for each in model.with_views:
            for table, entity in each.entity_tables.items():
                number, receipt = operations[entity.id]
                if each is model and str(table).lower() == driver:
                    build = replace(build, entity=entity.id.lower(), operation=number, receipt=receipt)
                else:
                    basis.append(receipt)
                # Columns also change between operations, and with no batch changed.
                basis.append(self._store.shape(table))
            for key in (other.key for other in each.upstream if other.settings.kind != "view"):
                fed = self._builds[key]
                if each is model and key == driver:
                    # Within a generation, the batches that changed there are those that its entity lists.
                    build = replace(build, entity=fed.entity, operation=fed.operation, receipt=fed.receipt)
                    basis.append(fed.generation)
                else:
                    basis.append(fed.token)
        return replace(build, basis=digest(model.definition, basis))

    def _fail(self, model: SqlModel, error: str) -> None:
        self._failed.add(model.key)
        with self._ledger.writing() as db:
            failures = notes_of(db, model.key).failures + 1
            note(db, model.key, error=error, failures=failures, absent=None)

    def _note(self, model: SqlModel, **values: Any) -> None:
        with self._ledger.writing() as db:
            note(db, model.key, **values)
