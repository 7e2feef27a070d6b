"""Runs a command, and ends it with all its descendants when standard input closes.

It leads a process group of its own. A pipe closes however its writer ends, so not even a `kill -9` of
`ingest up` leaves a server behind.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_GRACE_SECONDS = 8


def keep(command: list[str]) -> None:
    # A handler, because children would inherit an ignored signal.
    signal.signal(signal.SIGINT, lambda *_: None)
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    over = threading.Event()

    def wait_for_input_to_close() -> None:
        sys.stdin.buffer.read()
        over.set()

    threading.Thread(target=wait_for_input_to_close, daemon=True).start()
    while child.poll() is None and not over.wait(0.2):
        pass
    os.killpg(os.getpid(), signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        child.wait(_GRACE_SECONDS)
    # A load may be killed at any point: the next one settles it.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    keep(sys.argv[1:])
