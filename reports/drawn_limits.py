"""The dashed lines of a sweep's plot: the launch floor and the memory's bandwidth."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from warpwatch.reports.numbers import counted, with_prefix
from warpwatch.reports.sweeps import Ceiling, Floor

INK, GREY = "#424a53", "#8c959f"

_DASHES: dict[str, Any] = {"linestyle": "--", "color": GREY, "linewidth": 1, "zorder": 1}


def draw_ceiling(axes: Axes, ceiling: Ceiling, floor: Floor | None, right: float) -> None:
    """On the bandwidth panel, from the size at which memory takes over from the launch."""
    level, (left, _), (_, top) = ceiling.bytes_per_second / 1e9, axes.get_xlim(), axes.get_ylim()
    start = max(left, ceiling.beyond, floor.seconds * ceiling.bytes_per_second if floor else 0)
    label = f"memory limit: {with_prefix(ceiling.bytes_per_second, 'B/s')}"
    if ceiling.beyond:
        label += f" beyond {with_prefix(ceiling.beyond, 'B')} of cache"
    if level > top:
        label += ", far above"
    elif start < right:
        axes.plot([start, right], [level, level], **_DASHES)
    place = (right, level if level < top and start < right else 0.95 * top)
    axes.annotate(label, place, (0, 4), textcoords="offset points", ha="right", color=INK)


def draw_floor_slope(axes: Axes, floor: Floor, roof: float, right: float) -> None:
    """On the bandwidth panel, where one time for every size is a rising curve."""
    sizes = np.geomspace(axes.get_xlim()[0], min(right, roof * 1e9 * floor.seconds), 200)
    axes.plot(sizes, sizes / floor.seconds / 1e9, **_DASHES)
    if not floor.points:
        return
    largest = max(point.size for point in floor.points)
    aim = min(floor.points, key=lambda point: abs(math.log(point.size * 16 / largest)))
    shapes = f"{counted(len(floor.points), 'shape')} of up to {with_prefix(largest, 'B')}"
    time = with_prefix(floor.seconds, "s")
    axes.annotate(
        f"On the launch floor of {time}:\n{shapes}"
        if floor.measured
        else f"Launch floor: {shapes}\nall take about {time}",
        (aim.size, aim.size / aim.head.typical / 1e9),
        (0.02, 0.25),
        textcoords="axes fraction",
        color=INK,
        arrowprops={"arrowstyle": "-", "color": GREY, "relpos": (1, 0.5), "shrinkB": 5},
    )


def draw_least_times(axes: Axes, floor: Floor | None, ceiling: Ceiling | None) -> None:
    """On the time panel. Only the floor widens the view."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    corner = right
    if ceiling:
        rate = ceiling.bytes_per_second
        corner = min(right, max(left, ceiling.beyond, floor.seconds * rate if floor else 0))
        axes.plot([corner, right], [corner / rate, right / rate], **_DASHES)
    if floor:
        axes.plot([left, max(corner, left * (right / left) ** 0.3)], [floor.seconds] * 2, **_DASHES)
        bottom = min(bottom, floor.seconds * (floor.seconds / top) ** 0.1)
        axes.annotate(
            "launch floor",
            (0.02, floor.seconds),
            (0, -14),
            axes.get_yaxis_transform(),
            "offset points",
            color=INK,
        )
    axes.set(xlim=(left, right), ylim=(bottom, top))
