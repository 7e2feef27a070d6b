"""How long work tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the bytes done and the bytes in all, from any thread."""


def no_progress(task: str, done: int, total: int) -> None:
    """For callers that show nothing."""


class Meter:
    def __init__(self, progress: Progress, task: str, total: int) -> None:
        self._progress, self._task, self._total, self._done = progress, task, total, 0

    def advance(self, size: int) -> None:
        self._done += size
        self._progress(self._task, min(self._done, self._total), self._total)
