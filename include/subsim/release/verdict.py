"""A check is one figure and the bounds that it must keep. A verdict is all of them, judged."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from subsim.release.layout import FORMAT_VERSION, QUALITY_CHECKS, read_versioned


class Check(BaseModel):
    subject: str  # a table, a matrix or a topic
    name: str  # what was counted or measured
    observed: float
    minimum: float | None = None
    maximum: float | None = None
    blocking: bool = True
    detail: str = ""  # of a failure: where it is, or for an advisory check the whole warning
    passed: bool | None = None  # None until judged
    # How the figures of a table's parts give the figure of the whole.
    combine: Literal["sum", "min", "max"] = Field(default="sum", exclude=True)

    @property
    def expected(self) -> str:
        if self.maximum is None:
            return f"at least {figure(self.minimum or 0)}"
        if self.maximum in (0, self.minimum):
            return figure(self.maximum)
        if self.minimum is None:
            return f"at most {figure(self.maximum)}"
        return f"{figure(self.minimum)} to {figure(self.maximum)}"

    @property
    def message(self) -> str:
        if not self.blocking:
            return self.detail
        found = f"{self.subject}: {self.name}: {figure(self.observed)}, expected {self.expected}"
        return f"{found} ({self.detail})" if self.detail else found


class Verdict(BaseModel):
    format_version: int = FORMAT_VERSION
    checks: list[Check]

    @property
    def failures(self) -> list[str]:
        return [check.message for check in self.checks if check.blocking and not check.passed]

    @property
    def warnings(self) -> list[str]:
        return [check.message for check in self.checks if not check.blocking and not check.passed]


def read_verdict(release: Path) -> Verdict:
    return read_versioned(release / QUALITY_CHECKS, Verdict)


def none_of(subject: str, name: str, count: int, detail: str = "", blocking: bool = True) -> Check:
    """The check that there is nothing of this kind."""
    return Check(
        subject=subject, name=name, observed=count, maximum=0, detail=detail, blocking=blocking
    )


def combined(parts: Iterable[Check]) -> list[Check]:
    """One check for each subject and name, from those made on separate files."""
    whole: dict[tuple[str, str], Check] = {}
    for part in parts:
        check = whole.setdefault((part.subject, part.name), part)
        if check is not part:
            reduce = {"sum": sum, "min": min, "max": max}[check.combine]
            check.observed = reduce([check.observed, part.observed])  # type: ignore[operator]
            check.detail = check.detail or part.detail
    return list(whole.values())


def figure(value: float) -> str:
    return f"{int(value):,}" if float(value).is_integer() else f"{value:,.6g}"
