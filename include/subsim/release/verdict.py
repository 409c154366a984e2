"""A check is one figure and the bounds that it must keep. A verdict is a release's checks."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, computed_field

from subsim.release.candidate import RELEASE_FORMAT
from subsim.release.layout import QUALITY_CHECKS, read_versioned


class Check(BaseModel):
    subject: str  # a table, a matrix or a topic
    name: str  # what was counted or measured
    observed: float
    minimum: float | None = None
    maximum: float | None = None
    blocking: bool = True
    detail: str = ""  # of a failure: where it is, or for an advisory check the whole warning
    sample: list[str] = []  # a few of the rows at fault

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        too_low = self.minimum is not None and self.observed < self.minimum
        return not too_low and (self.maximum is None or self.observed <= self.maximum)

    def model_post_init(self, _: object) -> None:
        self.detail = "" if self.passed else self.detail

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
        return "\n    ".join([f"{found} ({self.detail})" if self.detail else found, *self.sample])


class Verdict(BaseModel):
    format_version: int = RELEASE_FORMAT
    checks: list[Check]

    @property
    def failures(self) -> list[str]:
        return [check.message for check in self.checks if check.blocking and not check.passed]

    @property
    def warnings(self) -> list[str]:
        return [check.message for check in self.checks if not check.blocking and not check.passed]


def read_verdict(release: Path) -> Verdict:
    return read_versioned(release / QUALITY_CHECKS, Verdict)


def none_of(subject: str, name: str, count: int, detail: str = "", **more: Any) -> Check:
    """The blocking check that there is nothing of this kind."""
    return Check(subject=subject, name=name, observed=count, maximum=0, detail=detail, **more)


def figure(value: float) -> str:
    return f"{int(value):,}" if float(value).is_integer() else f"{value:,.6g}"


def warning(subject: str, name: str, observed: float, text: str, most: float = 0) -> Check:
    """A check that never blocks. Its text is shown if the figure is over `most`."""
    return Check(
        subject=subject, name=name, observed=observed, maximum=most, detail=text, blocking=False
    )
