"""The files that `--out` receives."""

import json
from pathlib import Path
from typing import Any

from warpwatch.baselines.results import Comparison
from warpwatch.reports.accuracy import accuracy_document
from warpwatch.reports.comments import fitted
from warpwatch.reports.escaping import printable
from warpwatch.reports.preview import preview
from warpwatch.reports.rates import rate_document


def write_folder(comparison: Comparison, out: Path) -> None:
    rates, accuracy = rate_document(comparison), accuracy_document(comparison)
    whole = [fitted(rates, limit=None), fitted(accuracy, limit=None)]
    write_texts(
        out,
        {
            "comparison.json": json_text(comparison.to_dict()),
            "rates.md": fitted(rates),
            "accuracy.md": fitted(accuracy),
            "report.html": preview(printable("".join(rates.headline)), whole),
        },
    )


def write_texts(out: Path, files: dict[str, str]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (out / name).write_text(text, encoding="utf-8")


def json_text(document: dict[str, Any]) -> str:
    """In ASCII, so that it holds nothing that a terminal would obey."""
    return json.dumps(document, indent=2, allow_nan=False) + "\n"
