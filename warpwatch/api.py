"""The public functions."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from warpwatch.errors import WarpwatchError
from warpwatch.records import Run
from warpwatch.runners import readers

if TYPE_CHECKING:
    from pandas import DataFrame

    from warpwatch.baselines.results import Comparison

FilePath: TypeAlias = str | PathLike[str]


def read(path: FilePath, reader: str | None = None, unit: str | None = None) -> Run:
    """Read a result file. Its format is detected, unless `reader` names it.

    `unit` is for results that the file gives none.
    """
    return readers.read_file(Path(path), reader, unit)


def compare(
    base: "FilePath | DataFrame",
    head: "FilePath | DataFrame | None" = None,
    *,
    reader: str | None = None,
    unit: str | None = None,
    config: FilePath | None = None,
) -> "Comparison":
    """Compare two result files, or two DataFrames in the samples layout.

    Without `head`, `base` is one table that holds both sides. `config` names a warpwatch.toml
    whose thresholds and aliases apply. Bad input raises `WarpwatchError`.
    """
    from warpwatch.baselines.comparison import compare_runs

    gate = None
    if config is not None:
        from warpwatch.settings import gate_for, load_settings

        settings = load_settings(Path(config))
        gate = gate_for(settings, settings)
    if head is not None:
        return compare_runs(_run_of(base, reader, unit), _run_of(head, reader, unit), gate)
    if not isinstance(base, str | PathLike):
        raise WarpwatchError("A DataFrame holds one side. Pass the head's as well.")
    return compare_runs(*readers.read_pair(Path(base)), gate)


def history_frame(store: FilePath, branch: str | None = None) -> "DataFrame":
    """A history store as a table: one row for each result of each run."""
    from warpwatch.baselines.history.export import to_frame
    from warpwatch.baselines.history.store import Store

    opened = Store(Path(store))
    return to_frame(opened, opened.require(branch))


def _run_of(source: "FilePath | DataFrame", reader: str | None, unit: str | None) -> Run:
    if isinstance(source, str | PathLike):
        return read(source, reader, unit)
    return readers.read_frame(source)
