"""A table whose columns have their roles: its rows' names and figures."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from more_itertools import map_reduce

from warpwatch.errors import WarpwatchError
from warpwatch.numerals import UnclearNumberError, parse_numbers
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.naming import distinct_names
from warpwatch.runners.readers.tables.cells import parameter
from warpwatch.runners.readers.tables.columns import ReadColumn, Role
from warpwatch.runners.readers.tables.grid import Grid
from warpwatch.runners.readers.tables.printed_frames import PrintedFrame
from warpwatch.runners.readers.tables.titles import parse_title, unit_in, usual_spelling
from warpwatch.tables import label

SETTLE = "Say which columns name a case with --name-column, and which to judge with --value-column"
_COUNT = re.compile(r"(?i)instances|calls")


@dataclass(eq=False)
class ReadTable:
    document: Document
    grid: Grid
    columns: list[ReadColumn]
    known: bool = False
    """It is a tool's, whose repeated rows and whose numbers are in no doubt."""
    distinct: bool = False
    """Rows with one name are different cases."""

    def having(self, *roles: Role) -> list[ReadColumn]:
        return [column for column in self.columns if column.role in roles]

    @cached_property
    def judged(self) -> list[ReadColumn]:
        """The best result of each series. Memory and extremes count only in want of others."""
        results = self.having(Role.RESULT)
        best = min((column.rank[:2] for column in results), default=())
        return best_of_each_series(c for c in results if len(c.rank) == 1 or c.rank[:2] == best)

    @property
    def has_checks(self) -> bool:
        """Whether it is worth reading even without a time."""
        return any(
            (each.numbers and self.is_accuracy(each))
            or (each.role is Role.STATUS and each.holds_verdicts)
            for each in self.columns
        )

    def is_accuracy(self, column: ReadColumn) -> bool:
        """By its title, or because the user says so."""
        return column.title.is_accuracy or self.document.names_error(column.text)

    @cached_property
    def names(self) -> list[str]:
        """One for each row."""
        names, seen = list(self._given_names), Counter[str]()
        if self.distinct:
            # Profilers sort by time, which varies between runs as the number of launches does not.
            counts = next((c.cells for c in self.columns if _COUNT.fullmatch(c.text)), names)
            for row in sorted(range(len(names)), key=counts.__getitem__):
                seen[name := names[row]] += 1
                names[row] = f"{name} #{seen[name]}" if seen[name] > 1 else name
        return names

    @cached_property
    def _given_names(self) -> list[str]:
        """The order of the columns changes none."""
        naming = self.having(Role.NAME) or self.having(Role.TIE_BREAK)[:1]
        words = [column for column in naming if not column.is_numeric]
        bare = [column for column in naming if column.untitled or not column.text]
        bare = bare or (words if len(words) == 1 and not _are_flags(words[0]) else [])
        naming.sort(key=lambda column: (column not in bare, _sorting_key(column)))
        parts = [self._name_parts(column, column in bare) for column in naming]
        rows = range(len(self.grid.rows))
        breaking = [column for column in self.having(Role.TIE_BREAK) if column not in naming]
        names = [" ".join(dict.fromkeys(filter(None, (p[row] for p in parts)))) for row in rows]
        settings = ({column.text: column.cells[row] for column in breaking} for row in rows)
        names = distinct_names(zip(names, settings, strict=True)) if breaking else names
        return list(map(str.strip, names))

    @cached_property
    def unit_columns(self) -> list[ReadColumn]:
        return self.having(Role.UNIT)

    def beside(self, result: ReadColumn) -> list[ReadColumn]:
        """A result's metrics and verdicts, itself included."""
        return [result, *self._by_series[result.series.lower()], *self._by_series[None]]

    def notes(self) -> list[str]:
        """What was left out or taken on trust. A doubt that could pool two cases is refused."""
        grid, notes = self.grid, []
        if unclear := self.having(Role.UNCLEAR):
            doubt = (
                f"it is unclear whether the numbers under {listed(unclear)} are inputs or results"
            )
            if len(set(self.names)) < len(self.names):
                raise self.error(f"{doubt}. {SETTLE}.")
            notes.append(f"{doubt}, so they are kept as metrics. {SETTLE}.")
        for line, width in grid.strays:
            if width > len(grid.header) and not self.known and grid.delimiter.strip(" "):
                raise self.document.error(
                    f"line {line} has {width} cells, but the header has {len(grid.header)}. "
                    f"Quote or escape any name or number that contains {grid.delimiter!r}."
                )
        if grid.strays:
            first = grid.strays[0][0]
            notes.append(
                f"left out {len(grid.strays)} line(s) that do not fit, first line {first}."
            )
        if self.names != self._given_names:
            notes.append(
                "different rows have one name, as when it is shortened. They are numbered."
            )
        if grid.had_totals and not self.known:
            notes.append("left out the row of totals.")
        if isinstance(grid, PrintedFrame) and grid.shortened:
            notes.append("pandas left out rows or columns of a table. Print it with to_csv().")
        return [f"{self.document.source}: {note}" for note in notes]

    def is_cut(self, judged: Sequence[ReadColumn]) -> bool:
        needed = (*judged, *self.having(Role.NAME, Role.UNIT, Role.STATUS))
        last = self.columns[-1]
        return self.grid.cut or (self.grid.open_end and (last in needed or last.title.is_accuracy))

    def read_numbers(self) -> None:
        """All at once, since the cells together tell the decimal mark."""
        columns = self.having(Role.RESULT, Role.METRIC, Role.UNCLEAR)
        try:
            self._read_together(columns)
        except UnclearNumberError:  # A metric that is no number must not spoil the results.
            for column in columns:
                column.values = [math.nan] * len(column.cells)
            try:
                self._read_together(self.having(Role.RESULT))
            except UnclearNumberError as error:
                raise self.error(f"the value {error}") from None

    def _read_together(self, columns: list[ReadColumn]) -> None:
        cells = [each[0] if each else "nan" for c in columns for each in c.quantities]
        # A program, or a person who writes units, groups thousands with commas.
        grouped = self.known or any(unit for column in columns for _, unit in column.numbers)
        if grouped and not any(re.search(r",(\d\d?|\d{4,})$", cell) for cell in cells):
            cells.append("0.5")
        values, rows = parse_numbers(cells, self.grid.delimiter), len(self.grid.rows)
        for place, column in enumerate(columns):
            column.values = values[place * rows : (place + 1) * rows]

    def sample(self, column: ReadColumn, row: int) -> tuple[float, str]:
        """The value and its unit. A cell that says why it has no number gives NaN."""
        cell = column.cells[row]
        if not column.quantities[row] and re.match(r"[-+]?\.?\d", cell):
            raise self.error(
                f"{cell!r} under {column.text!r} is not one number. Correct it, or drop its row."
            )
        given = (usual_spelling(units.cells[row]) for units in self.unit_columns)
        unit = column.unit_at(row) or next(given, "")
        if not unit and not self.known:
            unit = self._unit_of_row(row)
        # Where each row is another metric, one without a unit is a count.
        if not unit and not column.mixes_kinds:
            unit = column.usual_unit or ("" if self.known else unit_in(self.grid.title))
        return column.values[row], unit

    def _unit_of_row(self, row: int) -> str:
        """As in `TTFT (ms)`, `latency_us` and `Output tok/s`, but not `sleep 10 ms`."""
        titles = (parse_title(each.cells[row]) for each in self.columns if not each.is_numeric)
        worded = (t.unit for t in titles if t.is_measure or re.search(r"\D/s$", t.unit))
        return unit_in(self.names[row]) or next(worded, "")

    def error(self, message: str) -> WarpwatchError:
        return self.document.error(f"the table at line {self.grid.line}: {message}")

    @cached_property
    def _by_series(self) -> dict[str | None, list[ReadColumn]]:
        """`ck err` goes with `ck us`, and a column that names no series goes with all."""
        series = {parse_title(each.series).words: each.series.lower() for each in self.judged}
        judged, found = set(self.judged), defaultdict(list)
        for column in self.having(Role.RESULT, Role.METRIC, Role.UNCLEAR, Role.STATUS):
            if column.text and column not in judged:
                words = column.title.words
                starts = (words[:count] for count in range(len(words), -1, -1))
                found[next((series[s] for s in starts if s in series), None)].append(column)
        return found

    def _name_parts(self, column: ReadColumn, bare: bool) -> list[str]:
        cells = [parameter(label(cell)) for cell in column.cells]
        if column is self.columns[0] and self.grid.delimiter == "|":
            for row in range(1, len(cells)):  # People write a group's name only once.
                cells[row] = cells[row] or cells[row - 1]
        return cells if bare else [cell and f"{column.text}={cell}" for cell in cells]


def _are_flags(column: ReadColumn) -> bool:
    return all(cell.lower() in ("true", "false", "yes", "no") for cell in column.cells)


def _sorting_key(column: ReadColumn) -> tuple[bool, str]:
    """By title, but with a GEMM's M, N and K as everyone writes them."""
    return not column.title.is_subject, re.sub(r"^k$", "n~", column.text.lower())


def best_of_each_series(columns: Iterable[ReadColumn]) -> list[ReadColumn]:
    by_series = map_reduce(columns, lambda column: column.series.lower())
    return [min(each, key=lambda column: column.rank) for each in by_series.values()]


def listed(columns: Iterable[ReadColumn]) -> str:
    texts = [repr(column.text) for column in columns]
    return ", ".join(texts[:8]) + (f" and {len(texts) - 8} more" if len(texts) > 8 else "")
