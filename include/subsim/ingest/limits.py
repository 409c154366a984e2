"""Refuse dumps that cannot fit. These are lower bounds, so a job that fits is never rejected."""

from collections.abc import Sequence

from subsim.ingest.decoding import CODECS
from subsim.ingest.discovery import Dump
from subsim.runtime import machine
from subsim.store.plan import Plan

PACKING = 10  # a dump's unpacked size, over its packed or stored size


def check_ingest(plan: Plan, dumps: Sequence[Dump]) -> None:
    unpacked = {d: d.path.stat().st_size * (PACKING if d.codec in CODECS else 1) for d in dumps}
    machine.require_disk((plan.store.root, sum(unpacked.values()) / PACKING))
    if plan.settings.master.startswith("local"):
        window = max((size for dump, size in unpacked.items() if dump.codec == ".zst"), default=0)
        rows = min(machine.WORKING_MEMORY, max(unpacked.values()))
        machine.require_memory(min(machine.WINDOW_MEMORY, window) + rows)
