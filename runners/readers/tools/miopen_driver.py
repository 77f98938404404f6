"""MIOpenDriver, run with `-t 1`. Each direction of a command gives its kernels' time."""

import re
from dataclasses import dataclass, field

from warpwatch.records import Case, Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.results import NUMBER, Results, metric, number

_COMMAND = re.compile(r"MIOpenDriver:? +([A-Za-z]\w*)((?: +-.*)?)\n")
_OPTION = re.compile(r"(?<!\S)(--?[A-Za-z]\w*)(?: +((?!--?[A-Za-z])\S+))?")
_NOT_THE_PROBLEM = re.compile(r"-[tiVwsoF]|--?(time|iter|verify\w*|wall|search|dump_output|forw)")
_TIME = re.compile(rf"GPU (?:Fused )?Kernel (Min |Avg )?Time ?(.*?) ?Elapsed: ({NUMBER}) ms")
_SOLUTION = re.compile(r"Algorithm: -?\d+, Solution: (\S+)")
_VERDICT = re.compile(r"(\w.*?) (?:(Verifies)|(?:[Vv]erification )?FAILED)\b(.*)")
_ERROR = re.compile(rf"(?:\((?:err=)?|: )({NUMBER})(?: [<>] ({NUMBER}))?")
_DIRECTION = re.compile(r"(?i)\b(forward|backward|data|weights|bias)")
_UNITS = {"GFLOPs": "GFLOP/s", "GB/s": "GB/s", "bytesRead": "B", "bytesWritten": "B"}


@dataclass
class _Command:
    name: str = ""
    cases: dict[str, Case] = field(default_factory=dict)
    """By what the driver calls the direction."""
    has_output: bool = False


def detect(document: Document) -> bool:
    ends = document.ends
    timed = any(map(_TIME.search, ends.lines_with(" Elapsed: ")))
    return timed or any(map(_COMMAND.match, ends.lines_with("MIOpenDriver")))


def read(document: Document) -> Run:
    results, command = Results(document), _Command()
    solution, titles = None, list[str]()
    phrases = ("MIOpenDriver", " Elapsed: ", "Solution: ", "stats: ", " Verifies", "FAILED")
    for line in document.lines_with(*phrases):
        if echo := _COMMAND.search(line):
            # The shell's echo of the command may come just before the driver's.
            if (name := _name(echo[1], echo[2])) != command.name:
                _fail_if_silent(results, command)
            command = _Command(name)
        elif chosen := _SOLUTION.search(line):
            solution = chosen[1]
        elif time := _TIME.search(line):
            _enter_time(results, command, time, solution)
            solution = None
        elif line.startswith("stats: name"):
            titles = [title.strip() for title in line.split(",")]
        elif line.startswith("stats: ") and command.cases and line.endswith("\n"):
            # Some rows lack a comma among their sizes, so count from the end.
            row = dict(zip(reversed(titles), reversed(line.split(",")), strict=False))
            case = list(command.cases.values())[-1]
            case.metrics = {k: metric(row[k], u) for k, u in _UNITS.items() if k in row}
        elif verdict := _VERDICT.match(line.strip()):
            _enter_verdict(results, command, verdict)
    _fail_if_silent(results, command)
    return results.run()


def _name(operation: str, arguments: str) -> str:
    options = _OPTION.findall(arguments)
    kept = (" ".join(each).strip() for each in options if not _NOT_THE_PROBLEM.fullmatch(each[0]))
    return " ".join([operation, *kept])


def _enter_time(
    results: Results, command: _Command, time: re.Match[str], solution: str | None
) -> None:
    """Where the driver prints the least time and then the mean, the least is the result."""
    command.has_output, direction = True, time[2].replace("Conv.", "").strip()
    if time[1] == "Avg " and direction in command.cases:
        command.cases[direction].metrics["mean"] = metric(time[3], "ms")
        return
    name = " ".join(f"{command.name} {direction}".split()) or "result"
    case = command.cases[direction] = results.add(name, [time[3]], "ms")
    case.solution = solution or case.solution
    if not number(time[3]) > 0:
        results.fail(name, "the driver timed no kernel")


def _enter_verdict(results: Results, command: _Command, verdict: re.Match[str]) -> None:
    subject, passed, rest = verdict.groups()
    command.has_output, reason = True, "" if passed else verdict[0]
    check = results.check(
        f"{command.name} {subject}".strip(), "passed" if passed else "failed", reason
    )
    if error := _ERROR.search(rest):
        check.metrics = {"error": metric(error[1])}
        check.metrics |= {"tolerance": metric(error[2])} if error[2] else {}
    said = set(_DIRECTION.findall(subject.lower()))
    for direction, case in command.cases.items() if not passed else ():
        timed = set(_DIRECTION.findall(direction.lower()))
        if timed <= said or said <= timed:
            results.fail(case.name, reason)


def _fail_if_silent(results: Results, command: _Command) -> None:
    if command.name and not command.has_output:
        results.fail(command.name, "the driver printed no time: it crashed, or lacks -t 1")
