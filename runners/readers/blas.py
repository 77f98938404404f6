"""What hipblaslt-bench and rocblas-bench share: pairs of a header line and a value line."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from warpwatch.records import Metric, Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.naming import distinct_names
from warpwatch.runners.readers.results import Results, metric, number

WRONG_NORM_ERROR = 0.5
"""The tools print no tolerance for their norm error. No data type's rounding comes near this."""

_HEADER = re.compile(r"\s*(?:\[(\d+)\]:?)?\s*([A-Za-z].*)")
_RESULT = re.compile(r"(?:hipblaslt|rocblas)-(?:gflops|gb/s)|us")
_MEASURED = re.compile(r"freq|clk|efficien|granul|tile|iters|splitk|wgm|lution|mem.*bytes|cus?$")
_TYPES = ("a_type", "b_type", "c_type", "d_type")
# Named unless they have the value that they had before the tool printed them.
_DEFAULTS = {
    **dict.fromkeys(("side", "uplo", "diag", "m", "n", "k", "kl", "ku"), ""),
    **dict.fromkeys(("batch_count", "alpha", "incx", "incy"), "1"),
    **dict.fromkeys(("beta", "grouped_gemm", "bias_vector", "swizzle_a", "swizzle_b"), "0"),
    **dict.fromkeys(("scalea", "scaleb", "scalec", "scaled", "amaxd"), "0"),
    "activation_type": "none",
}


@dataclass(slots=True)
class _Row:
    name: str
    settings: dict[str, str]
    figures: dict[str, str]
    rank: int | None
    """Its number among the solutions that were tried for one problem."""
    solution: str | None = None


def read_pairs(document: Document) -> Run:
    results = Results(document)
    problems = list(_problems(_rows(document, results)))
    names = distinct_names((tried[0].name, tried[0].settings) for tried in problems)
    for name, tried in zip(names, problems, strict=True):
        _enter(results, name, tried)
    if "NO solution found" in document:
        results.fail("problem without a solution", "the tool found no solution for a problem")
    return results.run()


def _rows(document: Document, results: Results) -> list[_Row]:
    rows: list[_Row] = []
    header = None
    winner = False
    for line in document.lines_with(",", "Winner:", "--Solution "):
        if "-Gflops" in line or "-GB/s" in line or ",us," in line or line.endswith(",us\n"):
            header = _header(line)
        elif "Winner:" in line:
            winner = True
        elif "--Solution " in line:
            # The name follows the index and, unlike it, is the same in another build.
            if rows and line.endswith("\n") and rows[-1].rank != -1:
                rows[-1].solution = line.partition(":")[2].strip()
        elif header and (row := _row(line, *header)):
            row.rank = -1 if winner else row.rank
            rows.append(row)
            winner = False
    if document.ends_mid_line and header and "," in line and not _row(line, *header):
        results.cut_off()
    return [row for row in rows if row.rank != -1]


@lru_cache(maxsize=256)
def _header(line: str) -> tuple[tuple[str, ...], int, int | None] | None:
    """The columns, how many of them come before the results, and the solution's number."""
    match = _HEADER.match(line)
    columns = tuple(name.strip() for name in match[2].split(",")) if match else ()
    if not match or "us" not in columns:
        return None
    first = next(place for place, name in enumerate(columns) if _RESULT.fullmatch(name.lower()))
    return columns, first, int(match[1]) if match[1] else None


def _row(line: str, columns: tuple[str, ...], first: int, rank: int | None) -> _Row | None:
    # A complex alpha is printed as (1,0).
    cells = re.split(r",(?![^(),]*\))", line) if "(" in line else line.split(",")
    if len(cells) != len(columns):
        return None
    figures = dict(zip(columns[first:], map(str.strip, cells[first:]), strict=True))
    if not line.endswith("\n") and not _ends_whole(columns, cells, figures):
        return None
    name, settings, measured = _problem(columns[:first], tuple(cells[:first]))
    return _Row(name, settings, figures | measured, rank)


def _ends_whole(columns: tuple[str, ...], cells: list[str], figures: dict[str, str]) -> bool:
    """The tools print six significant digits, so a last figure that has them all is not cut."""
    last = cells[-1].strip()
    if columns[-1] == "us":
        return len(last.replace(".", "").lstrip("0")) >= 6 and "e" not in last and _small(last)
    figures.pop(columns[-1])
    return (columns[-1] not in ("atol", "rtol") and "error" not in columns[-1]) or last[
        :1
    ].isdigit()


