"""The memory and CPU limits of this process's control groups, as Docker and SLURM set them."""

from collections.abc import Iterator
from pathlib import Path

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all above it, since each one's limit applies."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        # Version 2 has one tree and names no controllers. Version 1 has a tree for each.
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (MOUNT / controllers / each for each in (group, *group.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """The numbers in these files. "max" and -1 mean no limit, and are left out."""
    files = filter(Path.exists, (group / name for name in names))
    return [int(word) for file in files for word in file.read_text().split() if word.isdigit()]


def memory_limits() -> Iterator[int]:
    """In bytes."""
    for group in _groups("memory"):
        yield from _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")


def cpu_limits() -> Iterator[float]:
    """In cores."""
    for group in _groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                yield quota / period
