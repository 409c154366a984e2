"""What follows from the size of dumps: whether they can fit, and how many tasks share each."""

from collections.abc import Sequence
from pathlib import Path

from subsim.dump_names import kind_in_name
from subsim.ingest.decoding import CODECS
from subsim.ingest.discovery import Dump
from subsim.runtime import machine
from subsim.store import disk_needs
from subsim.store.plan import Plan

PACKING = 10  # a dump's unpacked size, over its packed size
MOST_STRIPES = 8  # with more, each would spend most of its time unpacking
LEAST_STRIPE = 4  # times a task's text, unpacked
COMMENTS_PER_SUBREDDIT = 10_000  # to guess how many are included, before any is known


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


def _check_disk(plan: Plan, unpacked: dict[Dump, int]) -> None:
    """For the whole job, so that a release that cannot fit is refused before the long reading."""
    rows = {dump: size / PACKING / disk_needs.PACKED for dump, size in unpacked.items()}
    comments = sum(n for dump, n in rows.items() if kind_in_name(dump.path.name) != "submissions")
    stored = disk_needs.STORED * sum(rows.values())
    machine.require_disk((plan.store.root, stored + disk_needs.ID_LISTS * comments))
    is_narrowed = plan.cohort or plan.settings.from_date or plan.settings.to_date
    if plan.request.for_release and not is_narrowed:
        counted = stored + (disk_needs.SAMPLES + disk_needs.COUNTS) * comments
        included = min(plan.settings.top_n, int(comments / COMMENTS_PER_SUBREDDIT))
        disk_needs.require_for_release(plan, counted, comments, included)


def check_ingest(plan: Plan, dumps: Sequence[Dump]) -> None:
    unpacked = _unpacked(dumps)
    _check_disk(plan, unpacked)
    if plan.settings.master.startswith("local"):
        window = max((size for dump, size in unpacked.items() if dump.codec == ".zst"), default=0)
        rows = min(machine.WORKING_MEMORY, max(unpacked.values()))
        machine.require_memory(min(machine.WINDOW_MEMORY, window) + rows)
