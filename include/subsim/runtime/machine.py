"""What this machine has, and refusing a job that it plainly cannot hold."""

import errno
import math
import os
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from subsim.errors import SubsimError
from subsim.runtime import cgroups

LOOPBACK = "127.0.0.1"
GIB = 1 << 30
DRIVER_MEMORY = GIB  # the Python driver and the JVM
WINDOW_MEMORY = 2 * GIB  # of a zstd decoder, once the dump has unpacked to that much
WORKING_MEMORY = GIB  # of one task, given the limits in `TaskSizes`
TASK_MEMORY = WINDOW_MEMORY + WORKING_MEMORY
NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afs", "9p", "ceph", "lustre", "gpfs", "beegfs", "panfs", "wekafs"),
    *("fuse.sshfs", "fuse.glusterfs", "fuse.ceph", "fuse.juicefs"),
)


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return math.ceil(min([allowed, *cgroups.cpu_limits()]))


def memory() -> int:
    return min([psutil.virtual_memory().total, *cgroups.memory_limits()])


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())


def free_space(folder: Path) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free


def is_on_network(folder: Path) -> bool:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    real = folder.resolve()
    kind = next((kinds[path] for path in (real, *real.parents) if path in kinds), "")
    return kind.startswith(NETWORK_FILE_SYSTEMS)


def require_memory(task: float) -> None:
    if (needed := DRIVER_MEMORY + task) > memory():
        raise SubsimError(
            f"This job needs about {needed / GIB:.1f} GiB of memory, and the machine has "
            f"{memory() / GIB:.1f} GiB. Give it more, or set `master` to a cluster."
        )


def require_disk(*needs: tuple[Path, float]) -> None:
    """Each need is a folder, which may not exist yet, and bytes. Those on one disk add up."""
    by_disk: dict[int, float] = {}
    for folder, size in needs:
        disk, free = nearest_existing(folder).stat().st_dev, free_space(folder)
        by_disk[disk] = by_disk.get(disk, 0) + size
        if by_disk[disk] > free:
            raise SubsimError(
                f"This job needs about {by_disk[disk] / 1e6:,.0f} MB on the disk of {folder}, "
                f"which has {free / 1e6:,.0f} MB free. Make room; `subsim prune` may help."
            )


@contextmanager
def naming_full_disk(folder: Path) -> Iterator[None]:
    """Libraries and the JVM report a full disk in many ways, and seldom with a path."""
    try:
        yield
    except Exception as error:
        for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT)):
            if cause in f"{error} {error.__cause__}" and not isinstance(error, SubsimError):
                raise SubsimError(
                    f"Cannot write to {folder}: {cause}. Finished work is kept. Make room on that "
                    "disk, perhaps with `subsim prune --yes`, and run again."
                ) from None
        raise


def listen(port: int) -> socket.socket:
    """On loopback. Port 0 means any free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        raise SubsimError(message) from None


def tasks_at_once() -> int:
    """As many as this machine has cores, and memory for."""
    return max(1, min(cores(), (memory() - DRIVER_MEMORY) // TASK_MEMORY))
