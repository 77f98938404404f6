"""How strong a row's evidence must be, so that a whole report rarely holds a false alarm."""

import numpy as np

from warpwatch.baselines.groups import Floats, Groups, Ints
from warpwatch.baselines.levels import Levels

LEVEL_GAP = 0.75
"""Processes stand on two levels if one gap takes up this share of their range."""
SIMILAR_GAP = 0.8


def threshold(exposures: Floats, alpha: float) -> float:
    """The largest p-value that may count, for rows that share `alpha`.

    A row's exposure is the chance that noise alone carries it past the smallest change of
    interest. It can raise a false alarm no more often than that, so steady rows use up next to
    nothing, and the others share the rest equally, as in Bonferroni's rule.
    """
    if not len(exposures):
        return alpha
    ordered = np.sort(exposures)
    spent = np.cumsum(ordered) - ordered
    return float(np.max((alpha - spent) / np.arange(len(ordered), 0, -1)))


def share_of_look(looks: Floats | Ints) -> Floats:
    """1/3, 1/6, 1/10 and so on: however many looks follow, the shares add up to 1."""
    look = np.maximum(looks, 1.0)
    share: Floats = 2 / ((look + 1) * (look + 2))
    return share


def chance_of_split(levels: Levels, shift: Floats, processes: Floats) -> Floats:
    """For each row, the chance that two-level processes gave some row so large a shift by luck.

    When all of the base's processes land on one level and all of the head's on the other, the
    row looks like a steady change. Only the rows that show both levels on one side tell how many
    chances of that the report had.
    """
    gaps = np.sort(_level_gaps(levels, len(shift)))
    rivals = len(gaps) - np.searchsorted(gaps, SIMILAR_GAP * np.abs(shift), side="right")
    chance: Floats = rivals * 0.5**processes
    return chance


def _level_gaps(levels: Levels, row_count: int) -> Floats:
    """How far apart each row's two levels are, or 0 if it shows none."""
    waves = Groups.by(levels.row, levels.wave)
    owners, steps = waves.steps(levels.level)
    gap, extent = owners.largest(steps), owners.sum(steps)
    middle = waves.largest(levels.level, -np.inf) - extent / 2
    high = levels.level > middle[waves.index]
    both_common = np.minimum(waves.sum(high), waves.sum(~high)) >= np.maximum(2, waves.sizes / 5)
    by_side = np.isin(waves.mean(high == levels.on_head), (0, 1))
    two_levels = (gap > LEVEL_GAP * extent) & both_common & ~by_side
    return Groups(waves.shared(levels.row), row_count).largest(gap * two_levels)
