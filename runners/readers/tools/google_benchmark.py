"""Google Benchmark's JSON, CSV and console output, rocPRIM's included. The result is real time."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

from more_itertools import map_reduce

from warpwatch.records import Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.results import CLASH_RATIO, Results, metric, number, printable
from warpwatch.runners.readers.tools import google_benchmark_text as text
from warpwatch.runners.readers.tools.google_benchmark_text import Description, PrintedRow
from warpwatch.units import conversion

_NOT_COUNTERS = {
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index"),
    *("threads", "iterations", "real_time", "cpu_time"),
}
_STATISTICS = ("mean", "median", "stddev", "cv")
_SUFFIXES = tuple(f"_{statistic}" for statistic in _STATISTICS)


def detect(document: Document) -> bool:
    return _is_json(document) or text.detect(document)


def read(document: Document) -> Run:
    is_json = _is_json(document)
    entries = _json_entries(document.json) if is_json else text.entries(document)
    results = Results(document)
    for _, section in groupby(entries, key=attrgetter("section")):
        benchmarks, last = _grouped(_within_limit(results, section))
        for name in list(benchmarks):
            group = benchmarks.pop(name)  # The rows are freed as their cases are made.
            # Text that ends among a benchmark's repetitions lacks the aggregates that show them.
            if len(group) > 1 and _clashes(group, may_be_cut=not is_json and group[-1] is last):
                raise document.clash(name)
            _enter(results, name, group)
    return results.run()


def _within_limit(results: Results, section: Iterator[PrintedRow]) -> list[PrintedRow]:
    entries: list[PrintedRow] = []
    names: set[str] = set()
    while some := list(islice(section, 1000)):
        entries += some
        names.update(entry.name for entry in some if not entry.name.endswith(_SUFFIXES))
        results.expect(len(names))
    return entries


def _grouped(entries: list[PrintedRow]) -> tuple[dict[str, list[PrintedRow]], PrintedRow]:
    """The entries of each benchmark, and the last one of all."""
    _mark_aggregates(entries)
    timed = (entry for entry in entries if entry.aggregate not in ("BigO", "RMS"))
    return map_reduce(timed, attrgetter("name")), entries[-1]


def _is_json(document: Document) -> bool:
    return document.has_json("benchmarks") and (
        document.has_json("real_time") or document.has_json("context", "num_cpus")
    )


def _json_entries(body: Any) -> Iterator[PrintedRow]:
    for given in body["benchmarks"]:
        unit = given.get("time_unit", "ns")
        entry = PrintedRow(
            given.get("run_name", given["name"]), number(given.get("real_time")), unit
        )
        if "run_type" in given:
            entry.aggregate = given.get("aggregate_name", "")
            # For a time, `run_name` kept the aggregate's suffix.
            if entry.aggregate and entry.name == given["name"]:
                entry.name = entry.name.removesuffix(f"_{entry.aggregate}")
        if given.get("error_occurred"):
            entry.error = str(given.get("error_message") or "error")
        if given.get("skipped"):
            entry.skip = str(given.get("skip_message") or "skipped")
        entry.origin = given.get("family_index"), given.get("per_family_instance_index")
        entry.repetition = given.get("repetition_index")
        entry.describe = partial(_json_description, given, unit)
        yield entry


def _json_description(given: Any, unit: str) -> Description:
    metrics = {"cpu_time": metric(given.get("cpu_time"), unit)} | {
        key: metric(value, text.COUNTER_UNITS.get(key, ""))
        for key, value in given.items()
        if key not in _NOT_COUNTERS and type(value) in (int, float)
    }
    return metrics, printable(str(given.get("label") or ""))


def _mark_aggregates(entries: list[PrintedRow]) -> None:
    """Where only a suffix shows an aggregate. `reduce_mean` alone is a benchmark's own name."""
    counts = Counter(entry.name for entry in entries)
    previous = None
    for entry in entries:
        if entry.aggregate is None:
            stem, _, suffix = entry.name.rpartition("_")
            repeated = suffix in _STATISTICS and (
                counts[stem] > 1 or (counts[f"{stem}_mean"] and counts[f"{stem}_stddev"])
            )
            custom = previous and previous.aggregate in ("stddev", "cv") and previous.name == stem
            if suffix in ("BigO", "RMS") or repeated or custom:
                entry.name, entry.aggregate = stem, suffix
                if suffix not in _STATISTICS:
                    continue
        previous = entry


def _clashes(group: list[PrintedRow], *, may_be_cut: bool) -> bool:
    """Whether two benchmarks share the name, as against one that was repeated."""
    timed = [entry for entry in group if not (entry.aggregate or entry.error or entry.skip)]
    means = sum(entry.aggregate == "mean" for entry in group)
    if means > 1 or len({entry.origin for entry in group}) > 1:
        return True
    if len(timed) < 2 or any(entry.error for entry in group):
        return False
    if timed[0].repetition is not None:
        return len({entry.repetition for entry in timed}) < len(timed)
    if any(entry.aggregate for entry in group):
        return not group[-1].aggregate
    times = [entry.time * (conversion(entry.unit, "s") or 1) for entry in timed]
    return not may_be_cut or max(times) > min(times) * CLASH_RATIO


def _enter(results: Results, name: str, group: list[PrintedRow]) -> None:
    if len(group) == 1 and not ((only := group[0]).aggregate or only.error or only.skip):
        metrics, label = only.describe()
        results.add(name, [only.time], only.unit, metrics).label = label
        return
    if error := next((entry.error for entry in group if entry.error), ""):
        results.fail(name, error)
        return
    aggregates = {entry.aggregate: entry for entry in group if entry.aggregate}
    middle = aggregates.get("median") or aggregates.get("mean")
    samples = [entry for entry in group if not entry.aggregate and not entry.skip]
    if not samples and not middle:
        if skip := next((entry.skip for entry in group if entry.skip), ""):
            results.skip(name, skip)
        return
    typical = middle or samples[0]
    metrics, label = typical.describe()
    metrics |= {
        f"{statistic} real_time": metric(aggregates[statistic].time, aggregates[statistic].unit)
        for statistic in ("median", "mean", "stddev")
        if statistic in aggregates
    }
    samples = samples or [typical]
    times = [entry.time * (conversion(entry.unit, samples[0].unit) or 1) for entry in samples]
    results.add(name, times, samples[0].unit, metrics).label = label