def _small(text: str) -> bool:
    # From a second up the time has an exponent, and its mantissa looks like a whole figure.
    return not re.fullmatch(r"\d\.\d{5}", text)


@lru_cache(maxsize=4096)
def _problem(
    columns: tuple[str, ...], cells: tuple[str, ...]
) -> tuple[str, dict[str, str], dict[str, str]]:
    given = dict(zip(map(str.lower, columns), map(str.strip, cells), strict=True))
    measured = {key: given.pop(key) for key in _measured_columns(columns)}
    natural = _natural_leading_dimensions(given)
    words = [
        given.pop("function", "").removeprefix("matmul"),
        given.pop("transa", "") + given.pop("transb", ""),
        *(
            f"{key}={value}"
            for key, default in (_DEFAULTS | natural).items()
            if (value := given.pop(key, default)) != default
        ),
        *_types(given),
    ]
    return " ".join(filter(None, words)) or "result", given, measured


@lru_cache(maxsize=256)
def _measured_columns(columns: tuple[str, ...]) -> set[str]:
    return {name for name in map(str.lower, columns) if _MEASURED.search(name)}


def _natural_leading_dimensions(given: dict[str, str]) -> dict[str, str]:
    if not given.keys() >= {"m", "n", "k", "transa", "transb"}:
        return {}
    return {
        "lda": given["m" if given["transa"] == "N" else "k"],
        "ldb": given["k" if given["transb"] == "N" else "n"],
        "ldc": given["m"],
        "ldd": given["m"],
    }


def _types(given: dict[str, str]) -> list[str]:
    types = [given.pop(key).replace("fp", "f") for key in _TYPES if key in given]
    compute = given.pop("compute_type", "f32_r").removeprefix("c_")
    shown = "/".join(types if len(set(types)) > 1 else types[:1])
    return [shown, "" if compute in ("f32_r", shown) else f"compute={compute}"]


def _problems(rows: list[_Row]) -> Iterator[list[_Row]]:
    """The solutions that were tried for one problem are numbered upwards."""
    tried: list[_Row] = []
    for row in rows:
        last = tried[-1] if tried else None
        if last and not (row.name == last.name and (row.rank or 0) > (last.rank or 0)):
            yield tried
            tried = []
        tried.append(row)
    if tried:
        yield tried


def _enter(results: Results, name: str, tried: list[_Row]) -> None:
    faults = [_fault(row.figures) for row in tried]
    valid = [row for row, fault in zip(tried, faults, strict=True) if not fault]
    best = min(valid, key=lambda row: number(row.figures["us"])) if valid else tried[0]
    metrics = {} if name in results else _metrics(best.figures)
    if valid:
        case = results.add(name, [best.figures["us"]], "us", metrics)
    else:
        case = results.fail(name, faults[0], metrics)
    case.solution = best.solution or case.solution
    wrong = next((fault for fault in faults if "validation" in fault), "")
    if wrong or (valid and "atol" in best.figures):
        results.check(name, "failed" if wrong else "passed", wrong)


def _fault(figures: dict[str, str]) -> str:
    if "failed" in (figures.get("atol"), figures.get("rtol")):
        return "failed validation against the reference"
    for key, text in figures.items():
        if key.startswith("norm_error") and not abs(number(text)) < WRONG_NORM_ERROR:
            return f"failed validation: {key} is {text}"
    return "" if number(figures["us"]) > 0 else f"the time is {figures['us'] or 'missing'}"


def _metrics(figures: dict[str, str]) -> dict[str, Metric]:
    metrics = {}
    for column, text in figures.items():
        name, unit = _figure(column)
        if not math.isnan(number(text)):
            metrics[name] = metric(text, unit)
    return metrics


@lru_cache(maxsize=256)
def _figure(column: str) -> tuple[str, str]:
    name = re.sub(r"^(hipblaslt|rocblas)-", "", column)
    units = {"gflops": "GFLOP/s", "gb/s": "GB/s", "us": "us", "freq": "MHz", "mclk": "MHz"}
    unit = units.get(re.split(r"[-_]", name.lower())[-1], "")
    return {"Gflops": "gflops", "GB/s": "bandwidth", "us": "time"}.get(name, name), unit
