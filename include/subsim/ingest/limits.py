"""What follows from the size of dumps: whether they can fit, and how many tasks share each."""

from collections.abc import Sequence
from pathlib import Path

from subsim.ingest.decoding import CODECS
from subsim.ingest.discovery import Dump
from subsim.runtime import machine
from subsim.store.plan import Plan

PACKING = 10  # a dump's unpacked size, over its packed or stored size
MOST_STRIPES = 8  # with more, each would spend most of its time unpacking
LEAST_STRIPE = 4  # times a task's text, unpacked


def unpacked_size(name: str, size: int) -> int:
    return size * (PACKING if Path(name).suffix.lower() in CODECS else 1)


def _unpacked(dumps: Sequence[Dump]) -> dict[Dump, int]:
    return {dump: unpacked_size(dump.path.name, dump.path.stat().st_size) for dump in dumps}


def count_stripes(plan: Plan, dumps: Sequence[Dump]) -> dict[Dump, int]:
    """Each dump that is large enough gets its share of the tasks that can read at once."""
    sizes, least = _unpacked(dumps), LEAST_STRIPE * plan.sizes.text_bytes
    total = sum(sizes.values())
    return {
        dump: min(round(plan.readers() * size / total), size // least, MOST_STRIPES)
        for dump, size in sizes.items()
        if size >= 2 * least
    }


def check_ingest(plan: Plan, dumps: Sequence[Dump]) -> None:
    unpacked = _unpacked(dumps)
    machine.require_disk((plan.store.root, sum(unpacked.values()) / PACKING))
    if plan.settings.master.startswith("local"):
        window = max((size for dump, size in unpacked.items() if dump.codec == ".zst"), default=0)
        rows = min(machine.WORKING_MEMORY, max(unpacked.values()))
        machine.require_memory(min(machine.WINDOW_MEMORY, window) + rows)
