"""What an input has that random values lack. A kernel may rely on it, so no probe may spoil it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .. import buffers
from ..arrays import dtype_name, on_host, promoted

_SAMPLE, _LONGEST_ROW, _CORNER = 256, 1 << 18, 8
_NEARLY = 0.01
"""Allows for the rounding of 16-bit values."""


def structure_of(array: Any) -> set[str]:
    """Judged by its last rows. A constant input has none, as it only stands in for real values."""
    if not array.ndim or dtype_name(array).startswith("complex"):
        return set()
    matrix = array[(-1,) * (array.ndim - 2)] if array.ndim > 1 else array[None]
    height, length = matrix.shape
    rows = promoted(on_host(matrix[-max(2, _SAMPLE // length) :, :_LONGEST_ROW]))
    if length < 3 or not rows.min() < rows.max():
        return set()
    found = set(_of_rows(rows, buffers.is_float(array)))
    if height == length:
        found.update(_of_square(matrix[-_CORNER:, -_CORNER:].tolist()))
    return found


def _of_rows(rows: Any, is_float: bool) -> Iterator[str]:
    low, high, length = rows.min(), rows.max(), rows.shape[1]
    two_values = ((rows == low) | (rows == high)).all()
    # Indices that merely count up would let a kernel ignore them.
    counts_up = not is_float and (rows[0] == buffers.library(rows).arange(length)).all()
    if not (two_values or counts_up) and (rows[:, 1:] >= rows[:, :-1]).all():
        yield "order"
    if not is_float:
        return
    if two_values:
        yield f"mask of {[float(low), float(high)]}"
    if low >= 0 and (abs(rows.sum(1) - 1) < _NEARLY).all():
        yield f"rows of {length} probabilities"
    if (abs((rows * rows).sum(1) ** 0.5 - 1) < _NEARLY).all():
        yield f"unit rows of {length}"


def _of_square(corner: list[list[float]]) -> Iterator[str]:
    pairs = [(row[j], corner[j][i]) for i, row in enumerate(corner) for j in range(i)]
    below, above = zip(*pairs)
    if below == above:
        yield "symmetry"
    elif not any(above) or not any(below):
        yield "triangle"
