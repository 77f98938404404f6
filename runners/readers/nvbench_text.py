"""NVBench's CSV, and the log and tables of its Markdown."""

import re

from warpwatch.records import Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.results import NUMBER, Results, metric, number
from warpwatch.runners.readers.rows import rows_under
from warpwatch.tables import split_row

_CSV_HEADER = "Benchmark,Device,Device Name"
_RUN = re.compile(r"Run: +\[\d+/\d+\] (.*?)(?: \[(.*)\])?\s*\n")
_COLD = re.compile(rf"Pass: Cold: ({NUMBER})ms GPU(?:, ({NUMBER})ms CPU)?")
_TABLE = re.compile(r"\| *Samples *\| *CPU Time *\| *Noise *\|")
_DURATION = re.compile(rf"({NUMBER}) (ns|us|ms|s)")
_UNITS = {"sec": "s", "bytes": "B", "bytes/sec": "B/s", "elem/sec": "items/s", "%": ""}
_COLD_TIMER = "nvbench cold"


def detect(document: Document) -> bool:
    lines = document.lines_with("Pass: Cold: ", "CPU Time")
    return _CSV_HEADER in document or any(_COLD.search(ln) or _TABLE.search(ln) for ln in lines)


def read(document: Document) -> Run:
    results = Results(document)
    if _CSV_HEADER in document:
        _read_csv(document, results)
    elif "Pass: Cold: " in document:
        _read_log(document, results)
    else:
        _read_tables(document, results)
    return results.run()


def enter_skip(results: Results, name: str, reason: str) -> None:
    """NVBench files a benchmark that threw as skipped."""
    if "Unexpected error" in reason:
        results.fail(name, reason)
    else:
        results.skip(name, reason)


def _read_csv(document: Document, results: Results) -> None:
    for row in rows_under(document, ("Benchmark", "Device", "Skipped")):
        words, metrics = [row.pop("Benchmark"), f"Device={row.pop('Device')}"], {}
        device, skipped = row.pop("Device Name"), row.pop("Skipped") == "Yes"
        for column, cell in sorted(row.items()):
            label, _, unit = column.removesuffix(")").rpartition(" (")
            if cell and (unit in _UNITS or column in ("Samples", "Noise", "BWUtil")):
                metrics[label or column] = metric(cell, _UNITS.get(unit, ""))
            elif cell and f"{column} (pow2)" not in row:
                words.append(f"{label if unit == 'pow2' else column}={cell}")
        name = " ".join(words)
        if skipped:
            results.skip(name, "skipped")
        elif "GPU Time" in metrics:
            results.add(name, [metrics["GPU Time"].value], "s", metrics).timer = _COLD_TIMER
        else:
            results.fail(name, "NVBench recorded no GPU time")
        results.case(name).device = device or None


def _read_log(document: Document, results: Results) -> None:
    name = ""
    for line in document.lines_with("Run: ", "Pass: Cold: ", "Skip: ", "Fail: "):
        if run := _RUN.search(line):
            name = " ".join(filter(None, run.groups()))
        elif name and (cold := _COLD.search(line)):
            metrics = {"cpu time": metric(cold[2], "ms")} if cold[2] else {}
            results.add(name, [cold[1]], "ms", metrics).timer = _COLD_TIMER
        elif name and "Skip: " in line:
            enter_skip(results, name, line.partition("Skip: ")[2].strip())
        elif name and "Fail: " in line:
            results.fail(name, line.partition("Fail: ")[2].strip() or "failed")
    if name and name not in results:
        results.fail(name, "the benchmark crashed, or the log ends before its result")


def _read_tables(document: Document, results: Results) -> None:
    """Nothing marks where the axes end, so all columns before the samples name the case."""
    benchmark, device, header = "", "", []
    for line in document.lines_with("## ", "|"):
        if line.startswith("## "):
            benchmark = line[3:].strip()
        elif heading := re.match(r"### \[(\d+)\]", line):
            device = f"Device={heading[1]}"
        elif _TABLE.search(line):
            header = split_row(line, "|")
        elif "GPU Time" in header and len(cells := split_row(line, "|")) == len(header):
            time = _DURATION.fullmatch(cells[header.index("GPU Time")])
            axes = zip(header[: header.index("Samples")], cells, strict=False)
            words = [benchmark, device, *(f"{key}={cell.split(' = ')[0]}" for key, cell in axes)]
            if time:
                name = " ".join(filter(None, words)) or "result"
                results.add(name, [number(time[1])], time[2]).timer = _COLD_TIMER
