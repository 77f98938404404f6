"""pytest-benchmark's JSON, and the tables that it prints."""

import re
from typing import Any

from warpwatch.records import Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.results import Results, metric

_TIMES = ("median", "mean", "min", "max", "stddev", "iqr")
_HEADER = re.compile(r"Name \(time in (\w+)\) +(.*)")
_RATIO = re.compile(r" \((?:[\d.]+|>[\d.]+|inf)\)")


def detect(document: Document) -> bool:
    return document.has_json("machine_info", "benchmarks") or "Name (time in " in document


def read(document: Document) -> Run:
    results = Results(document)
    if document.has_json("benchmarks"):
        for benchmark in document.json["benchmarks"]:
            _enter(results, benchmark.get("fullname") or benchmark["name"], benchmark["stats"])
    else:
        _read_tables(document, results)
    return results.run()


def _enter(results: Results, name: str, stats: Any) -> None:
    if name in results:
        raise results.clash(name)
    data = stats.get("data") or []
    whole = len(data) == stats.get("rounds") and all(type(x) in (int, float) for x in data)
    metrics = {key: metric(stats[key], "s") for key in _TIMES if key in stats}
    metrics["ops"] = metric(stats.get("ops"), "ops/s")
    results.add(name, data if whole else [stats["median"]], "s", metrics)


def _read_tables(document: Document, results: Results) -> None:
    unit, columns = "", []
    for line in document.lines():
        if header := _HEADER.match(line):
            unit, columns = header[1], re.sub(r" \(\w+/s\)", "", header[2]).lower().split()
        elif not line.strip() or line.startswith(("Legend", "=")):
            columns = []
        elif columns and line.endswith("\n") and not line.startswith("--"):
            name, *cells = _RATIO.sub("", line).replace("\n", "").rsplit(maxsplit=len(columns))
            row = dict(zip(columns, (cell.replace(",", "") for cell in cells), strict=False))
            metrics = {key: metric(row[key], unit) for key in _TIMES if key in row}
            if len(cells) == len(columns) and (main := next(iter(metrics.values()), None)):
                if name in results:
                    raise results.clash(name)
                results.add(name, [main.value], unit, metrics)
    for line in document.lines_with("FAILED "):
        name = line.partition(" - ")[0].strip().rpartition("::")[2]
        if name in results:
            results.fail(name, line.strip())
