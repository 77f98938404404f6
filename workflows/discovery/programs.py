"""The benchmarks among a CMake project's programs, and the command that builds only those."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from warpwatch.units import SIZE, parse_unit
from warpwatch.workflows.discovery.cmake_syntax import Command
from warpwatch.workflows.discovery.cmake_targets import Configuration, Program
from warpwatch.workflows.discovery.found import (
    ADD_PATTERN,
    BENCH_WORD,
    DetectedProject,
    DetectedSuite,
    text_of,
)

MOST_PROGRAMS = 8
MOST_OPTIONS = 12
MOST_INNER_PROJECTS = 6

_OPTION_KINDS = (BENCH_WORD.pattern, "test", "client|example|tool|app|sample")
_OPTION = re.compile(
    r"(\w+_)?((BUILD|ENABLE|WITH|DISABLE|SKIP|NO)_\w+|BENCH(MARKS?|ES)?|TESTS?|TESTING)",
    re.IGNORECASE | re.ASCII,
)
_NEGATIVE = re.compile(r"(^|_)(DISABLE|SKIP|NO)_", re.IGNORECASE)
_TIMING_MODE = re.compile(r'argv\[\w+\]\W{1,6}"(-{0,2}(?:perf|bench|benchmark))"')
_NEEDS_ARGUMENTS = re.compile(
    r"if ?\(argc (< [2-9]|!= [2-9]|<= 1|== 1)\)(?:\{\}|[^}]){0,400}(FAILURE|\b1\)?;)"
)
_PRINTED_UNIT = re.compile(
    r'(?:%[-\d.]*l{0,2}[fgdu]|\{:?[<>\d.]*f?\}|<<\s*") ?'
    r'([a-zA-Z]+(?:/[a-zA-Z]+)?)(?=[\\",)]| [^a-z])'
)
"""What follows a number in a call of printf, fmt or a stream."""
_CATCH_BENCHMARK = re.compile(r'^\s*BENCHMARK(_ADVANCED)?\((.*\)\s*\{|")', re.MULTILINE)
_CATCH_TAG = re.compile(r"\[[!.]\w*(?:bench|perf)\w*\]|\[benchmarks?\]", re.IGNORECASE)
_CATCH_OPTIONS = "--benchmark-samples 20 --benchmark-warmup-time 20 --benchmark-no-analysis"
_STARTS_PROJECT = re.compile(r"^\s*project\s*\(", re.IGNORECASE | re.MULTILINE)

_RESULTS = "{out}/results.json"
_GUESSED = "The pattern is a guess from its source. Try it with `warpwatch read --suite`."
_GIVE_ARGUMENTS = "Give it its arguments."
_KNOWN_PROGRAMS = {
    "hipblaslt-bench": ("", "Give it your sizes."),
    "migraphx-driver": (" perf --test", "Put your model in the place of --test."),
    "rocblas-bench": ("", "Give it your functions and sizes."),
    "test-backend-ops": (" perf -b CPU -o ADD", "Name your backend after -b, operators after -o."),
}
"""Those whose output has a reader, with arguments under which they end soon."""


def cmake_project(folder: Path, files: Sequence[str] = ()) -> DetectedProject | None:
    """The folder's own, unless only a project further in, such as `bench`, has benchmarks."""
    own = _project(folder, ".") if (folder / "CMakeLists.txt").is_file() else None
    if own and own.suites:
        return own
    inner = [
        path.removesuffix("/CMakeLists.txt")
        for path in files
        if path.endswith("/CMakeLists.txt") and _STARTS_PROJECT.search(text_of(folder / path))
    ]
    inner.sort(key=lambda source: (not BENCH_WORD.search(source), source.count("/")))
    projects = (_project(folder, source) for source in inner[:MOST_INNER_PROJECTS])
    return next((project for project in projects if project.suites), own)


def _project(folder: Path, source: str) -> DetectedProject:
    finder = _Finder(folder.resolve(), source)
    options = finder.options_for_benchmarks()
    found = finder.benchmarks(options)
    ready = [target for target, suite in found.items() if suite.ready]
    chosen = (ready or sorted(found, key=lambda name: _doubts(found[name])))[
        : MOST_PROGRAMS if ready else 1
    ]
    for option in [*options]:
        fewer = {name: value for name, value in options.items() if name != option}
        if finder.benchmarks(fewer).keys() >= set(chosen):
            options = fewer
    flags = "".join(f" -D{name}={value}" for name, value in options.items())
    start = "cmake" if source == "." else f"cmake -S {shlex.quote(source)}"
    command = f"{start} -B build -DCMAKE_BUILD_TYPE=Release{flags} && "
    command += "cmake --build build --parallel $(nproc)"
    project = DetectedProject("CMake", command, [found.pop(target) for target in chosen])
    for suite in found.values():
        suite.advice = f"Add it to the build's --target. {suite.advice}".strip()
        project.others.append(suite)
    if chosen:
        project.build_command += f" --target {' '.join(chosen)}"
    if finder.configured(options).has_tests:
        advice = "Makes the tests accuracy checks." + " Drop the build's --target." * bool(chosen)
        project.others.append(DetectedSuite("ctest", {"command": "cd build && ctest"}, advice))
    return project


