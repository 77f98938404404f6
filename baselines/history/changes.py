"""What changed in a history, and whether the code or the machine did it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from warpwatch.baselines.history.chain import Chain, chain_of
from warpwatch.baselines.history.drift import Ramp, find_ramps, summed_slowdown
from warpwatch.baselines.history.entries import Entry
from warpwatch.baselines.history.series import Series, Track
from warpwatch.baselines.history.steps import Step, find_steps, median
from warpwatch.gate import Gate, Limits
from warpwatch.records import HOST

FORMAT = "warpwatch-changes"
VERSION = 1

_LEVEL_RUNS = 5
_SLACK = 2
"""Runs by which a step may be misplaced."""
_OUTVOTED = 3


class Cause(StrEnum):
    CODE = "code"
    MACHINE = "machine"
    BENCHMARK = "benchmark"
    """The suite was edited. A paired run gives both sides the new workload, so shows nothing."""
    UNKNOWN = "unknown"


@dataclass(eq=False)
class Change:
    """A step or a drift. The indices are those of the series' values."""

    series: Series
    at: int
    """The first run at the new level."""
    first: int
    last: int
    """The runs that a step could have come with, or that a drift took."""
    size: float
    """In log speed."""
    cause: Cause
    drift: bool = False
    confirmed: bool = False
    """By a paired run: of that commit for a step, and against `release` for a drift."""
    release: str | None = None

    @property
    def run(self) -> Entry:
        return self.series.run(self.at)

    @property
    def commits(self) -> tuple[str, str]:
        """The range that holds it, as git writes ranges: without the first, with the second."""
        newest = self.series.run(self.last)
        before = self.series.run(self.first - 1).commit if self.first else newest.base
        return before or newest.commit, newest.commit

    @property
    def values(self) -> tuple[float, float]:
        """The level before it and after it."""
        speeds = self.series.speeds
        start = self.first if self.drift else self.at
        old = median(speeds[max(0, start - _LEVEL_RUNS) : start]) if start else None
        old = float(speeds[self.at]) - self.size if old is None else old
        before, after = self.series.to_values(np.array([old, old + self.size])).round(15).tolist()
        return before, after

    @property
    def change(self) -> float | None:
        """The change in speed. There is none from or to zero, nor without a direction."""
        if self.series.better is None:
            return None
        if not self.series.offset:
            return math.expm1(min(self.size, 700))
        before, after = self.values
        return before / after - 1 if min(before, after) > 1e-9 * self.series.offset else None

    @property
    def machine_changes(self) -> list[str]:
        """What was recorded as different on the machine, such as "driver 550 → 560"."""
        old, new = self.series.run(max(0, self.first - 1)), self.series.run(self.last)
        before, after = ({"driver": run.driver, **run.versions} for run in (old, new))
        return [
            f"{name} {before[name]} → {version}"
            for name, version in after.items()
            if version and before.get(name) not in (None, version)
        ]

    def to_dict(self) -> dict[str, Any]:
        series, (before, after) = self.series, self.values
        return {
            "case": series.key.name,
            "commit": self.run.commit,
            "change": self.change,
            "suite": series.key.suite,
            "batch": series.key.batch,
            "figure": series.figure,
            "device": self.run.device,
            "range": list(self.commits),
            "before": before if math.isfinite(before) else None,
            "after": after if math.isfinite(after) else None,
            "unit": series.unit,
            "cause": self.cause.value,
            "machine": self.machine_changes,
            "confirmed": self.confirmed,
            "release": self.release,
        }


def find_changes(tracks: Iterable[Track], gate: Gate | None = None) -> list[Change]:
    """Each track's steps and drifts, oldest first."""
    gate = gate or Gate()
    found = []
    for track in tracks:
        changes = [c for s in track.series for c in _changes(s, gate.limits(*s.key))]
        _agree_on_commits(changes)
        found += sorted(changes, key=lambda change: change.series.places[change.at])
    return found


def changes_to_dict(changes: Sequence[Change]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "changes": [change.to_dict() for change in changes if not change.drift],
        "drifts": [change.to_dict() for change in changes if change.drift],
    }


def newly_found(before: Sequence[Change], after: Sequence[Change]) -> list[Change]:
    """Those of `after` that were not known before a run was added, or were not yet confirmed."""

    def subject(change: Change) -> tuple[object, ...]:
        series = change.series
        return series.key, series.figure, change.run.device, change.size < 0, change.drift

    known: dict[tuple[object, ...], list[Change]] = {}
    for change in before:
        known.setdefault(subject(change), []).append(change)
    return [
        new
        for new in after
        if not any(
            old.first - _SLACK <= new.last
            and new.first <= old.last + _SLACK
            and (old.run.commit == new.run.commit or not new.confirmed or new.drift)
            and old.confirmed >= new.confirmed
            for old in known.get(subject(new), ())
        )
    ]


