"""What this machine has, and refusing a job that it plainly cannot hold."""

import os
import shutil
import socket
import sys
from pathlib import Path

import psutil

from subsim.errors import SubsimError

LOOPBACK = "127.0.0.1"
GIB = 1 << 30
DRIVER_MEMORY = GIB  # the Python driver and the JVM
WINDOW_MEMORY = 2 * GIB  # of a zstd decoder, once the dump has unpacked to that much
WORKING_MEMORY = GIB  # of one task, given the limits in `tasks.Sizes`
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def memory() -> int:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    return min(psutil.virtual_memory().total, int(limit) if limit.isdigit() else sys.maxsize)


def require_memory(task: float) -> None:
    if (needed := DRIVER_MEMORY + task) > memory():
        raise SubsimError(
            f"This job needs about {needed / GIB:.1f} GiB of memory, and the machine has "
            f"{memory() / GIB:.1f} GiB. Give it more, or use a Spark cluster: --master."
        )


def require_disk(*needs: tuple[Path, float]) -> None:
    """Each need is a folder, which may not exist yet, and bytes. Those on one disk add up."""
    by_disk: dict[int, float] = {}
    for folder, size in needs:
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        disk, free = existing.stat().st_dev, shutil.disk_usage(existing).free
        by_disk[disk] = by_disk.get(disk, 0) + size
        if by_disk[disk] > free:
            raise SubsimError(
                f"This job needs at least {by_disk[disk] / 1e6:,.0f} MB on the disk of {folder}, "
                f"which has {free / 1e6:,.0f} MB free. Make room; `subsim prune` may help."
            )


def listen(port: int) -> socket.socket:
    """On loopback. Port 0 means any free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        raise SubsimError(message) from None
