"""An entity's partition keys in Dagster."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

import dagster as dg

from ingest_platform.orchestration.runs import keys_of

MOST_KEYS = 1000
"""Runs and the UI slow down with each key. The ledger keeps every batch."""


class Partitions:
    def __init__(self, instance: dg.DagsterInstance, entity: str, live: Sequence[dg.DagsterRun]) -> None:
        self._instance, self._name = instance, entity
        self._keys = dict.fromkeys(instance.get_dynamic_partitions(entity))
        self._in_runs = keys_of(live, list(self._keys))

    def __contains__(self, batch: int) -> bool:
        return str(batch) in self._keys

    def in_live_run(self, batch: int) -> bool:
        return str(batch) in self._in_runs

    def add(self, wanted: Collection[int], if_room: Iterable[int]) -> None:
        new = {batch for batch in wanted if batch not in self}
        room = max(MOST_KEYS - len(self._keys) - len(new), 0)
        new.update(sorted((batch for batch in if_room if batch not in self), reverse=True)[:room])
        if keys := [str(batch) for batch in sorted(new)]:
            self._instance.add_dynamic_partitions(self._name, keys)
            self._keys.update(dict.fromkeys(keys))

    def remove(self, batch: int | str) -> None:
        self._instance.delete_dynamic_partition(self._name, str(batch))
        del self._keys[str(batch)]

    def prune(self, spared: Iterable[int]) -> None:
        kept = self._in_runs | {str(batch) for batch in spared}
        for key in list(self._keys)[:-MOST_KEYS]:
            if key not in kept:
                self.remove(key)

    def stretches(self, ids: Iterable[int]) -> list[list[int]]:
        """A run takes a range, and a failed run turns red all that it did not report. So no gaps."""
        wanted = {str(batch) for batch in ids}
        groups = groupby(self._keys, key=wanted.__contains__)
        return [[int(key) for key in keys] for inside, keys in groups if inside]
