"""Finds the columns of a table that hold the base and the head."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from itertools import permutations, starmap
from statistics import fmean
from typing import NamedTuple

from warpwatch.records import SideName
from warpwatch.runners.readers.tables.cases import Judge
from warpwatch.runners.readers.tables.cells import quantity
from warpwatch.runners.readers.tables.columns import ReadColumn, Role
from warpwatch.runners.readers.tables.grid import Grid
from warpwatch.runners.readers.tables.table import ReadTable, best_of_each_series, listed
from warpwatch.runners.readers.tables.titles import parse_title
from warpwatch.units import Better, parse_unit

_ARROW = re.compile(r"(.*\d.*?) *(?:→|->|=>) *(\D?\d.*)")
_GAIN = re.compile(r"(?i)[% ]*(speed.?up|gain|improvement)[(%x×) ]*")


class ColumnPair(NamedTuple):
    base: ReadColumn
    head: ReadColumn


def split_arrows(grid: Grid) -> Grid:
    """A column of cells like `2.75 → 2.37 us` becomes one for each side."""
    for place in range(len(grid.header) - 1, 0, -1):
        found = [_ARROW.fullmatch(row[place][:200]) for row in grid.rows]
        afters = (quantity(sides[2]) for sides in found if sides)
        units = {parse_title(grid.header[place]).unit, *(each[1] for each in afters if each)}
        if 2 * sum(map(bool, found)) > len(found) and any(parse_unit(u).better for u in units):
            title = re.sub(r"\w+ *(→|->|=>) *(this )?\w+", "", grid.header[place])
            grid.header[place : place + 1] = f"{title} before", f"{title} after"
            for row, sides in zip(grid.rows, found, strict=True):
                row[place : place + 1] = sides.groups() if sides else (row[place],) * 2
    return grid


def pairs_of(table: ReadTable) -> list[ColumnPair]:
    """One for each series. A table with one side has none, and one that is unclear is refused."""
    measured = [
        column
        for column in table.having(Role.RESULT, Role.UNCLEAR)
        if column.is_numeric or (column.role is Role.RESULT and column.numbers)
    ]
    bases = [column for column in measured if column.title.side == "base"]
    heads = [column for column in measured if column.title.side == "head"]
    if not bases and len(heads) > 1:  # Beside a new one, the current one is the base.
        bases = [column for column in heads if "current" in column.title.words]
        heads = [column for column in heads if column not in bases]
    others = [column for column in measured if not column.title.side]
    if bases and not heads:
        heads = [column for column in others if _may_face(column, bases[0])]
    elif heads and not bases:
        bases = [column for column in others if _may_face(column, heads[0])]
    if not (bases and heads):
        return []
    for side in (bases, heads):
        if len({column.text for column in side}) < len(side):
            raise table.error(f"titles are repeated among {listed(side)}. Rename them.")
    for column in (*bases, *heads):
        column.series = column.title.series_of_sides
    base_of = {each.series.lower(): each for each in best_of_each_series(bases)}
    head_of = {each.series.lower(): each for each in best_of_each_series(heads)}
    # As with `baseline` beside `before`: two columns that differ only in their words for a side.
    rivals = any(
        len({each.title.series.lower() for each in side}) > len(best)
        for side, best in ((bases, base_of), (heads, head_of))
    )
    if len(base_of) == len(head_of) == 1 and not rivals:
        return [ColumnPair(*base_of.values(), *head_of.values())]
    if rivals or base_of.keys() != head_of.keys():
        raise table.error(
            f"it is unclear which of {listed([*bases, *heads])} are the two sides. "
            "Name the base's column and then the head's, each with --value-column."
        )
    return [ColumnPair(base_of[series], head_of[series]) for series in base_of]


def sides_as_columns(table: ReadTable) -> Grid | None:
    """Where a column says of each row which side it is, the same table with a row for both."""
    naming = table.having(Role.NAME)
    for column in (*naming, *table.having(Role.TIE_BREAK)):
        side_of = {cell: parse_title(cell).side for cell in set(column.cells)}
        if len(side_of) != 2 or {*side_of.values()} != {"base", "head"}:
            continue
        # `bert-base` and `opt-125m` differ in more than their words for a side.
        if len({parse_title(cell).series_of_sides.lower() for cell in side_of}) > 1:
            continue
        table.read_numbers()
        judge = Judge(table, table.having(Role.METRIC, Role.STATUS))
        keys = [each for each in (*naming, *table.unit_columns) if each is not column]
        figures = table.having(Role.RESULT, Role.UNCLEAR)
        rows: dict[tuple[str, ...], dict[SideName | None, list[str]]] = defaultdict(dict)
        for row, cell in enumerate(column.cells):
            key = tuple(each.cells[row] for each in keys)
            if side_of[cell] in rows[key]:
                return None
            wrong = (check := judge.check(cell, row)) and check.status == "failed"
            rows[key][side_of[cell]] = ["failed" if wrong else each.cells[row] for each in figures]
        titles = [f"{each.text} {side}" for side in ("before", "after") for each in figures]
        gap = [""] * len(figures)
        cells = [[*k, *row.get("base", gap), *row.get("head", gap)] for k, row in rows.items()]
        return replace(table.grid, header=[*(each.text for each in keys), *titles], rows=cells)
    return None


def is_gain(column: ReadColumn) -> bool:
    """Whether its title says that more is better, which `change` and `ratio` do not."""
    return bool(_GAIN.fullmatch(column.text))


def pair_by_speedup(table: ReadTable) -> list[ColumnPair]:
    """The only two columns whose ratio the table gives as its speed-up."""
    timed = [each for each in table.having(Role.RESULT) if parse_unit(each.usual_unit).better]
    gains = list(filter(is_gain, table.columns))
    if not (gains and 1 < len(timed) < 10):
        return []
    table.read_numbers()
    misfits = {
        pair: _misfit(pair, gains[0], parse_unit(pair.head.usual_unit).better)
        for pair in starmap(ColumnPair, permutations(timed, 2))
        if parse_unit(pair.base.usual_unit) == parse_unit(pair.head.usual_unit)
    }
    close = [pair for pair, misfit in misfits.items() if misfit < 0.02]
    return close if len(close) == 1 else []


def direction_by_speedup(pair: ColumnPair, gain: ReadColumn) -> Better | None:
    """Which way a table's own speed-ups say that its figures run, if they all say one thing."""
    ways: tuple[Better, ...] = ("lower", "higher")
    best, other = sorted(ways, key=lambda way: _misfit(pair, gain, way))
    misfit = _misfit(pair, gain, best)
    return best if misfit < 0.05 and 3 * misfit < _misfit(pair, gain, other) else None


def _misfit(pair: ColumnPair, gain: ReadColumn, better: Better | None) -> float:
    """How far the stated speed-ups are from those of the figures, on average."""
    gaps, in_percent = [], gain.usual_unit == "%"
    # Some write a time that fell as a gain below zero.
    if in_percent and sum(value for value in gain.values if not math.isnan(value)) <= 0:
        return math.inf
    for base, head, stated in zip(pair.base.values, pair.head.values, gain.values, strict=True):
        if base > 0 and head > 0 and not math.isnan(stated):
            speed = base / head if better == "lower" else head / base
            # In percent, it may be the speed that was gained or the time that was saved.
            meant = (speed - 1, 1 - 1 / speed) if in_percent else (speed,)
            gaps.append(min(abs(stated / (100 if in_percent else 1) - m) for m in meant) / speed)
    return fmean(gaps) if gaps else math.inf


def _may_face(column: ReadColumn, side: ReadColumn) -> bool:
    """Whether a column whose title names no side measures what the side does."""
    own, other = parse_unit(column.usual_unit), parse_unit(side.usual_unit)
    if own.better and other.better:
        return own.dimension == other.dimension
    if column.role is Role.RESULT:
        return not own.better or side.role is not Role.RESULT
    return not other.better and not own.better