def _doubts(suite: DetectedSuite) -> tuple[bool, ...]:
    return (
        _GIVE_ARGUMENTS in suite.advice,
        "pattern" not in suite.table,
        not BENCH_WORD.search(suite.name),
    )


class _Finder:
    def __init__(self, folder: Path, source: str) -> None:
        self._folder, root = folder, (folder / source).resolve()
        self._parsed: dict[Path, list[Command]] = {}
        self._text = cache(text_of)
        self._configured = cache(lambda pairs: Configuration(root, dict(pairs), self._parsed))

    def configured(self, options: Mapping[str, str]) -> Configuration:
        return self._configured(tuple(options.items()))

    def options_for_benchmarks(self) -> dict[str, str]:
        """Switch on one after another, the likeliest first, until a benchmark is ready."""
        options: dict[str, str] = {}
        for _ in range(MOST_OPTIONS):
            ready = any(suite.ready for suite in self.benchmarks(options).values())
            if ready and any(map(BENCH_WORD.search, options)):
                break  # Further benchmarks tend to need further libraries.
            untried = [
                name
                for kind in _OPTION_KINDS[: 1 if ready else None]
                for name, is_on in self.configured(options).switches.items()
                if _OPTION.fullmatch(name) and re.search(kind, name, re.IGNORECASE)
                if name not in options and is_on == bool(_NEGATIVE.search(name))
            ]
            if not untried:
                break
            options[untried[0]] = "OFF" if _NEGATIVE.search(untried[0]) else "ON"
        return options

    def benchmarks(self, options: Mapping[str, str]) -> dict[str, DetectedSuite]:
        """By target. One that may not exist is ready only if no other is."""
        programs = self.configured(options).programs
        found = {name: suite for name, each in programs.items() if (suite := self._suite(each))}
        if any(suite.ready and programs[name].certain for name, suite in found.items()):
            for name, suite in found.items():
                suite.ready &= programs[name].certain
        return found

    def _suite(self, program: Program) -> DetectedSuite | None:
        name, path = program.target, os.path.relpath(self._folder / program.path, self._folder)
        if not re.fullmatch(r"\w[\w./+-]* \w[\w.+-]*", f"{path} {name}", re.ASCII):
            return None
        main = [os.path.relpath(source, self._folder) for source in program.sources[:1]]
        is_named = bool(BENCH_WORD.search(" ".join([path, program.test_name, *main])))
        path = path if "/" in path else f"./{path}"
        code = "\n".join(map(self._text, program.sources))
        libraries = {library.partition("::")[0].lower() for library in program.libraries}
        suite, has_arguments = DetectedSuite(name, {}), False
        if "nvbench" in libraries or "nvbench/nvbench.cuh" in code:
            suite.table = {"command": f"{path} --json {_RESULTS}", "results": _RESULTS}
        elif libraries & {"benchmark", "benchmark_main"} or "benchmark/benchmark.h" in code:
            # The process is the sample, so the default half second a case only uses up the budget.
            # Versions before 1.8 refuse a unit after the number.
            suite.table["command"] = f"{path} --benchmark_format=json --benchmark_min_time=0.02"
            suite.table["filter"] = "--benchmark_filter={regex}"
        elif known := _KNOWN_PROGRAMS.get(Path(path).name):
            arguments, suite.advice = known
            suite.table["command"], has_arguments = path + arguments, True
        elif _CATCH_BENCHMARK.search(code) or ("catch2" in libraries and "BENCHMARK_" in code):
            # A tag with ! or . hides its tests unless they are asked for.
            tags = ",".join(sorted(set(_CATCH_TAG.findall(code))))
            words = [path, tags] if tags else [path]
            suite.table["command"] = f"{shlex.join(words)} --reporter xml {_CATCH_OPTIONS}"
            suite.ready = bool(tags or is_named)
        elif (mode := _TIMING_MODE.search(code)) or is_named:
            words = [mode[1]] if mode else program.test_arguments
            suite.table["command"] = shlex.join([path, *words])
            suite.ready = "nanobench.h" in code
            if not suite.ready and (pattern := _guessed_pattern(code)):
                suite.table["pattern"], suite.advice = pattern, _GUESSED
            elif not suite.ready:
                suite.advice = ADD_PATTERN
            has_arguments = bool(words)
        else:
            return None
        if not has_arguments and _NEEDS_ARGUMENTS.search(code):
            suite.ready, suite.advice = False, f"{_GIVE_ARGUMENTS} {suite.advice}".strip()
        return suite


def _guessed_pattern(code: str) -> str:
    """A line's first time or rate is its figure, and any text before that is its name."""
    units = {unit: parse_unit(unit) for unit in _PRINTED_UNIT.findall(code)}
    known = [text for text, unit in units.items() if unit.better and unit.dimension != SIZE]
    figure = rf"(?P<value>\d[\d.e+-]*) ?(?P<unit>{'|'.join(known)})(?![\w/])"
    return rf"^\s*(?:(?P<case>\S.*?)[\s:=,|]+)??{figure}" if known else ""