def _changes(series: Series, limits: Limits) -> list[Change]:
    host = series.figure == HOST
    smallest = math.log1p(limits.host_smallest_change if host else limits.smallest_change)
    tolerance = math.log1p(limits.host_tolerance if host else limits.tolerance)
    chain = chain_of(series)
    confirmed = _confirmed_steps(series, chain, smallest)
    # What the paired runs have explained comes out, so that the rest shows against a flat line.
    rest = series.speeds.copy()
    for change in confirmed:
        rest[change.at :] -= change.size
        chain.links[change.at] -= change.size
    steps = find_steps(rest, smallest)
    ramps = find_ramps(rest, steps, max(tolerance, smallest))
    steps = [
        s for s in steps if not any(r.first - _SLACK <= s.at <= r.last + _SLACK for r in ramps)
    ]
    _drop_disproved(confirmed, steps)
    changes = [_explain_step(series, chain, step) for step in steps]
    drifts = [_explain_ramp(series, chain, ramp) for ramp in ramps]
    drifts += _hidden_drift(series, chain, [*changes, *drifts], tolerance)
    _confirm_by_release(series, drifts, [*confirmed, *changes], tolerance)
    return [*confirmed, *changes, *drifts]


def _confirmed_steps(series: Series, chain: Chain, smallest: float) -> list[Change]:
    """A paired run needs no later runs to show a step."""
    changes = []
    for at in np.flatnonzero(series.confirmed).tolist():
        ratio, run = float(series.ratios[at]), series.run(at)
        size = ratio if math.isnan(chain.links[at]) else float(chain.links[at])
        own = abs(size) >= smallest * 0.9 and size * ratio >= ratio**2 / 2
        if own and not run.release and run.base != run.commit:
            changes.append(Change(series, at, at, at, size, Cause.CODE, confirmed=True))
    return changes


def _drop_disproved(confirmed: list[Change], steps: list[Step]) -> None:
    """One report in a hundred may be wrong. The values then stay where they were, and taking
    its ratio out of them leaves a step of the opposite size."""
    for change in list(confirmed):
        for step in steps:
            near = step.earliest <= change.at <= step.latest
            if near and abs(step.size + change.size) < abs(change.size) / 3:
                confirmed.remove(change)
                steps.remove(step)
                break


def _explain_step(series: Series, chain: Chain, step: Step) -> Change:
    change = Change(series, step.at, step.earliest, step.latest, step.size, Cause.UNKNOWN)
    first, last = max(1, step.earliest - _SLACK), min(len(chain.links) - 1, step.latest + _SLACK)
    if np.isnan(chain.links[first : last + 1]).any():
        first, last = step.earliest, step.latest
    if not step.size or np.isnan(chain.links[first : last + 1]).any():
        return change
    at = first + int((chain.links[first : last + 1] / step.size).argmax())
    if chain.shows(at, at, step.size):
        return Change(series, at, at, at, step.size, Cause.CODE)
    shown = chain.shows(first, last, step.size)
    if shown:
        change.first, change.last, change.cause = first, last, Cause.CODE
    elif shown is not None:
        runs = map(series.run, range(step.earliest, step.latest + 1))
        edited = any(series.key.suite in run.edited_suites for run in runs)
        change.cause = Cause.BENCHMARK if edited and not change.machine_changes else Cause.MACHINE
    return change


def _explain_ramp(series: Series, chain: Chain, ramp: Ramp) -> Change:
    shown = chain.shows(ramp.first, ramp.last, ramp.size)
    cause = {True: Cause.CODE, False: Cause.MACHINE, None: Cause.UNKNOWN}[shown]
    return Change(series, ramp.last, ramp.first, ramp.last, ramp.size, cause, drift=True)


def _hidden_drift(
    series: Series, chain: Chain, known: Sequence[Change], tolerance: float
) -> list[Change]:
    """Small paired ratios that add up, though the machine's noise hides it in the values."""
    links = chain.links.copy()
    for change in known:
        if change.cause is Cause.CODE:
            links[change.first : change.last + 1] = math.nan if change.drift else 0
    ramp = summed_slowdown(links, chain.variances, tolerance)
    if ramp is None:
        return []
    return [Change(series, ramp.last, ramp.first, ramp.last, ramp.size, Cause.CODE, drift=True)]


def _confirm_by_release(
    series: Series, drifts: list[Change], steps: Sequence[Change], tolerance: float
) -> None:
    """A run against a release confirms the drift since then, or finds one that nothing showed."""
    for at in np.flatnonzero(series.confirmed).tolist():
        run = series.run(at)
        if not run.release:
            continue
        since = max((i for i in range(at) if series.run(i).commit == run.base), default=-1) + 1
        coded = (s.size for s in steps if since <= s.at <= at and s.cause is not Cause.MACHINE)
        rest = float(series.ratios[at]) - sum(coded)
        inside = [d for d in drifts if d.first <= at and d.last >= since and d.size * rest > 0]
        if not inside and rest <= -tolerance:
            drifts.append(Change(series, at, since, at, rest, Cause.CODE, drift=True))
            inside = drifts[-1:]
        for drift in inside if abs(rest) >= tolerance / 2 else ():
            drift.cause, drift.confirmed, drift.release = Cause.CODE, True, run.release


def _agree_on_commits(changes: Sequence[Change]) -> None:
    """Move a step that is unsure of its place to a run close by where many others are."""
    steps = [change for change in changes if not change.drift]
    votes = Counter(int(step.series.places[step.at]) for step in steps)
    for step in steps:
        places = step.series.places
        near = range(max(step.first, step.at - _SLACK), min(step.last, step.at + _SLACK) + 1)
        counts = {index: votes[int(places[index])] for index in near}
        if counts[best := max(counts, key=counts.__getitem__)] >= _OUTVOTED * counts[step.at]:
            step.at = best
