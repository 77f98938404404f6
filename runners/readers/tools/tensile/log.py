"""The log of Tensile's and TensileLite's client. A size's best valid solution is its case."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from warpwatch.records import Metric, Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.naming import distinct_names
from warpwatch.runners.readers.results import NUMBER, Results, implied_flops, metric, number
from warpwatch.runners.readers.tools.tensile.names import data_types, precision

PER_CU = "CU-GFLOP/s"
"""GFLOP/s of one compute unit, which does not convert to the whole device's."""

_TIMER = "tensile"
_VALID = ("PASSED", "NO_CHECK")
_NOT_APPLICABLE = ("WRONG_HARDWARE", "DID_NOT_SATISFY_ASSERTS")
_VERDICTS = (*_VALID, *_NOT_APPLICABLE, "FAILED", "FAILED_CONV", "INVALID")
_ROW = re.compile(
    r'(?<!\d)(?P<place>\d++)/(?P<last>\d++),(?P<operation>[A-Za-z]\w*+),"(?P<sizes>\([^"]*+)",'
    r"(?P<extras>(?:[^,]*+,){0,8}?)"
    rf"(?P<solution>[^,]*+),(?P<verdict>{'|'.join(_VERDICTS)}),"
    r"(?:(?P<time>[^,\n]*+),(?P<rate>[^,\n]*+)[,\n])?"
)
_DIGEST_ROW = re.compile(
    rf"\d/\d++ ++(?P<sizes>\([\d, ]++\)) ++(?P<solution>\S++) ++(?:(?P<verdict>[A-Z_]++) ++)?"
    rf"(?P<time>{NUMBER}) ++(?P<rate>{NUMBER})\s"
)


@dataclass(slots=True)
class _Solution:
    verdict: str
    rate: str
    times: list[float] = field(default_factory=list)


_Problem = tuple[str, str, str]
"""The operation with its sizes, the data types, and the heading that it stands under."""


def detect(document: Document) -> bool:
    return ("problem-sizes" in document and "time-us" in document) or any(
        map(_ROW.search, document.lines_with(',"('))
    )


def read(document: Document) -> Run:
    results = Results(document, repeats=document.content.count("problem-sizes") < 2)
    problems: dict[_Problem, dict[str, _Solution]] = defaultdict(dict)
    row = None
    for problem, row in _rows(document):
        verdict = row["verdict"] or "NO_CHECK"
        if verdict in _VALID and row["time"] is None:
            results.cut_off()
            continue
        solution = problems[problem].setdefault(row["solution"], _Solution(verdict, row["rate"]))
        solution.verdict = solution.verdict if verdict in _VALID else verdict
        solution.times.append(number(row["time"]))
    unit = PER_CU if "gflops-per-cu" in document else "GFLOP/s"
    names = distinct_names((name, {"type": types, "": label}) for name, types, label in problems)
    for name, solutions in zip(names, problems.values(), strict=True):
        _enter(results, name, solutions, unit)
    if row and _is_unfinished(document, row, problems):
        _mark_unfinished(results, names[list(problems).index(problem)], row)
    return results.run()


def _is_unfinished(
    document: Document, row: re.Match[str], problems: dict[_Problem, dict[str, _Solution]]
) -> bool:
    """Whether the log stops among a size's solutions. A row a size is a list of chosen ones."""
    if row.re is not _ROW or int(row["place"]) >= int(row["last"]):
        return False
    if "clientExit=0" in document.content[document.content.rindex(row[0]) :]:
        return False
    has_only_begun = len(problems) == 1 and "problem-sizes" in document
    return has_only_begun or any(len(solutions) > 1 for solutions in problems.values())


def _mark_unfinished(results: Results, name: str, row: re.Match[str]) -> None:
    """The best so far is a true time, but cannot be compared with the best of all."""
    if (case := results.case(name)).values:
        case.timer = f"{_TIMER} (cut off after solution {row['place']})"
        case.reason = "the best so far: the log ends before this size's last solution"
        results.cut_off()


def _rows(document: Document) -> Iterator[tuple[_Problem, re.Match[str]]]:
    if ',"(' in document:
        for line in document.lines_with(',"('):
            if row := _ROW.search(line):
                extras = [word for word in row["extras"].split(",") if word not in ("", "None")]
                name = " ".join([row["operation"], row["sizes"].replace(" ", ""), *extras])
                yield (name, data_types(row["solution"]), ""), row
        return
    heading = ""
    for line in document.lines_with("(", ":\n"):
        if row := _DIGEST_ROW.search(line):
            yield (row["sizes"].replace(" ", ""), data_types(row["solution"]), heading), row
        elif line.endswith(":\n"):
            heading = line.strip(": \n")


def _enter(results: Results, name: str, solutions: dict[str, _Solution], unit: str) -> None:
    def metrics(solution: _Solution) -> dict[str, Metric]:
        return {"time": metric(solution.times[0], "us"), "gflops": metric(solution.rate, unit)}

    tried = {key: each for key, each in solutions.items() if each.verdict not in _NOT_APPLICABLE}
    valid = {}
    for key, solution in tried.items():
        if solution.verdict not in _VALID:
            reason = f"validation says {solution.verdict}"
            results.check(f"{name} {key}", "failed", reason).metrics = metrics(solution)
        elif all(time > 0 for time in solution.times):
            valid[key] = solution
    if valid:
        best = min(valid, key=lambda key: median(valid[key].times))
        for time in valid[best].times:
            case = results.add(name, [time], "us", metrics(valid[best]))
        case.solution, case.timer = best, _TIMER
        if unit != PER_CU:
            case.flops = implied_flops(valid[best].rate, valid[best].times[0])
            case.precision = precision(best)
        if valid[best].verdict == "PASSED":
            results.check(name, "passed")
    elif tried:
        results.fail(name, f"none of {len(tried)} solutions passed validation and gave a time")
    else:
        results.skip(name, "no solution applies to this size or this device")
