"""Cases and runs with known contents, for the tests of verdicts."""

import numpy as np

from warpwatch.baselines.comparison import compare_runs
from warpwatch.records import Case, Run

STEADY = np.array([0.999, 1.0, 1.0005, 1.001])
"""Four processes that agree to 0.1%."""
SCATTERED = np.array([0.9, 1.0, 1.05, 1.1])


def case(levels, name="gemm", unit="ms", **details):
    """One process for each level, measured in five shared rounds."""
    process, round_ = np.indices((len(levels), 5)).reshape(2, -1)
    values = np.asarray(levels, dtype=float)[process]
    return Case(
        name, unit, values.tolist(), processes=process.tolist(), rounds=round_.tolist(), **details
    )


def waves(*levels, name="gemm", **details):
    """A case as `warpwatch run` records it, with one list of levels for each wave."""
    result = Case(name, "ms", processes=[], rounds=[], waves=[], **details)
    for number, wave in enumerate(map(case, levels)):
        result.values += wave.values
        result.processes += [100 * number + label for label in wave.processes]
        result.rounds += [100 * number + label for label in wave.rounds]
        result.waves += [number] * len(wave.values)
    return result


def compare(base, head, gate=None):
    return compare_runs(Run(list(base)), Run(list(head)), gate)


def judge(base, head, gate=None):
    (row,) = compare([base], [head], gate).rows
    return row


def result(comparison):
    return comparison.exit_status, comparison.conclusion
