"""One table that holds both sides: a pasted comment, a sweep, or a pull request's own table."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from warpwatch.errors import WarpwatchError
from warpwatch.numerals import parse_count
from warpwatch.records import HOST, Case, Check, Metric, Run, SideName
from warpwatch.runners.readers.accuracy_columns import is_tolerance
from warpwatch.runners.readers.choice import WithAccuracy
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.files import read_document
from warpwatch.runners.readers.registry import Reader, reader_named
from warpwatch.runners.readers.sections import sections
from warpwatch.runners.readers.tables.cases import Judge
from warpwatch.runners.readers.tables.cells import ABSENT, SKIP
from warpwatch.runners.readers.tables.columns import ReadColumn, Role
from warpwatch.runners.readers.tables.generic import TABLE, TableReader
from warpwatch.runners.readers.tables.layout import Layout
from warpwatch.runners.readers.tables.sides import (
    ColumnPair,
    direction_by_speedup,
    is_gain,
    pair_by_speedup,
    pairs_of,
    sides_as_columns,
)
from warpwatch.runners.readers.tables.table import ReadTable, listed
from warpwatch.units import Better, parse_unit

_STATED = re.compile(r"(lower|higher) is better")
_GUESSED = "{}: took {!r} for the base and {!r} for the head. To choose, give --value-column twice."
_SAYS_WRONG = re.compile(r"(?i)\W*(fail(ed)?|wrong|incorrect|mismatch)\W*")
"""Only a word counts, since a mark such as ❌ may be about the speed."""
_NOT_IN_TABLES = ("❌ Failed", "not fit here")


@dataclass
class _Sided:
    table: ReadTable
    pairs: list[ColumnPair]
    details: dict[str, ReadColumn] = field(default_factory=dict)
    """The columns that have a place of their own in a case, by their titles in lower case."""
    statuses: list[ReadColumn] = field(default_factory=list)

    def name(self, pair: ColumnPair, row: int) -> str:
        series = pair.head.series if len(self.pairs) > 1 else ""
        return f"{series} {self.table.names[row]}".strip() or pair.head.text

    def detail(self, title: str, row: int) -> str:
        return self.details[title].cells[row] if title in self.details else ""

    def direction(self, pair: ColumnPair) -> Better | None:
        """For figures without a unit."""
        speedups = list(filter(is_gain, self.table.having(Role.METRIC)))
        shown = direction_by_speedup(pair, speedups[0]) if speedups else None
        stated = _STATED.search(f"{pair.head.text} {self.table.grid.title}".lower())
        by_title = pair.head.title.better or pair.base.title.better
        ways = {by_title, shown} - {None}
        return cast(Better, stated[1]) if stated else ways.pop() if len(ways) == 1 else None

    @property
    def names_sides(self) -> bool:
        sides = {each.title.side for each in self.table.columns if each.role is not Role.NAME}
        return {"base", "head"} <= sides

    @property
    def figure(self) -> str:
        return HOST if "host time" in self.table.grid.title.lower() else ""


def read_pair(
    path: Path | str, reader: str | Reader | None = None, unit: str | None = None
) -> tuple[Run, Run]:
    """The base and the head. `unit` is for the figures to which the table gives none."""
    document = Document.from_file(Path(path))
    document.refuse_empty()
    if isinstance(reader, WithAccuracy):
        document, reader = reader.told(document), reader.reader
    reader = reader_named(reader) if isinstance(reader, str) else reader or TABLE
    if not isinstance(reader, TableReader):
        raise document.error(
            "a file alone is read as a table with both sides, so no other reader, pattern or "
            "suite applies. Leave that option out, or give two files: BASE HEAD."
        )
    found = reader.tables(document)
    titles, chosen = [column.text for t in found for column in t.columns], document.error_column
    if chosen and not any(map(document.names_error, titles)):
        raise document.error(f"no column of errors is titled {chosen!r}. Check its spelling.")
    tables = [_Sided(table, _pairs(table, reader)) for table in found]
    if not (reader.value_columns or any(each.pairs for each in tables)):
        if runs := _under_headings(document, None if reader is TABLE else reader, unit):
            return runs
        tables = [*_with_sides_in_rows(found)] or [_Sided(t, pair_by_speedup(t)) for t in found]
    unjudged = [each.table.grid.line for each in tables if not each.pairs and each.names_sides]
    tables = [each for each in tables if each.pairs]
    if unjudged and not tables:
        raise document.error(
            f"the table at line {unjudged[0]} has both sides, but no times or rates under them. "
            "Give each cell one number and its unit, or choose with --value-column twice."
        )
    if not tables:
        figures = [column for t in found[:1] for column in t.having(Role.RESULT, Role.UNCLEAR)]
        among = f" among {listed(figures)}" if len(figures) > 1 else ""
        raise document.error(
            "no table with both sides was found. It needs columns or headings such as Before and "
            f"After; or name the base's column and then the head's{among}, each with "
            "--value-column. Or give two files: BASE HEAD."
        )
    if chosen and not any(map(is_tolerance, titles)):
        raise document.error(
            f"{chosen!r} has no tolerance beside it. To compare errors, give two files: BASE HEAD."
        )
    base, head = _runs(document, tables, reader, unit)
    left_out = "{}: left out the table at line {}, whose sides hold no times or rates."
    head.notes[:0] = [left_out.format(document.source, line) for line in unjudged]
    return base, head


def _runs(
    document: Document, tables: list[_Sided], reader: TableReader, unit: str | None
) -> tuple[Run, Run]:
    base, head = Run(), Run()
    for each in tables:
        _set_roles(each, named=bool(reader.name_columns))
    for each, suite in zip(tables, _suites(document, tables), strict=True):
        head.notes += each.table.notes()
        each.table.read_numbers()
        judge = Judge(each.table, each.table.having(Role.METRIC))
        head.notes += judge.accuracy.notes
        for pair in each.pairs:
            head.checks += _wrong_rows(each, pair, suite, judge)
            if not (reader.value_columns or (pair.base.title.side and pair.head.title.side)):
                head.notes.append(_GUESSED.format(document.source, pair.base.text, pair.head.text))
            for run, column in zip((base, head), pair, strict=True):
                _add(run, each, pair, column, suite)
    for case in (*base.cases, *head.cases):
        case.unit = case.unit or unit or ("items/s" if case.better == "higher" else "")
        case.better = None if parse_unit(case.unit).better else case.better
    if any(each.table.is_cut(each.table.having(Role.RESULT)) for each in tables):
        head.missing.append(f"rows of {document.source} that are cut off")
    if any(phrase in document for phrase in _NOT_IN_TABLES):
        head.missing.append(f"the cases that {document.source} does not give in a table")
    return base, head


def _pairs(table: ReadTable, reader: TableReader) -> list[ColumnPair]:
    if not reader.value_columns:
        return pairs_of(table)
    if len(reader.value_columns) != 2:
        raise table.document.error("give --value-column twice: the base's, and then the head's.")
    chosen = sorted(table.having(Role.RESULT), key=lambda column: column.rank)
    return [ColumnPair(*chosen)] if len(chosen) == 2 else []


def _under_headings(
    document: Document, reader: Reader | None, unit: str | None
) -> tuple[Run, Run] | None:
    """Each of the base's sections faces the head's in the same place, in any format."""
    parts: dict[SideName, list[Run]] = {"base": [], "head": []}
    for side, section in sections(document):
        with suppress(WarpwatchError):  # Prose has such headings too.
            parts[side].append(read_document(section, reader))
    if not parts["base"] or len(parts["base"]) != len(parts["head"]):
        return None
    base, head = Run(), Run()
    for run, own in ((base, parts["base"]), (head, parts["head"])):
        for number, part in enumerate(own, start=1):
            for results in (part.cases, part.checks):
                for result in results:
                    result.suite = f"table {number}" if len(own) > 1 else result.suite
            for case in part.cases:
                case.unit = case.unit or unit or ""
            run.cases += part.cases
            run.checks += part.checks
            run.notes += part.notes
            run.missing += part.missing
    return (base, head) if {c.key for c in base.cases} & {c.key for c in head.cases} else None


def _with_sides_in_rows(tables: list[ReadTable]) -> Iterator[_Sided]:
    for table in tables:
        if grid := sides_as_columns(table):
            turned = ReadTable(table.document, grid, Layout().columns(grid))
            yield _Sided(turned, pairs_of(turned))


def _set_roles(each: _Sided, *, named: bool) -> None:
    """What follows the sides is commentary on them, unless nothing before them names a row."""
    table, sides = each.table, [column for pair in each.pairs for column in pair]
    first = min(map(table.columns.index, sides))
    leading = [c for c in table.columns[:first] if c.role in (Role.NAME, Role.TIE_BREAK)]
    each.statuses = [
        c for c in table.columns if c.role is Role.STATUS or (c.title.side and c.holds_verdicts)
    ]
    titled = {column.text.lower(): column for column in table.columns}
    own = ["suite", *(("n", "outputs", "mb") if "shape" in titled else ())]
    words = [column for column in leading if column.text.lower() not in (*own, "batch")]
    if len(words) == 1 and not words[0].is_numeric:
        own.append("batch")
    each.details = {title: titled[title] for title in own if title in titled and not named}
    for place, column in enumerate(table.columns):
        if column in sides:
            column.role = Role.RESULT
        elif column in each.details.values():
            column.role = Role.METRIC if column.text.lower() == "mb" else Role.IGNORED
        elif column.role is Role.UNIT or (named and column.role is Role.NAME):
            continue
        elif is_gain(column) or (
            table.is_accuracy(column) and column.title.side != "base" and column not in leading
        ):
            column.role = Role.METRIC
        elif column.role in (Role.RESULT, Role.METRIC) or (leading and place > first):
            column.role = Role.IGNORED
        elif column.role is Role.UNCLEAR and place < first:
            column.role = Role.TIE_BREAK  # It is one for both sides, so it is hardly their result.


def _suites(document: Document, tables: list[_Sided]) -> list[str]:
    """Two sweeps can have the same shapes. Then their titles, or their places, tell them apart."""
    keys = [
        [
            (each.name(pair, row), each.detail("batch", row), each.detail("suite", row))
            for pair in each.pairs
            for row in range(len(each.table.names))
        ]
        for each in tables
    ]
    for each, table_keys in zip(tables, keys, strict=True):
        for (name, *_), count in Counter(table_keys).items():
            if count > 1:
                each.table.notes()  # An unclear column is the likelier cause.
                raise document.clash(name)
    found = [each.table.grid for each in tables]
    named = [g.title.partition(" · ")[0] if g.above.startswith("**`") else "" for g in found]
    for suites in (named, [grid.title for grid in found]):
        placed = [
            (suite, each.figure, key)
            for suite, each, table_keys in zip(suites, tables, keys, strict=True)
            for key in table_keys
        ]
        if len(set(placed)) == len(placed):
            return suites
    return [f"table {number}" for number in range(1, len(tables) + 1)]


def _wrong_rows(each: _Sided, pair: ColumnPair, suite: str, judge: Judge) -> Iterator[Check]:
    """An error or status that is given once is the head's, and its gain must not be praised."""
    for row in range(len(each.table.names)):
        check = judge.check(name := each.name(pair, row), row)
        said = {
            c.title.side: c.cells[row] for c in each.statuses if _SAYS_WRONG.fullmatch(c.cells[row])
        }
        if said and "base" not in said:
            check = Check(name, "failed", reason=f"its status is {said.popitem()[1]!r}", failures=1)
        # People write words such as `exact` for an error, so only a number counts.
        elif not (check and check.status == "failed" and check.error):
            continue
        batch = parse_count(each.detail("batch", row))
        yield replace(check, suite=each.detail("suite", row) or suite, batch=batch)


