"""The reader that a user asks for, with options or in a suite's settings."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from warpwatch.errors import WarpwatchError
from warpwatch.records import CheckStatus, Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.files import read_document
from warpwatch.runners.readers.naming import UNNAMED
from warpwatch.runners.readers.pattern import PatternReader
from warpwatch.runners.readers.registry import Reader, reader_named
from warpwatch.runners.readers.tables.generic import TableReader
from warpwatch.units import parse_unit

if TYPE_CHECKING:
    from warpwatch.settings.command_suite import CommandSuiteSettings


def reader_of(suite: "CommandSuiteSettings") -> Reader | None:
    reader = _named_in(suite)
    told = suite.statuses or suite.error_column
    return WithAccuracy(suite.statuses, suite.error_column, reader) if told else reader


def reader_from_options(
    config: Path | None,
    tell: Callable[[str], None],
    *,
    reader: str | None,
    pattern: str | None,
    suite: str | None,
    name_columns: Sequence[str],
    value_columns: Sequence[str],
    error_column: str | None,
) -> Reader | None:
    """The options override the suite's own way of reading. A pattern will `tell` its matches."""
    if pattern is not None:
        from warpwatch.settings.command_suite import checked_pattern  # Slow to import.

        try:
            checked_pattern(pattern)
        except ValueError as error:
            raise WarpwatchError(f"--pattern: {error}.") from None
    settings = _command_suite(config or Path("warpwatch.toml"), suite) if suite else None
    chosen = _chosen(reader, pattern, name_columns, value_columns)
    chosen = chosen or (_named_in(settings) if settings else None)
    if isinstance(chosen, PatternReader):
        chosen.tell = tell
    if settings:
        error_column = error_column or settings.error_column
        return _SuiteReader(settings, WithAccuracy(settings.statuses, error_column, chosen))
    return WithAccuracy({}, error_column, chosen) if error_column else chosen


def _command_suite(config: Path, name: str) -> "CommandSuiteSettings":
    from warpwatch.settings import load_settings
    from warpwatch.settings.command_suite import CommandSuiteSettings

    suites = load_settings(config).suite
    named = {each.name: each for each in suites if isinstance(each, CommandSuiteSettings)}
    if name not in named:
        raise WarpwatchError(
            f"{config}: no command suite is named {name!r}. "
            + (f"Use one of these: {', '.join(named)}." if named else "Add one with a command.")
        )
    return named[name]


def _named_in(suite: "CommandSuiteSettings") -> Reader | None:
    return _chosen(suite.reader, suite.pattern, suite.name_columns, suite.value_columns)


def _chosen(
    name: str | None, pattern: str | None, name_columns: Sequence[str], value_columns: Sequence[str]
) -> Reader | None:
    """None leaves the format to be detected."""
    columns = bool(name_columns or value_columns)
    if bool(pattern) + columns + bool(name and not (columns and name == "table")) > 1:
        raise WarpwatchError("A reader, a pattern and columns each say how to read. Give one.")
    if columns:
        return TableReader(name_columns, value_columns)
    if pattern:
        return PatternReader(pattern)
    return reader_named(name) if name else None


@dataclass(frozen=True)
class WithAccuracy:
    statuses: Mapping[str, CheckStatus]
    error_column: str | None
    reader: Reader | None

    def told(self, document: Document) -> Document:
        return replace(document, statuses=self.statuses, error_column=self.error_column)

    def read(self, document: Document) -> Run:
        run = read_document(self.told(document), self.reader)
        title = self.error_column
        if title and not (
            run.checks and re.search(rf"(?<!\w){re.escape(title.lower())}(?!\w)", document.lowered)
        ):
            raise document.error(f"no column of errors is titled {title!r}. Check its spelling.")
        return run


@dataclass(frozen=True)
class _SuiteReader:
    """Reads a saved output as the suite would, so that the suite's rules apply to it."""

    suite: "CommandSuiteSettings"
    reader: Reader

    def read(self, document: Document) -> Run:
        suite = self.suite
        run = self.reader.read(document)
        for case in run.cases:
            case.unit = case.unit or suite.unit or ""
            case.better = case.better or (None if parse_unit(case.unit).better else suite.better)
        for results in (run.cases, run.checks):
            for result in results:
                if result.suite not in ("", suite.name):
                    result.name = f"{result.suite}/{result.name}"
                result.name = suite.name if result.name in UNNAMED else result.name
                result.suite = suite.name
        return run
