"""Refuse a release that cannot fit."""

from math import comb

from subsim.errors import SubsimError
from subsim.runtime import machine
from subsim.store import disk_needs
from subsim.store.plan import Plan

LARGEST_MATRIX = 30_000  # subreddits: 3.6 GB, and a column for each
LARGEST_PANEL = 10_000_000  # rows


def check_release(plan: Plan, included: int, their_comments: int) -> None:
    matrices, matrix = len(plan.public_settings["matrices"]), disk_needs.matrix_bytes(included)
    if matrices and included > LARGEST_MATRIX:
        raise SubsimError(
            f"A full matrix of {included:,} subreddits would take {matrix / 1e9:.1f} GB; the limit "
            f"is {LARGEST_MATRIX:,} subreddits. Lower top_n, or set matrices to none to publish "
            "only neighbours."
        )
    counted = plan.phrase_list and plan.phrase_list.done
    months = plan.uncounted() if counted else plan.months["comments"]
    uncounted = sum(plan.months["comments"][month].summary()["facts"]["kept"] for month in months)
    counts = disk_needs.COUNTS * uncounted
    if counted and plan.similarity.done:
        machine.require_disk((plan.store.root, counts), (plan.settings.output, matrices * matrix))
    else:
        disk_needs.require_for_release(plan, counts, their_comments, included)


def check_panel(subreddits: int, periods: int) -> None:
    if (rows := comb(subreddits, 2) * periods) > LARGEST_PANEL:
        raise SubsimError(
            f"A panel of {subreddits:,} subreddits over {periods:,} periods would have {rows:,} "
            f"rows; the limit is {LARGEST_PANEL:,}. Give fewer subreddits, longer periods, or "
            "from_date and to_date."
        )