def _add(run: Run, each: _Sided, pair: ColumnPair, column: ReadColumn, suite: str) -> None:
    table = each.table
    if commit := re.search(r"\b[0-9a-f]{6,40}\b", column.text):
        run.commit = commit[0]
    lost, better = table.grid.open_end and table.columns[-1] in pair, each.direction(pair)
    for row in range(len(table.names)):
        if column.cells[row] in ABSENT or (lost and row == len(column.cells) - 1):
            continue
        value, unit = table.sample(column, row)
        unit = unit or next(filter(None, (table.sample(side, row)[1] for side in pair)), "")
        case = Case(each.name(pair, row), unit, [value], each.detail("suite", row) or suite)
        case.figure, case.batch = each.figure, parse_count(each.detail("batch", row))
        if SKIP.match(column.cells[row]):
            case.values, case.skipped, case.reason = [], True, column.cells[row]
        elif not (unit or value) and column.mixes_kinds:
            case.values, case.skipped, case.reason = [], True, "it is a count of 0"
        case.better = better
        for title, name in (("n", "N"), ("outputs", "Outputs")):
            if (count := parse_count(each.detail(title, row))) is not None:
                case.metrics[name] = Metric(count)
        if "mb" in each.details and each.details["mb"].values[row] >= 0:
            case.bytes = each.details["mb"].values[row] * 1e6
        run.cases.append(case)
