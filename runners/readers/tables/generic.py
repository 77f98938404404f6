"""Any table of parameters and metrics, with one side or two."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from warpwatch.errors import WarpwatchError
from warpwatch.records import Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.results import Results
from warpwatch.runners.readers.tables.cases import enter_tables
from warpwatch.runners.readers.tables.columns import Role
from warpwatch.runners.readers.tables.layout import Layout
from warpwatch.runners.readers.tables.sides import pairs_of, split_arrows
from warpwatch.runners.readers.tables.table import SETTLE, ReadTable, listed


@dataclass(frozen=True)
class TableReader:
    name_columns: Sequence[str] = ()
    value_columns: Sequence[str] = ()
    """These two are titles, and settle what the table leaves unclear."""

    def detect(self, document: Document) -> bool:
        tables = self.tables(document.start)
        return any(
            table.having(Role.RESULT, Role.UNCLEAR)
            or table.has_checks
            or table.grid.delimiter == "|"
            for table in tables
        )

    def read(self, document: Document) -> Run:
        tables, results = self.tables(document), Results(document, repeats=True)
        for table in [] if self.value_columns else tables:
            _keep_head(table, results)
        judged = [table for table in tables if table.judged or table.has_checks]
        # Checks alone must not hide figures that may be the results.
        if not any(table.judged or not table.having(Role.UNCLEAR) for table in judged):
            raise _no_result(document, tables)
        enter_tables(results, judged)
        return results.run()

    def tables(self, document: Document) -> list[ReadTable]:
        layout = Layout(
            values=[f"(?P<series>{re.escape(title)})" for title in self.value_columns],
            names="|".join(map(re.escape, self.name_columns)),
            roles={Role.METRIC: re.escape(document.error_column or "")},
            reshape=split_arrows,
        )
        found = [grid for grid in layout.grids(document) if grid.rows or grid.strays]
        titles = dict.fromkeys(title for grid in found for title in grid.header)
        for wanted in (*self.name_columns, *self.value_columns):
            if wanted.lower() not in map(str.lower, titles):
                known = ", ".join(map(repr, list(titles)[:30])) or "none"
                raise document.error(f"no column is titled {wanted!r}. Use one of these: {known}.")
        return [ReadTable(document, grid, layout.columns(grid)) for grid in found]


def _keep_head(table: ReadTable, results: Results) -> None:
    """Where a table clearly has two sides, one run is its head."""
    try:
        pairs = pairs_of(table)
    except WarpwatchError:
        pairs = []
    if not (pairs and all(column.title.side for pair in pairs for column in pair)):
        for column in table.columns:
            column.series = column.title.series
    else:
        for column in table.having(Role.RESULT):
            column.role = Role.METRIC
        for base, head in pairs:
            base.role, head.role = Role.METRIC, Role.RESULT
            head.unit = head.unit or base.usual_unit
        results.notes.append(
            f"{table.document.source}: the table holds both sides, and these are the figures of "
            f"{listed(head for _, head in pairs)}. Give it alone to `warpwatch compare`."
        )


def _no_result(document: Document, tables: list[ReadTable]) -> WarpwatchError:
    for table in tables:
        if unclear := table.having(Role.UNCLEAR):
            return table.error(
                f"nothing says what was measured in {listed(unclear)}. {SETTLE}, and give --unit. "
                "A samples table needs a header with the columns case, value and unit."
            )
    return document.error(f"no table has a column of times or rates. {SETTLE}.")


TABLE = TableReader()
