"""What is known of a table's columns, from the tool that prints it or from the user."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from warpwatch.records import Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.results import Results
from warpwatch.runners.readers.tables.cases import enter_tables
from warpwatch.runners.readers.tables.columns import ReadColumn, Role, infer_roles
from warpwatch.runners.readers.tables.finding import grids, has_marks, title_match
from warpwatch.runners.readers.tables.grid import Grid
from warpwatch.runners.readers.tables.printed_frames import printed_frames
from warpwatch.runners.readers.tables.table import ReadTable, listed

MAX_LINES = 1_000_000
"""Every cell is kept until the columns' roles are known."""


@dataclass(frozen=True)
class Layout:
    """A reader. Each string is a pattern for whole titles, in any letter case.

    What a layout does not say is inferred from the table.
    """

    marks: Sequence[str] = ()
    """A phrase of the header, and then titles that tell this tool's tables from all others."""
    values: Sequence[str] = ()
    """The result, by preference. A group named `series` gives a case for each text it matches."""
    names: str = ""
    """What names a case. Other columns of numbers are then metrics."""
    untitled: str = ""
    """The columns whose cells enter a name without their title."""
    roles: Mapping[Role, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    """For titles that give none, or a wrong one."""
    reshape: Callable[[Grid], Grid] | None = None
    """Gives the table a row for each sample, where the tool prints it otherwise."""
    ragged: bool = False
    """Whether rows may end early."""
    distinct: bool = False
    """Whether each row of a table is another case, even if the tool prints one name for two."""
    trace: bool = False
    """Whether each launch has a row, so that only a second header shows a second run."""

    def detect(self, document: Document) -> bool:
        ends = document.ends
        return self.marks[0] in ends.lowered and any(self._find(ends))

    def read(self, document: Document) -> Run:
        return self.read_grids(document, self.grids(document))

    def read_grids(self, document: Document, found: Iterable[Grid]) -> Run:
        tables = [
            ReadTable(document, grid, self.columns(grid), known=True, distinct=self.distinct)
            for grid in found
        ]
        filled = [table for table in tables if table.grid.rows]
        if filled and not any(table.judged for table in filled):
            titles = listed(filled[0].having(Role.METRIC)) or "names"
            raise document.error(
                f"the tool's table holds no times, only {titles}. Have it time the kernels."
            )
        results = Results(document, repeats=self.trace and len(tables) < 2)
        enter_tables(results, tables)
        return results.run()

    def grids(self, document: Document) -> Iterator[Grid]:
        if document.content.count("\n") > MAX_LINES:
            raise document.error(
                f"the file has more than the limit of {MAX_LINES:,} lines for such a table. "
                "Split it, or have the tool sum up its samples."
            )
        return map(self.reshaped, self._find(document))

    def columns(self, grid: Grid) -> list[ReadColumn]:
        columns = [
            ReadColumn(title, [row[place] for row in grid.rows])
            for place, title in enumerate(grid.header)
        ]
        for column in columns:
            stated = (unit for title, unit in self.units.items() if _matches(title, column))
            column.unit = column.title.unit if "(" in column.text else ""
            column.unit = column.unit or next(stated, column.title.unit)
        infer_roles(columns)
        for column in columns:
            column.role = self._role(column)
            column.untitled = column.title.is_subject or bool(_matches(self.untitled, column))
        return columns

    def _find(self, document: Document) -> Iterable[Grid]:
        marks = self.marks[1:]
        frames = [each for each in printed_frames(document) if has_marks(each.header, marks)]
        phrase = "".join(self.marks[:1])
        return frames or grids(document, self.marks[1:], phrase, ragged=self.ragged)

    def reshaped(self, grid: Grid) -> Grid:
        grid = grid.tidied()
        return self.reshape(grid) if self.reshape and grid.rows else grid

    def _role(self, column: ReadColumn) -> Role:
        for rank, pattern in enumerate(self.values):
            if found := _matches(pattern, column):
                column.series, column.rank = found.groupdict().get("series") or "", (rank,)
                return Role.RESULT
        if column.title.is_remark and self.marks:
            return Role.IGNORED
        for role, pattern in (*self.roles.items(), (Role.NAME, self.names)):
            if _matches(pattern, column):
                return Role.METRIC if pattern == ".*" and column.looks_measured else role
        unnamed = self.names and column.role in (Role.NAME, Role.TIE_BREAK, Role.UNCLEAR)
        if unnamed or (self.values and column.role is Role.RESULT):
            return Role.METRIC if column.is_numeric else Role.IGNORED
        return column.role


class Layouts:
    """A reader for a tool that prints its results in several ways. The first that fits reads."""

    def __init__(self, *choices: "Layout | Records") -> None:
        self.choices = choices

    def detect(self, document: Document) -> bool:
        return any(choice.detect(document) for choice in self.choices)

    def read(self, document: Document) -> Run:
        fitting = (choice for choice in self.choices if choice.detect(document))
        return next(fitting, self.choices[0]).read(document)


@dataclass(frozen=True)
class Records:
    """A reader for output that is no table, but holds a record for each row of one."""

    mark: str
    parse: Callable[[Document], Iterable[Mapping[str, object]]]
    layout: Layout

    def detect(self, document: Document) -> bool:
        return self.mark in document.ends and any(self.parse(document))

    def read(self, document: Document) -> Run:
        grid = self.layout.reshaped(Grid.of(self.parse(document)))
        return self.layout.read_grids(document, [grid])


def _matches(pattern: str, column: ReadColumn) -> re.Match[str] | None:
    return title_match(pattern, column.text) if pattern else None
