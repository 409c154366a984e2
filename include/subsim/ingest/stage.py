"""The `ingest` stage: read the new dumps, then remove each month's repeats and check it."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from subsim.errors import SubsimError
from subsim.ingest import intake
from subsim.messages import counted, some
from subsim.runtime.tasks import Runner
from subsim.store.plan import Plan


class DumpReport(BaseModel):
    """What a run says about the files that it was given."""

    dumps_found: int = 0
    dumps_verified: int = 0  # of those found, against a checksum list
    passed_over: list[Path] = []
    forgotten: list[Path] = []

    @classmethod
    def of(cls, plan: Plan) -> Self:
        found = intake.files_given(plan)
        taken = [dump for dump in found.dumps if str(dump.path) not in plan.ledger.skipped]
        return cls(
            dumps_found=len(taken),
            dumps_verified=sum(bool(dump.checksums) for dump in taken),
            passed_over=found.passed_over,
            forgotten=intake.skipped_as_forgotten(plan.ledger),
        )

    def lines(self) -> list[str]:
        others = some([path.name for path in self.passed_over], 10)
        lines = [f"Passed over, as not comments: {others}."] if others else []
        lines += map(forgotten_line, self.forgotten)
        if self.dumps_found:
            dumps = counted(self.dumps_found, "dump")
            lines.append(f"Verified against a checksum list: {self.dumps_verified:,} of {dumps}.")
        return lines


def forgotten_line(path: Path) -> str:
    return f"Skipped, as forgotten: {path}. To read it again, give `subsim build` its path."


def has_work(plan: Plan) -> bool:
    # The plan remembers its months, so they are looked at only if no dump is about to change them.
    if intake.new_dumps(plan) or intake.blocking_failures(plan):
        return True
    return not all(month.done for kind in plan.months.values() for month in kind.values())


def ingest(plan: Plan, run: Runner) -> dict[str, int]:
    read = intake.read_new_dumps(plan, run)
    if failed := intake.blocking_failures(plan):
        raise SubsimError(
            "\n".join(f"{path} {failure}" for path, failure in list(failed.items())[:20])
            + f"\n`subsim status` lists all {len(failed):,} that failed." * (len(failed) > 20)
            + "\nNothing is published meanwhile, and the work on other files is kept. To go on "
            "without a damaged file, move it out of the folder or `subsim forget` it."
        )
    from subsim.ingest.months import resolve_months  # slow to import, and has_work must be quick

    return {"dumps read": read} | resolve_months(plan, run)
