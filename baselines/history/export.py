"""A whole store as one table, which `history import` takes back."""

import csv
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING

from warpwatch.baselines.history.store import Store

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    *("commit", "case", "value", "unit", "suite", "batch", "figure", "better", "timer", "cache"),
    *("branch", "device", "driver", "committed", "measured", "subject", "base", "change"),
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
"""A spreadsheet would run a cell that starts so. An apostrophe in front keeps it text."""


def write_csv(store: Store, branches: Sequence[str], file: IO[str]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(map(_as_text, row) for row in _rows(store, branches))


def to_frame(store: Store, branches: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(list(_rows(store, branches)), columns=list(COLUMNS))
    for column in ("committed", "measured"):
        frame[column] = pd.to_datetime(frame[column], utc=True, format="ISO8601")
    return frame.astype({"value": float, "change": float, "batch": "Int64"})


def _rows(store: Store, branches: Sequence[str]) -> Iterator[tuple[object, ...]]:
    for branch in branches:
        for listings in store.listings(branch):
            for run in store.read(listings):
                dates = (date and date.isoformat() for date in (run.committed, run.measured))
                shared = (branch, run.device, run.driver, *dates, run.subject, run.base)
                for r in run.results:
                    case = (r.name, r.value, r.unit, r.suite, r.batch, r.figure, r.better)
                    yield run.commit, *case, r.timer, r.cache, *shared, r.change


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
