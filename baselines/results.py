"""The outcome of comparing two runs."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import Any, Literal

from warpwatch.records import Case, CaseKey, Check, Run

FORMAT = "warpwatch-comparison"
VERSION = 1


class Verdict(StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    UNCHANGED = "unchanged"
    UNSURE = "unsure"
    FAILED = "failed"
    NEW = "new"
    REMOVED = "removed"
    SKIPPED = "skipped"
    INCOMPARABLE = "incomparable"


class AccuracyVerdict(StrEnum):
    PASSED = "passed"
    DEGRADED = "degraded"
    NEW_FAILURE = "new_failure"
    KNOWN_FAILURE = "known_failure"
    FLAKY = "flaky"
    FIXED = "fixed"
    SKIPPED = "skipped"
    UNKNOWN = "unknown"


class Outcome(Enum):
    """What a whole report amounts to."""

    REGRESSION = "regression"
    UNCONFIRMED = "unconfirmed"
    UNDECIDED = "undecided"
    CLEAN = "clean"
    INCOMPLETE = "incomplete"


@dataclass
class Row:
    """One figure of one case on one device, judged."""

    key: CaseKey
    verdict: Verdict
    base: Case | None = None
    head: Case | None = None
    device: str | None = None
    figure: str = ""
    confirmed: bool = False
    """The verdict rests on several processes a side."""
    change: float | None = None
    """The change in speed, as a fraction. Negative is worse, for every unit."""
    interval: tuple[float, float] | None = None
    """The row's own 95% interval of `change`."""
    unit: str = ""
    base_value: float | None = None
    head_value: float | None = None
    """Each side's typical value, both in `unit`."""
    reason: str = ""
    """Why the row is unsure, failed or left out, and what would settle it."""
    gating: bool = True
    failed_on: Literal["base", "head", "both"] | None = None
    flaky: bool = False
    """The failure comes and goes on the base too."""
    noisy: bool = False
    """Processes of one side disagree by more than the tolerance."""
    settled: bool = True
    """False while another wave of processes could change or confirm the verdict."""
    accepted: str = ""
    """Who accepted this regression, and why. An accepted row does not block."""


@dataclass
class AccuracyRow:
    key: CaseKey
    verdict: AccuracyVerdict
    base: Check | None = None
    head: Check | None = None
    device: str | None = None
    tolerance: float | None = None
    """The error that both sides were held to."""
    reason: str = ""
    gating: bool = True
    settled: bool = True
    accepted: str = ""


@dataclass(frozen=True)
class Summary:
    """The geometric mean of a suite's changes, over the main figures that both sides share."""

    suite: str
    device: str | None
    change: float
    cases: int


@dataclass(frozen=True)
class ResourceChange:
    """Peak memory or build time that changed materially. It informs and never gates."""

    what: str
    key: CaseKey | None
    device: str | None
    base: float
    head: float
    unit: str


@dataclass
class Comparison:
    base: Run
    head: Run
    rows: list[Row] = field(default_factory=list)
    accuracy: list[AccuracyRow] = field(default_factory=list)
    summaries: list[Summary] = field(default_factory=list)
    resources: list[ResourceChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Both runs' notes, and what the comparison could not account for. Plain text."""
    fail_when_unsure: bool = False

    @property
    def outcome(self) -> Outcome:
        raise NotImplementedError

    @property
    def exit_status(self) -> int:
        raise NotImplementedError

    @property
    def conclusion(self) -> Literal["success", "neutral", "failure"]:
        """The conclusion of the pull request's check."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError
