"""Refuse a release that cannot fit. These are lower bounds, so one that fits is never rejected."""

from subsim.errors import SubsimError
from subsim.runtime import machine
from subsim.store.plan import Plan

LARGEST_MATRIX = 30_000  # subreddits: 3.6 GB, and a column for each
COUNT_BYTES = 20  # in the store, for each comment


def check_release(plan: Plan, included: int) -> None:
    matrices, matrix = len(plan.public_settings["matrices"]), 4 * included**2
    if matrices and included > LARGEST_MATRIX:
        raise SubsimError(
            f"A full matrix of {included:,} subreddits would take {matrix / 1e9:.1f} GB; the limit "
            f"is {LARGEST_MATRIX:,} subreddits. Lower top_n, or set matrices to none to publish "
            "only neighbours."
        )
    counted = plan.phrase_list and plan.phrase_list.done
    months = plan.uncounted() if counted else plan.months["comments"]
    comments = sum(plan.months["comments"][month].summary()["facts"]["kept"] for month in months)
    unscored = not (counted and plan.similarity.done)
    machine.require_disk(
        (plan.store.root, COUNT_BYTES * comments + unscored * matrices * matrix),
        (plan.settings.output, matrices * matrix),
    )
