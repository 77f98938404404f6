"""Nsight Systems, Nsight Compute and rocprof. The result is the time of one launch of a kernel."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.tables.columns import Role
from warpwatch.runners.readers.tables.grid import Grid
from warpwatch.runners.readers.tables.layout import Layout, Layouts, Records

# A change may launch a kernel with another grid, so that counts only where a file has several.
_LAUNCH = r"(grid|block|workgroup)[ _]?(size|xyz)(_[xyz])?|(grd|blk)[xyz]|grd|wgr"
_CLOCK = re.compile(r"\d+(\.\d+)?")
_NCU_TIME = r"duration|gpu__time_(duration|active)\.(sum|avg)"
_NCU_LINES = ", Context ", ", Invocations "
_NCU_KERNEL = re.compile(
    r" *(\S.*?)(?: (\([\d, ]+\))x\([\d, ]+\))?, "
    r"(?:\d{4}-.*, |Block Size .*?, )?(?:Context|Device) \d+, "
)
_NCU_METRIC = re.compile(r" +(\S+(?: \S+)*)  +(?:([^\s\d]\S*) +)?(?:[\d.,]+ +){0,2}([\d.,]+) *\n")
"""A summary gives the minimum, the maximum and then the average."""


def _with_durations(grid: Grid) -> Grid:
    """The clock's readings are too long for a float."""
    start, end = (
        next(place for place, title in enumerate(grid.header) if re.match(edge, title))
        for edge in ("(?i)start_?t|begin_?ns", "(?i)end_?(t|ns)")
    )
    if grid.open_end and end == len(grid.header) - 1:
        grid = replace(grid, rows=grid.rows[:-1], cut=True, open_end=False)
    # Each of a launch's counters has a row.
    if "Counter_Name" in grid.header:
        grid.rows = list({(row[start], row[end]): row for row in grid.rows}.values())
    for row in grid.rows:
        timed = _CLOCK.fullmatch(row[start]) and _CLOCK.fullmatch(row[end])
        row.insert(0, str(Decimal(row[end]) - Decimal(row[start])) if timed else "")
    grid.header.insert(0, "launch (ns)")
    return _without_file_ids(grid)


def _without_file_ids(grid: Grid) -> Grid:
    """OpenMP puts the source file's inode in a kernel's name, and each checkout has its own."""
    ids = re.compile(r"(?<=^__omp_offloading)_[\da-f]+_[\da-f]+")
    grid.rows = [[ids.sub("", cell) for cell in row] for row in grid.rows]
    return grid


def _launch(kernel: str, size: str, metrics: list[tuple[str, str, str]]) -> dict[str, str]:
    """Units vary from launch to launch, so the time keeps its own in its cell."""
    record = {"Kernel Name": kernel, "Grid Size": size}
    for name, unit, value in metrics:
        if re.fullmatch(_NCU_TIME, name, re.IGNORECASE) and not (
            "active" in name and "Duration" in record
        ):
            record["Duration"] = f"{value} {unit}"
        elif name and name not in record:
            record[f"{name} ({unit})" if unit else name] = value
    return record


def _ncu_details(grid: Grid) -> Grid:
    launches: dict[tuple[str, ...], list[tuple[str, str, str]]] = defaultdict(list)
    for given in grid.records():
        row = defaultdict(str, {title.lower(): cell for title, cell in given.items()})
        key = row["kernel name"], row["grid size"], row["id"], row["block size"]
        value = row["metric value"] or row["average"]
        launches[key].append((row["metric name"], row["metric unit"], value))
    launched = Grid.of(_launch(key[0], key[1], metrics) for key, metrics in launches.items())
    return replace(launched, delimiter=grid.delimiter, cut=grid.cut or grid.open_end)


def _ncu_printed(document: Document) -> Iterator[dict[str, str]]:
    launches: list[tuple[str, str, list[tuple[str, str, str]]]] = []
    for line in document.lines_with("  ", *_NCU_LINES):
        if any(mark in line for mark in _NCU_LINES) and (kernel := _NCU_KERNEL.match(line)):
            launches.append((kernel[1], kernel[2] or "", []))
        elif launches and (figure := _NCU_METRIC.match(line)):
            launches[-1][2].append((figure[1], figure[2] or "", figure[3]))
    return (_launch(*launch) for launch in launches)


_NSYS = Layout(
    values=["avg|average", r"duration ?\(.*\)"],
    names=r"(kernel |range |api )?name|operation|range|category",
    roles={Role.TIE_BREAK: f"{_LAUNCH}|style"},
    units={r"average|m..imum|total time|stddev": "ns"},
)
NSYS = Layouts(
    replace(_NSYS, marks=["total time", r"time ?\(%\)", r"(avg|average)( \(.*\))?"], distinct=True),
    replace(_NSYS, marks=["corrid", r"duration ?\(.*\)", "name"], trace=True),
    replace(_NSYS, marks=["kavg", "kernel name"], values=["kavg"], distinct=True),
)

_NCU = Layout(
    values=[r"duration|.*_duration\.(sum|avg)", _NCU_TIME],
    names="kernel name",
    roles={Role.TIE_BREAK: "grid size"},
    trace=True,
)
NCU = Layouts(
    replace(_NCU, marks=["metric value", "kernel name"], reshape=_ncu_details, ragged=True),
    replace(_NCU, marks=["gpu__time_", _NCU_TIME, "kernel name"]),
    replace(_NCU, marks=["metric unit", "kernel name", "average"], reshape=_ncu_details),
    *(Records(mark, _ncu_printed, _NCU) for mark in _NCU_LINES),
)

_ROCPROF = Layout(
    values=[r"average ?(ns|\(.*\))", r"launch \(ns\)"],
    names=r"(kernel_?)?name|function|direction",
    untitled="direction",
    roles={Role.TIE_BREAK: _LAUNCH, Role.IGNORED: r".*(_id|timestamp)|(begin|end|disp|comp)\w*ns"},
    units={"stddev|.*ns": "ns", "percentage": "%"},
)
_ROCPROF_CLOCK = "start_?timestamp|begin_?ns", "end_?(timestamp|ns)"
ROCPROF = Layouts(
    replace(
        _ROCPROF,
        marks=["calls", "name", _ROCPROF.values[0]],
        reshape=_without_file_ids,
        distinct=True,
    ),
    *(
        replace(_ROCPROF, marks=[*marks, *_ROCPROF_CLOCK], reshape=_with_durations, trace=True)
        for marks in (["kernel", "kernel_?name"], ["_timestamp", "function|direction"])
    ),
)
