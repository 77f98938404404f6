"""Replays recorded timings of identical code as pull requests, through `warpwatch.compare`.

    python benchmarks/replay.py [--trials N] [--peers]

A trial takes 20 consecutive rounds and splits the processes at random into two sides. It is judged
as it is, and again with the head's times in 5 random rows multiplied by 1.03, 1.05 and 1.10.
`--peers` judges the same trials by other tools' rules, and needs benchmarks/requirements.txt.
"""

import argparse

import numpy as np
import pandas as pd
from replay_recordings import HEADING, SLOWDOWNS, Score, recordings

import warpwatch

ROUNDS = 20


def trials(count):
    rng = np.random.default_rng(0)
    for recording in recordings():
        for _ in range(count):
            times, clocks = recording.draw(rng, ROUNDS)
            base, head = np.split(times, 2, axis=1)
            for size in (0, *SLOWDOWNS):
                factors = recording.slowdowns(rng, size)
                yield recording, size, factors, base, head * factors[:, None, None], clocks


def samples_table(names, times):
    row, process, round_ = np.indices(times.shape).reshape(3, -1)
    columns = {"case": np.array(names, dtype=object)[row], "value": times.ravel(), "unit": "us"}
    return pd.DataFrame(columns | {"process": process, "round": round_})


def replay_warpwatch(count):
    score = Score()
    for recording, size, factors, base, head, _ in trials(count):
        tables = (samples_table(recording.names, side) for side in (base, head))
        by_name = {row["name"]: row for row in warpwatch.compare(*tables).to_dict()["cases"]}
        rows = [by_name[name] for name in recording.names]
        score.add_verdicts(recording, size, factors, [row["verdict"] for row in rows])
        if not size:
            score.add("covered", [row["interval"][0] <= 0 <= row["interval"][1] for row in rows])
    print(score.line("warpwatch, one look"))
    print(f"\n{score.unchanged()}\n95% intervals that cover: {score['covered']:.1%}")


def replay_peers(count):
    from replay_peers import RULES

    for name, rule in RULES.items():
        score = Score()
        for recording, size, factors, base, head, clocks in trials(count):
            verdicts = ["unchanged"] * len(factors)
            for row in np.flatnonzero(factors > 1) if size else range(len(factors)):
                if rule(base[row], head[row], clocks[row]):
                    verdicts[row] = "slower"
            score.add_verdicts(recording, size, factors, verdicts)
        print(score.line(name), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300, help="for each device and phase")
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    print(HEADING)
    (replay_peers if options.peers else replay_warpwatch)(options.trials)


if __name__ == "__main__":
    main()
