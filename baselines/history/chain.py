"""The chain of paired ratios: what the code alone did from each run to the next."""

import math
from dataclasses import dataclass

import numpy as np

from warpwatch.baselines.history.series import Series
from warpwatch.baselines.history.steps import Floats

_Z = 2.0


@dataclass
class Chain:
    links: Floats
    """The change in log speed that leads to each run, or NaN where the chain is broken."""
    variances: Floats

    def total(self, first: int, last: int) -> tuple[float, float]:
        """The sum of the links, both ends included, and its standard error."""
        span = slice(first, last + 1)
        return float(self.links[span].sum()), math.sqrt(self.variances[span].sum())

    def shows(self, first: int, last: int, size: float) -> bool | None:
        """Whether these links hold a change of this size. None if they cannot tell."""
        total, error = self.total(first, last)
        if total / size >= 0.5:
            return True if abs(total) > _Z * error else None
        return False if abs(size - total) > _Z * error else None


def chain_of(series: Series) -> Chain:
    count = len(series.values)
    links, variances = [math.nan] * count, [0.0] * count
    ratios, errors = series.ratios.tolist(), series.errors.tolist()
    latest: dict[str | None, int] = {}
    for index, place in enumerate(series.places.tolist()):
        run = series.runs[place]
        if latest.get(run.commit) == index - 1:
            links[index] = 0.0
        elif (base := latest.get(run.base)) is not None:
            # Pushes in quick succession are measured against the same commit.
            links[index] = ratios[index] - sum(links[base + 1 : index])
            variances[index] = errors[index] ** 2 + sum(variances[base + 1 : index])
        latest[run.commit] = index
    return Chain(np.array(links), np.array(variances))
