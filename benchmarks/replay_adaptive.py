"""Replays the recordings through the adaptive loop: waves of 4 processes a side.

    python benchmarks/replay_adaptive.py [--trials N] [--waves N] [--rounds SCREEN LATER]

The recordings hold too few processes for five waves, so every wave draws its own rounds and its
own split from the same ones.
"""

import argparse

import numpy as np
from replay_recordings import HEADING, SLOWDOWNS, Score, recordings

from warpwatch.baselines.comparison import compare_runs
from warpwatch.records import Case, Run

PROCESSES = 4


def measure_until_settled(recording, factors, rng, schedule):
    """The final rows, and how many waves each took. `schedule` holds each wave's rounds."""
    base, head = (
        Run([Case(name, "us", processes=[], rounds=[], waves=[]) for name in recording.names])
        for _ in range(2)
    )
    doubtful, waves = range(len(factors)), np.zeros(len(factors))
    for wave, rounds in enumerate(schedule):
        process, round_ = np.indices((PROCESSES, rounds)).reshape(2, -1)
        times, _ = recording.draw(rng, rounds, 2 * PROCESSES)
        old, new = np.split(times, 2, axis=1)
        for row in doubtful:
            waves[row] += 1
            for run, values in ((base, old[row]), (head, new[row] * factors[row])):
                case = run.cases[row]
                case.values += values.ravel().tolist()
                case.processes += (process + wave * PROCESSES).tolist()
                case.rounds += (round_ + sum(schedule[:wave])).tolist()
                case.waves += [wave] * values.size
        rows = compare_runs(base, head).rows
        if not (doubtful := [at for at, row in enumerate(rows) if not row.settled]):
            break
    return rows, waves


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=150, help="for each device and phase")
    parser.add_argument("--waves", type=int, default=5)
    parser.add_argument("--rounds", type=int, nargs=2, default=(5, 15))
    options = parser.parse_args()
    schedule = [options.rounds[0], *[options.rounds[1]] * (options.waves - 1)]
    rng, score = np.random.default_rng(0), Score()
    for recording in recordings():
        for size in (0, *SLOWDOWNS) * options.trials:
            factors = recording.slowdowns(rng, size)
            rows, waves = measure_until_settled(recording, factors, rng, schedule)
            score.add_verdicts(recording, size, factors, [row.verdict for row in rows])
            if not size:
                score.add("covered", [row.interval[0] <= 0 <= row.interval[1] for row in rows])
                for timer in ("graph", "eager"):
                    score.add((recording.device, timer), waves[recording.timers == timer])
    print(HEADING, score.line("warpwatch, adaptive"), "", score.unchanged(), sep="\n")
    print(f"95% intervals that cover: {score['covered']:.1%}")
    for device in ("h100", "h200"):
        graph, eager = score[device, "graph"], score[device, "eager"]
        print(f"waves for an untouched row on the {device}: graph {graph:.2f}, eager {eager:.2f}")


if __name__ == "__main__":
    main()
