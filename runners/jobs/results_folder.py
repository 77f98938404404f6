"""Where a run leaves its samples and logs."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from warpwatch.records import Run
from warpwatch.runfile import dump_run
from warpwatch.runners.builds.cache import opened_cache

KEPT_RESULTS = 20


def results_folder(out: Path | None) -> Path:
    """`out`, or else a new folder in the cache, which keeps only the latest ones."""
    if out is None:
        with opened_cache() as cache:
            out = cache.root / "results" / _stamp()
        for old in sorted(out.parent.glob("*"))[:-KEPT_RESULTS]:
            shutil.rmtree(old, ignore_errors=True)
    out.mkdir(parents=True, exist_ok=True)
    if not any(out.iterdir()):
        # Inside a working tree, results must not count as uncommitted changes.
        (out / ".gitignore").write_text("*\n")
    return out


def logs_folder(out: Path) -> Path:
    return out / "logs" / _stamp()


def save_runs(base: Run, head: Run, out: Path) -> None:
    for name, run in (("base", base), ("head", head)):
        (out / f"{name}.json").write_text(dump_run(run), encoding="utf-8")


def _stamp() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.getpid()}"
