"""What a run will need, estimated before it starts. Estimates err low, so none refuses wrongly."""

from collections.abc import Sequence

from subsim import machine
from subsim.dumps.decoding import PACKED
from subsim.dumps.discovery import Dump
from subsim.errors import SubsimError
from subsim.stages.plan import Plan

LARGEST_MATRIX = 30_000  # subreddits: 3.6 GB, and a column for each
PACKING = 10  # a dump's unpacked bytes, for each byte of it packed or stored
COUNT_BYTES = 20  # in the store, for each comment


def check_ingest(plan: Plan, dumps: Sequence[Dump]) -> None:
    unpacked = {d: d.path.stat().st_size * (PACKING if d.codec in PACKED else 1) for d in dumps}
    machine.require_disk((plan.store.root, sum(unpacked.values()) / PACKING))
    if plan.settings.master.startswith("local"):
        window = max((size for dump, size in unpacked.items() if dump.codec == ".zst"), default=0)
        rows = min(machine.WORKING_MEMORY, max(unpacked.values()))
        machine.require_memory(min(machine.WINDOW_MEMORY, window) + rows)


def check_release(plan: Plan, included: int) -> None:
    matrices, matrix = len(plan.public_settings["matrices"]), 4 * included**2
    if matrices and included > LARGEST_MATRIX:
        raise SubsimError(
            f"A full matrix of {included:,} subreddits would take {matrix / 1e9:.1f} GB; the limit "
            f"is {LARGEST_MATRIX:,} subreddits. Lower top_n, or publish neighbours only with "
            "--matrices none."
        )
    counted = plan.phrase_list and plan.phrase_list.done
    months = plan.uncounted() if counted else plan.months["comments"]
    comments = sum(plan.months["comments"][month].summary()["facts"]["kept"] for month in months)
    unscored = not (counted and plan.similarity.done)
    machine.require_disk(
        (plan.store.root, COUNT_BYTES * comments + unscored * matrices * matrix),
        (plan.settings.output, matrices * matrix),
    )
