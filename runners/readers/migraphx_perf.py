"""`migraphx-driver perf`, whose result is its rate, and `migraphx-driver time`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from warpwatch.records import Metric, Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.migraphx_driver import driver_runs, run_names
from warpwatch.runners.readers.results import NUMBER, Results, metric

_RATE = re.compile(rf"\bRate: ({NUMBER})(?: inferences)?/sec")
_TOTAL = re.compile(rf"\bTotal time: ({NUMBER})ms")
_BATCH = re.compile(r"\bBatch size: (\d+)\s")
_STATISTIC = re.compile(
    rf"\b(Min|Max|Mean|Median|Total instructions time|Overhead time|Compilation time): ({NUMBER})ms"
)
_PERCENTILES = re.compile(r"Percentiles \(([^)]*)\): \(([^)]*)\)")
_PHRASES = ("Rate: ", " time: ", "Batch size: ", "Percentiles (")


@dataclass
class _Report:
    batch: int | None = None
    metrics: dict[str, Metric] = field(default_factory=dict)


def detect(document: Document) -> bool:
    lines = document.lines_with("Rate: ", "Total time: ")
    return any(_RATE.search(line) or _TOTAL.search(line) for line in lines) or (
        "Running performance report" in document
    )


def read(document: Document) -> Run:
    results = Results(document)
    runs = [
        run for run in driver_runs(document, *_PHRASES) if run.subcommand in ("", "perf", "time")
    ]
    for name, run in zip(run_names(runs, "migraphx-driver perf"), runs, strict=True):
        reports = list(_reports(run.lines))
        for report in reports:
            if rate := report.metrics.get("rate"):
                results.add(name, [rate.value], rate.unit, report.metrics, report.batch)
            else:
                # `time` waits only once, after all runs, so its figure is not that of `perf`.
                timed = name.replace("migraphx-driver perf", "migraphx-driver time")
                results.add(timed, [report.metrics["total time"].value], "ms", report.metrics)
        if not reports and (run.subcommand or run.model):
            batch = re.search(r"--batch[ =](\d+)", run.arguments)
            size = None if run.subcommand == "time" else int(batch[1]) if batch else 1
            results.fail(name, "the driver crashed, or the log ends before its report", batch=size)
    return results.run()


def _reports(lines: list[str]) -> Iterator[_Report]:
    reports = [_Report()]
    for line in lines:
        batch, rate, total = _BATCH.search(line), _RATE.search(line), _TOTAL.search(line)
        metrics = reports[-1].metrics
        if ((batch or rate) and "rate" in metrics) or (
            (batch or rate or total) and "total time" in metrics
        ):
            reports.append(_Report())
        report = reports[-1]
        if batch:
            report.batch = int(batch[1])
        if rate:
            report.metrics["rate"] = metric(rate[1], "inferences/s")
        if total:
            report.metrics["total time"] = metric(total[1], "ms")
        report.metrics |= _statistics(line)
    return (report for report in reports if report.metrics.keys() & {"rate", "total time"})


def _statistics(line: str) -> dict[str, Metric]:
    if match := _PERCENTILES.search(line):
        pairs = zip(match[1].split(","), match[2].split(","), strict=False)
        return {f"p{level.strip('% ')}": metric(time.strip("ms "), "ms") for level, time in pairs}
    return {name.lower(): metric(time, "ms") for name, time in _STATISTIC.findall(line)}
