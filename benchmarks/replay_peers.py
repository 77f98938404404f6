"""Other tools' rules for "slower", called in their own packages.

Each takes one row's times by process and round for both sides, and the clocks of both together.
"""

import numpy as np
from asv.commands.compare import _is_result_better
from asv_runner.statistics import compute_stats
from cuda.bench.scripts import nvbench_compare_robust as nvbench
from pyperf._utils import is_significant
from scipy.stats import mannwhitneyu


def band(base, head, _):
    """One process a side, one after the other, as a bot with a stored baseline measures."""
    half = base.shape[1] // 2
    return base[0, :half].mean() / head[0, half:].mean() - 1 < -0.05


def mann_whitney(base, head, _):
    return np.median(head) > np.median(base) and mannwhitneyu(base, head, axis=None).pvalue < 0.05


def asv(base, head, _):
    old, new = base.ravel().tolist(), head.ravel().tolist()
    (old_value, old_stats), (new_value, new_stats) = compute_stats(old, 1), compute_stats(new, 1)
    return _is_result_better(old_value, new_value, (old_stats, old), (new_stats, new), 1.1)


def pyperf(base, head, _):
    significant, score = is_significant(base.ravel().tolist(), head.ravel().tolist())
    return significant and score < 0


def nvbench_robust(base, head, clocks):
    old, new = map(_nvbench_timing, (base, head), np.split(clocks, 2))
    return nvbench.compare_gpu_timings(old, new).status is nvbench.ComparisonStatus.SLOW


def _nvbench_timing(times, clocks):
    low, first, median, third, high = np.percentile(times, [0, 25, 50, 75, 100])
    mean, deviation = times.mean(), times.std(ddof=1)
    return nvbench.GpuTimingData(
        minimum=low,
        maximum=high,
        mean=mean,
        stdev=deviation,
        stdev_relative=deviation / mean,
        first_quartile=first,
        median=median,
        third_quartile=third,
        interquartile_range=third - first,
        interquartile_range_relative=(third - first) / median,
        sm_clock_rate_mean=clocks.mean() * 1e6,
    )


RULES = {
    "±5% band, one process a side": band,
    "Mann-Whitney at 0.05": mann_whitney,
    "asv 0.6.6": asv,
    "pyperf 2.11.0": pyperf,
    "NVBench 0.3.0, robust": nvbench_robust,
}
