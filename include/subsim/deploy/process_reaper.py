"""Stop whole process sessions when the process that owns them ends, even if it was killed.

As a program it reads `+id` and `-id` lines, and at the end of its input stops the sessions that are
still listed. The pipe closes even if the writer is killed with SIGKILL.
"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Collection

import psutil

GRACE_SECONDS = 10


def _members(sessions: Collection[int]) -> list[int]:
    # Tasks and Spark's Python workers leave their process group, but never their session.
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(OSError, psutil.Error):
            if os.getsid(process.pid) in sessions and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process.pid)
    return found


def stop_sessions(sessions: Collection[int]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        for pid in _members(sessions):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        deadline = time.monotonic() + GRACE_SECONDS
        while _members(sessions) and time.monotonic() < deadline:
            time.sleep(0.1)


if __name__ == "__main__":
    listed: set[int] = set()
    for line in sys.stdin:
        (listed.add if line[0] == "+" else listed.discard)(int(line[1:]))
    stop_sessions(listed)
