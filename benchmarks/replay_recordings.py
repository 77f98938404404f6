"""The recordings in benchmarks/data, and the scores of a rule that is replayed on them."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

SLOWDOWNS = (0.03, 0.05, 0.10)
SLOWED_ROWS = 5
AT_TOLERANCE = 0.05


@dataclass
class Recording:
    """One phase on one device. `times` and `clocks` are indexed by row, process and round."""

    device: str
    names: list[str]
    timers: np.ndarray
    times: np.ndarray
    clocks: np.ndarray

    def draw(self, rng, rounds, processes=None):
        """Consecutive rounds of processes in random order: the base's half, then the head's."""
        first = rng.integers(self.times.shape[2] - rounds + 1)
        order = rng.permutation(self.times.shape[1])[:processes]
        return (table[:, order, first : first + rounds] for table in (self.times, self.clocks))

    def slowdowns(self, rng, size):
        """Each row's factor on the head's time."""
        factors = np.ones(len(self.names))
        factors[rng.choice(len(factors), SLOWED_ROWS, replace=False)] += size
        return factors


def recordings():
    for path in sorted((Path(__file__).parent / "data").glob("h*.csv.gz")):
        for _, phase in pd.read_csv(path).groupby("phase"):
            phase = phase.sort_values(["case", "timer", "process", "round"])
            rows = phase[["case", "timer"]].drop_duplicates()
            shape = (len(rows), phase["process"].nunique(), phase["round"].nunique())
            yield Recording(
                path.name.partition(".")[0],
                list(rows["case"] + "/" + rows["timer"]),
                rows["timer"].to_numpy(),
                phase["us_per_call"].to_numpy().reshape(shape),
                phase["sm_mhz"].to_numpy().reshape(shape),
            )


class Score:
    """Shares, by name, over many pull requests."""

    def __init__(self):
        self._seen = defaultdict(list)

    def add(self, name, outcomes):
        self._seen[name].extend(np.atleast_1d(outcomes))

    def __getitem__(self, name):
        return float(np.mean(self._seen[name]))

    def add_verdicts(self, recording, size, factors, verdicts):
        verdicts = np.array(verdicts)
        if not size:
            self.add("false red", (verdicts == "slower").any())
            self.add(f"unchanged on {recording.device}", verdicts == "unchanged")
            return
        for timer in ("graph", "eager"):
            self.add(
                (timer, size), verdicts[(factors > 1) & (recording.timers == timer)] == "slower"
            )
        if size == AT_TOLERANCE:
            self.add("missed", verdicts[factors > 1] == "unchanged")

    def line(self, rule):
        caught = [f"{self[timer, size]:.1%}" for timer in ("graph", "eager") for size in SLOWDOWNS]
        return "| " + " | ".join([rule, f"{self['false red']:.2%}", *caught]) + " |"

    def unchanged(self):
        return (
            f"called unchanged: {self['missed']:.1%} of 5% slowdowns; of untouched rows, "
            f"{self['unchanged on h100']:.1%} on the H100 and "
            f"{self['unchanged on h200']:.1%} on the H200"
        )


HEADING = (
    "| Rule | Unchanged PRs with a red row | Graph 3% | 5% | 10% | Eager 3% | 5% | 10% |\n"
    "|---|---|---|---|---|---|---|---|"
)
