"""Scores the change points against planted steps and labelled series, beside Apache Otava.

    python benchmarks/change_points.py DATA [--otava PYTHON] [--split tune]

DATA holds planted.py, gpu_history/cuda_jl.csv and labelled/mozilla_talos/*.json. The series go
through `warpwatch history changes` as a table, with the default settings.
"""

import argparse
import csv
import json
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

MARGIN = 5
OTAVA = """
import json, sys
from otava.analysis import compute_change_points
found = [
    compute_change_points(values, window_len=50, max_pvalue=0.001, min_magnitude=float(sys.argv[1]))
    for values in json.load(sys.stdin)
]
json.dump([[int(point.index) for point in points] for points, _ in found], sys.stdout)
"""


def with_warpwatch(series):
    with TemporaryDirectory() as folder:
        table = Path(folder, "history.csv")
        with table.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["commit", "case", "value", "unit"])
            for case, values in enumerate(series):
                writer.writerows([f"{case}-{at}", case, v, "ns"] for at, v in enumerate(values))
        command = [sys.executable, "-P", "-m", "warpwatch", "history", "changes", table]
        output = subprocess.check_output([*command, "--format", "json"], cwd=folder)
    found = [[] for _ in series]
    for change in json.loads(output)["changes"]:
        found[int(change["case"])].append(int(change["commit"].partition("-")[2]))
    return found


def with_otava(python, smallest):
    def detect(series):
        command = [python, "-W", "ignore", "-c", OTAVA, str(smallest)]
        return json.loads(subprocess.check_output(command, input=json.dumps(series), text=True))

    return detect


def matches(found, labels):
    """One to one, at most MARGIN runs apart."""
    left = list(found)
    for label in labels:
        if near := [at for at in left if abs(at - label) <= MARGIN]:
            left.remove(min(near, key=lambda at: abs(at - label)))
    return len(found) - len(left)


def score(found, labels):
    pairs = list(zip(found, labels, strict=True))
    hits = sum(matches(*pair) for pair in pairs)
    detections, truths = sum(map(len, found)), sum(map(len, labels))
    flat = [bool(points) for points, truth in pairs if not truth]
    flagged = f"{sum(flat)} of {len(flat)}" if flat else ""
    figures = (hits / max(detections, 1), hits / truths, 2 * hits / (detections + truths))
    return " | ".join([str(detections), *(f"{figure:.3f}" for figure in figures), flagged])


def data_sets(data, split):
    planted = runpy.run_path(str(data / "planted.py"))["planted"]
    for seed in range(3):
        series = planted(data / "gpu_history/cuda_jl.csv", seed, split)
        yield f"planted, seed {seed}", [(values.tolist(), steps) for values, steps in series]
    if split == "score":
        files = sorted(data.glob("labelled/mozilla_talos/*.json"))
        documents = [json.loads(path.read_text()) for path in files]
        yield "Talos", [(d["values"], d["labels"]["upstream_test"]) for d in documents]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--otava", help="a Python that has requirements-history.txt")
    parser.add_argument("--split", choices=["tune", "score"], default="score")
    arguments = parser.parse_args()
    detectors = {"warpwatch": with_warpwatch}
    if arguments.otava:
        detectors["Otava"] = with_otava(arguments.otava, 0)
        detectors["Otava, 5% minimum"] = with_otava(arguments.otava, 0.05)
    print("| Set | Detector | Found | Precision | Recall | F1 | Flat series flagged |")
    print("|---|---|---:|---:|---:|---:|---:|")
    for name, labelled in data_sets(arguments.data, arguments.split):
        series, labels = zip(*labelled, strict=True)
        for detector, detect in detectors.items():
            print(f"| {name} | {detector} | {score(detect(series), labels)} |", flush=True)


if __name__ == "__main__":
    main()
