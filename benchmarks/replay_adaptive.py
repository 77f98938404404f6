"""Replays the recordings through the adaptive loop, with the default settings of `warpwatch run`.

    python benchmarks/replay_adaptive.py [--trials N] [--waves N]

Each row takes the rounds that the live loop would give it: `eager` rows those of the events timer.
The recordings hold too few processes for five waves, so every wave draws its own rounds and its
own split from the same ones.
"""

import argparse

import numpy as np
from replay_recordings import HEADING, SLOWDOWNS, Score, recordings

from warpwatch.baselines.comparison import compare_runs
from warpwatch.records import Case, Run
from warpwatch.runners.python_suites.blocks import LONG_CALL, Blocks
from warpwatch.settings.measure import MeasureSettings

DEFAULTS = MeasureSettings()
PROCESSES = DEFAULTS.processes
LIVE_TIMERS = {"graph": "graph", "eager": "events"}


def live_blocks(recording):
    seconds = np.median(recording.times, axis=(1, 2)) / 1e6
    return [
        Blocks(LIVE_TIMERS[timer], caches=(), calls=1, host_calls=1, long_calls=call >= LONG_CALL)
        for timer, call in zip(recording.timers, seconds, strict=True)
    ]


def measure_until_settled(recording, blocks, factors, rng, max_waves):
    """The final rows, and how many waves each took."""
    base, head = (
        Run([Case(name, "us", processes=[], rounds=[], waves=[]) for name in recording.names])
        for _ in range(2)
    )
    doubtful, waves = range(len(factors)), np.zeros(len(factors))
    for wave in range(max_waves):
        rounds = [row.rounds(confirming=wave > 0) for row in blocks]
        times, _ = recording.draw(rng, max(rounds), 2 * PROCESSES)
        for row in doubtful:
            waves[row] += 1
            process, round_ = np.indices((PROCESSES, rounds[row])).reshape(2, -1)
            old, new = np.split(times[row, :, : rounds[row]], 2)
            for run, values in ((base, old), (head, new * factors[row])):
                case = run.cases[row]
                case.values += values.ravel().tolist()
                case.processes += (process * max_waves + wave).tolist()
                case.rounds += (round_ * max_waves + wave).tolist()
                case.waves += [wave] * values.size
        rows = compare_runs(base, head).rows
        if not (doubtful := [at for at, row in enumerate(rows) if not row.settled]):
            break
    return rows, waves


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=150, help="for each device and phase")
    parser.add_argument("--waves", type=int, default=DEFAULTS.max_waves, help="measure.max_waves")
    options = parser.parse_args()
    rng, score = np.random.default_rng(0), Score()
    for recording in recordings():
        blocks = live_blocks(recording)
        for size in (0, *SLOWDOWNS) * options.trials:
            factors = recording.slowdowns(rng, size)
            rows, waves = measure_until_settled(recording, blocks, factors, rng, options.waves)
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
