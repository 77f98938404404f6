"""onnxruntime_perf_test. The result is the average time of an inference."""

import re

from warpwatch.records import Metric, Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.results import NUMBER, Results, metric

_AVERAGE = re.compile(rf"Average (?:inference )?time cost(?: total)?: *({NUMBER}) *ms")
_LATENCY = re.compile(rf"\b(Min|Max|P\d+) Latency(?: is|:) *({NUMBER}) *s")
_ONCE = re.compile(rf"(Session creation|First inference) time cost: *({NUMBER}) *(ms|s)")
_THROUGHPUT = re.compile(rf"Number of inferences per second: *({NUMBER})\s")
_MEMORY = re.compile(r"Peak working set size: *(\d+)\s")


def detect(document: Document) -> bool:
    return any(map(_AVERAGE.search, document.lines_with("Average ")))


def read(document: Document) -> Run:
    results = Results(document)
    first_run: dict[str, Metric] = {}
    for line in document.lines_with(" time cost", " Latency", "per second", "working set"):
        figures = _figures(line)
        if "average" in first_run and figures.keys() & {"average", "session creation"}:
            break
        first_run |= figures
    for average in filter(None, map(_AVERAGE.search, document.lines_with("Average "))):
        results.add("onnxruntime_perf_test", [average[1]], "ms", first_run)
    return results.run()


def _figures(line: str) -> dict[str, Metric]:
    if match := _AVERAGE.search(line):
        return {"average": metric(match[1], "ms")}
    if match := _LATENCY.search(line):
        return {match[1].lower(): metric(match[2], "s")}
    if match := _ONCE.search(line):
        return {match[1].lower(): metric(match[2], match[3])}
    if match := _THROUGHPUT.search(line):
        return {"throughput": metric(match[1], "inferences/s")}
    if match := _MEMORY.search(line):
        return {"peak working set": metric(match[1], "B")}
    return {}
