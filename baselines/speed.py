"""Speed verdicts, with processes as the samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from warpwatch.baselines.results import Row, Verdict
from warpwatch.baselines.samples import Floats, Samples
from warpwatch.gate import Limits


@dataclass
class Contest:
    row: Row
    base: Samples
    head: Samples
    higher_is_better: bool
    limits: Limits


def judge_speeds(contests: Sequence[Contest], alpha: float) -> list[str]:
    for contest in contests:
        row, limits = contest.row, contest.limits
        old, new = _levels(contest.base), _levels(contest.head)
        shift = float(new.mean() - old.mean()) * (1 if contest.higher_is_better else -1)
        row.change = math.expm1(shift)
        moved = Verdict.SLOWER if shift < 0 else Verdict.FASTER
        if not (freedom := len(old) + len(new) - 2):
            row.verdict = moved if abs(row.change) > limits.tolerance else Verdict.UNCHANGED
            continue
        variance = (old.var() * len(old) + new.var() * len(new)) / freedom
        error = max(math.sqrt(variance * (1 / len(old) + 1 / len(new))), 1e-9)
        margin = stdtrit(freedom, 0.975) * error
        row.interval = (math.expm1(shift - margin), math.expm1(shift + margin))
        row.confirmed = contest.head.processes is not None and min(len(old), len(new)) > 1
        certain = stdtr(freedom, -abs(shift) / error) * len(contests) < alpha
        if certain and abs(row.change) >= limits.smallest_change:
            row.verdict = moved
        elif row.interval[0] > -limits.tolerance:
            row.verdict = Verdict.UNCHANGED
        else:
            row.reason, row.settled = "too noisy; more processes would settle it", False
    return []


def _levels(samples: Samples) -> Floats:
    logs = np.log(np.maximum(samples.values, 1e-30))
    if samples.processes is None:
        return logs
    return np.array([np.median(logs[samples.processes == p]) for p in np.unique(samples.processes)])
