"""A comparison as the content of comparison.json."""

import math
from dataclasses import asdict, is_dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from warpwatch.records import Peaks, Run

if TYPE_CHECKING:
    from warpwatch.baselines.results import AccuracyRow, Comparison

FORMAT = "warpwatch-comparison"
VERSION = 1

_SAMPLES = ("base", "head")


def as_dict(comparison: "Comparison") -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "outcome": comparison.outcome.value,
        "exit_status": comparison.exit_status,
        "conclusion": comparison.conclusion,
        "base": _side(comparison.base),
        "head": _side(comparison.head),
        "cases": [_record(row, _SAMPLES) for row in comparison.rows],
        "accuracy": [_accuracy(row) for row in comparison.accuracy],
        "attribution": [explanation.to_dict() for explanation in comparison.explanations],
        "summaries": [_record(summary) for summary in comparison.summaries],
        "resources": [_record(resource) for resource in comparison.resources],
        "peaks": [_peaks(model, peaks) for model, peaks in comparison.peaks.items()],
        "missing": comparison.missing,
        "notes": list(comparison.notes),
    }


def _side(run: Run) -> dict[str, Any]:
    return {
        "commit": run.commit,
        "dirty": run.dirty,
        "ref": run.ref,
        "devices": [{"model": device.model, "driver": device.driver} for device in run.devices],
        "build_error": (run.build.error or None) if run.build else None,
    }


def _record(record: object, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """A record's fields as JSON values, with its key spelt out."""
    plain: dict[str, Any] = {}
    for name, value in vars(record).items():
        if name == "key":
            suite, case, batch = value or (None, None, None)
            plain |= {"name": case, "suite": suite or None, "batch": batch}
        elif name not in without:
            plain[name] = _value(value)
    return plain


def _accuracy(row: "AccuracyRow") -> dict[str, Any]:
    return _record(row, _SAMPLES) | {
        "base_error": _value(row.base.error) if row.base else None,
        "head_error": _value(row.head.error) if row.head else None,
    }


def _peaks(model: str, peaks: Peaks) -> dict[str, Any]:
    sizes = {"bandwidth": peaks.bandwidth or None, "cache_bytes": peaks.cache_bytes or None}
    return {"device": model, **asdict(peaks), **sizes}


def _value(value: object) -> object:
    """Whatever is absent or not finite is null."""
    if value is None or value == "":
        return None
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, StrEnum):
        return value.value
    if isinstance(value, int | str):
        return value
    if isinstance(value, tuple):
        return [_value(part) for part in value]
    return _record(value) if is_dataclass(value) else value
