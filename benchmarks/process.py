"""Runs a command as its own process, and prints its seconds and peak memory as JSON.

A child's peak memory starts from its parent's, so the parent has to be this small program.
"""

import json
import os
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
    _, status, usage = os.wait4(child, 0)
    megabytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    print(json.dumps({"seconds": time.perf_counter() - started, "megabytes": megabytes}))
    sys.exit(os.waitstatus_to_exitcode(status))
