"""Time and memory of `warpwatch compare` on large samples tables: 160 samples a case and side.

python benchmarks/scale.py [CASES ...]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from command_cost import cost_of

PROCESSES, ROUNDS = 8, 20


def write_table(path, cases, seed, slowed):
    """Every hundredth case is `slowed` times slower."""
    rng = np.random.default_rng(seed)
    labels = [f"us,{process},{round_}" for process in range(PROCESSES) for round_ in range(ROUNDS)]
    with path.open("w") as table:
        table.write("case,value,unit,process,round\n")
        for case in range(cases):
            noise = rng.normal(0, 0.005, (PROCESSES, 1)) + rng.normal(0, 0.01, (PROCESSES, ROUNDS))
            times = (10 + case % 90) * np.exp(noise.ravel()) * (1 if case % 100 else slowed)
            table.writelines(
                f"gemm/{case},{value:.4f},{label}\n"
                for value, label in zip(times.tolist(), labels, strict=True)
            )


def measure(cases, folder):
    base, head, result = folder / "base.csv", folder / "head.csv", folder / "result.json"
    write_table(base, cases, 1, 1.0)
    write_table(head, cases, 2, 1.1)
    with result.open("w") as output:
        cost = cost_of("compare", base, head, "--format", "json", stdout=output)
    red = sum(row["verdict"] == "slower" for row in json.loads(result.read_text())["cases"])
    planted = len(range(0, cases, 100))
    print(f"| {cases:,} | {cost} | {red}, of {planted} planted |", flush=True)


def main():
    print("| Cases | Wall time | CPU time | Peak memory | Red rows |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for cases in map(int, sys.argv[1:] or (1000, 10_000)):
            measure(cases, Path(folder))


if __name__ == "__main__":
    main()
