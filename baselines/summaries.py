"""Figures beside the rows: each suite's mean change, peak memory and build time."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from warpwatch.baselines.results import ResourceChange, Row, Summary, build_failed
from warpwatch.records import PEAK_MEMORY, Run
from warpwatch.units import conversion

# A change is material if it passes both a share and an amount. Allocators round to 2 MiB,
# and a build's time depends on what else the machine does.
MEMORY_SHARE, MEMORY_BYTES = 0.05, 2 * 2**20
BUILD_SHARE, BUILD_SECONDS = 0.25, 30.0


def summarise(rows: Sequence[Row]) -> list[Summary]:
    logs: dict[tuple[str, str | None], list[float]] = defaultdict(list)
    for row in rows:
        if row.compared and not row.figure and row.change is not None and row.change > -1:
            logs[row.key.suite, row.device].append(math.log1p(row.change))
    return [
        Summary(suite, device, math.expm1(fmean(changes)), len(changes))
        for (suite, device), changes in logs.items()
    ]


def resource_changes(base: Run, head: Run, rows: Sequence[Row]) -> list[ResourceChange]:
    return [*_build_time(base, head), *(change for row in rows for change in _peak_memory(row))]


def _build_time(base: Run, head: Run) -> Iterator[ResourceChange]:
    if base.build and head.build and not (build_failed(base) or build_failed(head)):
        old, new = base.build.seconds, head.build.seconds
        if old is not None and new is not None and _material(old, new, BUILD_SHARE, BUILD_SECONDS):
            yield ResourceChange("build time", None, None, old, new, "s")


def _peak_memory(row: Row) -> Iterator[ResourceChange]:
    if row.figure or row.other_hardware or row.base is None or row.head is None:
        return
    old, new = row.base.metrics.get(PEAK_MEMORY), row.head.metrics.get(PEAK_MEMORY)
    if old is None or new is None or old.value is None or new.value is None:
        return
    if (factor := conversion(old.unit, new.unit)) is None:
        return
    least = MEMORY_BYTES * (conversion("B", new.unit) or 0)
    if _material(old.value * factor, new.value, MEMORY_SHARE, least):
        yield ResourceChange(
            PEAK_MEMORY, row.key, row.device, old.value * factor, new.value, new.unit
        )


def _material(old: float, new: float, share: float, amount: float) -> bool:
    return math.inf > abs(new - old) > max(share * old, amount)
