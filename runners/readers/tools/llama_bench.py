"""llama.cpp's llama-bench, as Markdown, CSV, JSON or JSONL. The result is tokens a second."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from warpwatch.records import Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.naming import distinct_names
from warpwatch.runners.readers.results import NUMBER, Results, metric
from warpwatch.runners.readers.tables.finding import rows_under

_UNITS = {"avg_ts": "tokens/s", "stddev_ts": "tokens/s", "avg_ns": "ns", "stddev_ns": "ns"}
_NOT_SETTINGS = re.compile(r"build_.*|test.*|(avg|stddev|samples)_.*|n_(prompt|gen|depth)|t/s")
_HEADER = re.compile(r"\| *test *\| *t/s *\|")
_SPEED = re.compile(rf"({NUMBER}) *[^\d\s.]++ *({NUMBER})")

Row = dict[str, Any]
_Settings = tuple[tuple[str, str], ...]


def detect(document: Document) -> bool:
    return ("avg_ts" in document and "n_prompt" in document) or any(
        map(_HEADER.search, document.lines_with("t/s"))
    )


def read(document: Document) -> Run:
    results = Results(document)
    tests: dict[tuple[str, _Settings], tuple[Row, list[list[object]]]] = {}
    for row in _rows(document, results):
        _, runs = tests.setdefault((_name(row), _settings(row)), (row, []))
        runs.append(row.get("samples_ts") or [row["avg_ts"]])
        results.expect(len(tests))
    names = distinct_names((name, dict(settings)) for name, settings in tests)
    for name, (row, runs) in zip(names, tests.values(), strict=True):
        metrics = {key: metric(row[key], unit) for key, unit in _UNITS.items() if row.get(key)}
        for speeds in runs:
            case = results.add(name, speeds, "tokens/s", metrics)
            case.device = str(row.get("gpu_info") or "") or None
    return results.run()


def _rows(document: Document, results: Results) -> Iterator[Row]:
    lines = document.lines_with('"avg_ts":')
    if any(line.lstrip().startswith("{") and '"n_prompt"' in line for line in lines):
        yield from _json_lines(document, results)
    elif '"avg_ts":' in document:
        yield from document.json if isinstance(document.json, list) else [document.json]
    elif "avg_ts" in document:
        yield from (row for row in rows_under(document, "avg_ts", "n_prompt") if row["avg_ts"])
    else:
        for row in rows_under(document, "test", "t/s"):
            if speed := _SPEED.fullmatch(row["t/s"]):
                yield row | {"avg_ts": speed[1], "stddev_ts": speed[2]}


def _json_lines(document: Document, results: Results) -> Iterator[Row]:
    for line in document.lines():
        if line.lstrip().startswith('{"'):
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                results.cut_off()
                continue
            if "avg_ts" in row:
                yield row


def _name(row: Row) -> str:
    if "test" in row:
        test = re.sub(r"(pp|tg) +", r"\1", row["test"])
    else:
        counts = (("pp", int(row["n_prompt"])), ("tg", int(row["n_gen"])))
        test = "+".join(f"{kind}{count}" for kind, count in counts if count)
        test += f" @ d{depth}" if (depth := int(row.get("n_depth", 0))) else ""
    return f"{row.get('model_type') or row.get('model', '')} {test}".strip()


def _settings(row: Row) -> _Settings:
    values = ((key, row[key]) for key in _setting_names(tuple(row)))
    return tuple((key, str(int(each) if type(each) is bool else each)) for key, each in values)


@lru_cache(maxsize=16)
def _setting_names(columns: tuple[str, ...]) -> list[str]:
    return [name for name in columns if not _NOT_SETTINGS.fullmatch(name)]
