"""nccl-tests and rccl-tests. Each size gives a time out of place and one in place."""

import re

from warpwatch.records import Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.results import NUMBER, Results, metric, number

_HEADER = re.compile(r"# +size +count +type\b.*? (?:cpu)?time +(algbw +busbw.*)")
_PROBLEM = re.compile(r"(?:\S*[:\]])? *(\d+) +\d+ +([a-z]\w*)( +[a-z]+)? ")
_FIGURE = re.compile(rf"{NUMBER}|N/A")
_PLACES = ("out-of-place", "in-place")


def detect(document: Document) -> bool:
    return any(map(_HEADER.search, document.ends.lines_with(" busbw ")))


def read(document: Document) -> Run:
    results = Results(document)
    collective, titles, has_root = "", list[str](), False
    for line in document.lines():
        if started := re.search(r"# Collective test starting: (\S+)", line):
            collective = started[1].removesuffix("_perf")
        elif header := _HEADER.search(line):
            results.repeats = not titles  # Small sizes are rounded down to one size.
            titles = ["time", *re.split(r" +(?:cpu)?time ", header[1])[0].split()]
            has_root = " root " in line
        elif titles and (problem := _PROBLEM.match(line)):
            words = [collective, f"size={problem[1]}", problem[2], (problem[3] or "").strip()]
            cells = line[problem.end() :].split()
            if has_root and cells and (root := cells.pop(0)) != "-1":
                words.append(f"root={root}")
            name = " ".join(word for word in words if word not in ("", "none"))
            _enter(results, name, titles, cells if line.endswith("\n") else cells[:-1])
        elif bounds := re.search(r"Out of bounds values *: *(\d+) FAILED", line):
            results.check(collective or "result", "failed", f"{bounds[1]} values are wrong")
    return results.run()


def _enter(results: Results, name: str, titles: list[str], cells: list[str]) -> None:
    if len(cells) < 2 * len(titles) or not all(map(_FIGURE.fullmatch, cells[: 2 * len(titles)])):
        results.cut_off()
        return
    for place, figures in zip(_PLACES, (cells, cells[len(titles) :]), strict=True):
        row = dict(zip(titles, figures, strict=False))
        metrics = {title: metric(row[title], "GB/s") for title in ("algbw", "busbw")}
        if number(row.get("#wrong")) > 0:
            results.fail(f"{name} {place}", f"{row['#wrong']} values are wrong", metrics)
        else:
            results.add(f"{name} {place}", [row["time"]], "us", metrics)
