"""Gathers what a tool printed into cases and checks."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from warpwatch.records import Case, Check, CheckStatus, Metric, Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.reported_checks import add_attempt
from warpwatch.units import conversion

NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|(?i:nan|inf(?:inity)?))"
"""As C and C++ print one."""

MAX_CASES = 250_000
"""At half a second each, measuring these once would take a day and a half."""
CLASH_RATIO = 10
"""Results further apart than this are two benchmarks with one name, where nothing else tells."""
_POOLED = (
    "{}: {!r} comes again, as in a log of several runs, so its figures are pooled as samples. "
    "If they are a before and an after, give them to `warpwatch compare` as two files."
)


def number(value: Any) -> float:
    """NaN for anything but a finite number or the text of one."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return result if math.isfinite(result) and type(value) is not bool else math.nan


def metric(value: object, unit: str = "") -> Metric:
    result = number(value)
    return Metric(None if math.isnan(result) else result, unit)


def printable(text: str) -> str:
    """JSON can spell half a surrogate pair, which could never be printed."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def implied_flops(gigaflops_a_second: object, microseconds: object) -> float | None:
    """The tool's own count of one call's operations, as exact as the two figures are."""
    flops = number(gigaflops_a_second) * number(microseconds) * 1e3
    return flops if 0 < flops < math.inf else None


class Results:
    """A name that comes again adds samples to its case, or an attempt to its check."""

    def __init__(self, document: Document, *, repeats: bool = False) -> None:
        self._document = document
        self.repeats = repeats
        """Whether one run gives a case several times. If not, a repeat shows another run."""
        self._cases: dict[tuple[str, int | None, str | None], Case] = {}
        self._checks: dict[tuple[str, str, int | None], Check] = {}
        self._missing: list[str] = []
        self._pooled = ""
        self.notes: list[str] = []
        self.device: str | None = None
        """Of the cases that are entered next."""

    def __contains__(self, name: str) -> bool:
        return (name, None, self.device) in self._cases

    def add(
        self,
        name: str,
        values: Iterable[object],
        unit: str,
        metrics: Mapping[str, Metric] | None = None,
        batch: int | None = None,
    ) -> Case:
        """Record samples. The case keeps the unit and the metrics that it was first given."""
        case = self.case(name, batch)
        if not case.values:
            case.unit, case.metrics = unit, {**(metrics or {}), **case.metrics}
        elif not self.repeats:
            self._pooled = self._pooled or name
        factor = 1.0 if unit == case.unit else conversion(unit, case.unit)
        if factor is None:
            raise self._document.clash(name)
        case.values += [number(value) * factor for value in values]
        return case

    def fail(
        self,
        name: str,
        reason: str,
        metrics: Mapping[str, Metric] | None = None,
        batch: int | None = None,
    ) -> Case:
        """Record a failure. Any time that it printed belongs in `metrics`: it is no result."""
        case = self.case(name, batch)
        case.failures, case.reason = 1, case.reason if case.failures else reason
        case.metrics = {**(metrics or {}), **case.metrics}
        return case

    def skip(self, name: str, reason: str, batch: int | None = None) -> None:
        case = self.case(name, batch)
        if not case.failures:
            case.skipped, case.reason = True, reason

    def check(self, name: str, status: CheckStatus, reason: str = "") -> Check:
        """Record an attempt. The worst one decides."""
        return self.enter(Check(name, status, reason=reason, failures=int(status == "failed")))

    def enter(self, attempt: Check) -> Check:
        """The same, for an attempt with figures."""
        check = self._checks.setdefault((attempt.suite, attempt.name, attempt.batch), attempt)
        if check is not attempt:
            add_attempt(check, attempt)
        return check

    def cut_off(self) -> None:
        """Record that results were lost, so that no comparison with this file counts as clean."""
        self._missing = [f"the end of {self._document.source}, which is cut off or has no line end"]

    def expect(self, cases: int) -> None:
        """Refuse early a file that is known to hold at least this many cases, if too many."""
        if cases > MAX_CASES:
            raise self._document.error(
                f"the file holds more than the limit of {MAX_CASES:,} different cases. "
                "Split it, or have the tool run fewer."
            )

    def refuse_repeat(self, name: str) -> None:
        """For a format that lists each benchmark once."""
        if name in self:
            raise self._document.clash(name)

    def run(self) -> Run:
        for case in self._cases.values():
            if case.failures:
                case.values, case.attempts, case.skipped = [], 1, False
            elif case.values and case.skipped:
                case.skipped, case.reason = False, ""
        cases, checks = list(self._cases.values()), list(self._checks.values())
        pooled = [_POOLED.format(self._document.source, self._pooled)] if self._pooled else []
        return Run(cases, checks, notes=self.notes + pooled, missing=self._missing)

    def case(self, name: str, batch: int | None = None) -> Case:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a result is named {name!r}")
        key = name, batch, self.device
        if key not in self._cases:
            self.expect(len(self._cases) + 1)
            self._cases[key] = Case(printable(name), batch=batch, device=self.device)
        return self._cases[key]
