"""The disk space that a job will need, at the rates of the month that docs/speed.md measures."""

from subsim.runtime import machine
from subsim.store.plan import Plan

# Bytes for each comment.
PACKED = 99  # in its dump
STORED = 82
ID_LISTS = 39  # scratch files, until repeats are found
SAMPLES = 6
COUNTS = 20

# Vectors and their scratch files follow the vocabulary, which grows as a power of the text.
MONTH_COMMENTS, MONTH_VECTOR_BYTES, GROWTH = 100e6, 5.7e9, 0.75


def matrix_bytes(subreddits: int) -> int:
    return 4 * subreddits**2


def require_for_release(plan: Plan, before: float, comments: float, subreddits: int) -> None:
    """`before` is the bytes that are still to be written before the vectors."""
    kept = before + MONTH_VECTOR_BYTES * (comments / MONTH_COMMENTS) ** GROWTH
    matrices = len(plan.public_settings["matrices"]) * matrix_bytes(subreddits)
    # A matrix is on disk twice: first as scratch files and a result, then as that and its copy.
    machine.require_disk((plan.store.root, kept + 2 * matrices))
    machine.require_disk((plan.store.root, kept + matrices), (plan.settings.output, matrices))
