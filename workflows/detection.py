"""Guesses how a project is built and benchmarked, from the files in its folder."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

MOST_SUITES = 8

_LINKS_BENCHMARK = re.compile(
    r"target_link_libraries\s*\(\s*([\w.+-]+)\s[^)]*\b(?:benchmark|nvbench)(?:_main)?(?:::|[\s)])",
    re.IGNORECASE,
)
_BENCHMARK_OPTION = re.compile(
    r"(?<!\w)option\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_BENCH(?:MARKS?|ES)?)[\s)]",
    re.IGNORECASE | re.ASCII,
)
_GPU_SOURCE = re.compile(r"\.(cuh?|hip|cl|ptx|comp|[ghw][lg]sl)$")
_NAMES_DEPENDENCIES = re.compile(
    r"(\.(py|toml|cfg|cmake|mk)|CMakeLists\.txt|meson\.build|[Mm]akefile|requirements.*\.txt)$"
)
_GPU_WORD = re.compile(
    r"(?<![a-z])(gpu|cuda|nvcc|nvbench|cublas|cudnn|hip|rocm|opencl|sycl|vulkan|openacc|kokkos"
    r"|(py|lib)?torch|triton|jax|cupy|tensorflow|tensorrt)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class DetectedSuite:
    name: str
    command: str
    results: str = ""
    filter: str = ""


@dataclass(frozen=True)
class DetectedProject:
    build_system: str
    """Empty if none was recognised."""
    build_command: str
    suites: list[DetectedSuite]


def detect_project(folder: Path) -> DetectedProject:
    pyproject = _text(folder / "pyproject.toml")
    # A pyproject.toml may only configure tools, as in many C++ projects.
    is_package = re.search(r"^\[(build-system|project)\]", pyproject, re.MULTILINE)
    if is_package or (folder / "setup.py").is_file():
        # Without isolation, an extension is built against the PyTorch that it will run with.
        needs_torch = "torch" in pyproject + _text(folder / "setup.py")
        command = f"pip install {'--no-build-isolation ' if needs_torch else ''}-e ."
        return DetectedProject("pip", command, _pytest_suites(pyproject))
    if (folder / "CMakeLists.txt").is_file():
        suites = _cmake_suites(folder)
        return DetectedProject("CMake", _cmake_command(folder, suites), suites)
    if (folder / "meson.build").is_file():
        command = "meson setup build --buildtype release && meson compile -C build"
        return DetectedProject("Meson", command, [])
    if any((folder / name).is_file() for name in ("Makefile", "makefile", "GNUmakefile")):
        return DetectedProject("Make", "make -j $(nproc)", [])
    return DetectedProject("", "", [])


def shows_gpu(root: Path, files: Iterable[str]) -> bool:
    """Whether any of a repository's files is GPU code, or names a GPU toolkit or framework."""
    return any(
        _GPU_SOURCE.search(name)
        or (_NAMES_DEPENDENCIES.search(name) and names_gpu(_text(root / name)))
        for name in files
    )


def names_gpu(text: str) -> bool:
    return bool(_GPU_WORD.search(text))


def uses_lfs(root: Path) -> bool:
    return "filter=lfs" in _text(root / ".gitattributes")


def _pytest_suites(pyproject: str) -> list[DetectedSuite]:
    if "pytest-benchmark" not in pyproject:
        return []
    command = "python -m pytest --benchmark-only --benchmark-json {out}/results.json"
    return [DetectedSuite("pytest", command, "{out}/results.json", "{names}")]


def _cmake_command(folder: Path, suites: list[DetectedSuite]) -> str:
    """Only the benchmarks are built, since tests and examples can take far longer."""
    configure = "cmake -B build -DCMAKE_BUILD_TYPE=Release"
    build = "cmake --build build --parallel $(nproc)"
    if suites:
        options = _BENCHMARK_OPTION.findall(_cmake_code(folder / "CMakeLists.txt"))
        configure += "".join(f" -D{option}=ON" for option in dict.fromkeys(options))
        build += f" --target {' '.join(suite.name for suite in suites)}"
    return f"{configure} && {build}"


def _cmake_suites(folder: Path) -> list[DetectedSuite]:
    """Programs that link Google Benchmark or NVBench, where CMake puts them by default."""
    suites: dict[str, DetectedSuite] = {}
    for path in chain([folder / "CMakeLists.txt"], sorted(folder.glob("bench*/CMakeLists.txt"))):
        text = _cmake_code(path)
        place = Path("build", path.parent.relative_to(folder))
        for link in _LINKS_BENCHMARK.finditer(text):
            name = link[1]
            program = (place / name).as_posix()
            declared = re.search(rf"(?i:add_executable)\s*\(\s*{re.escape(name)}\s", text)
            if not declared or not re.fullmatch(r"[\w./+-]+", program):
                continue
            if link[0].lower().rstrip(":) \t\n").endswith("nvbench"):
                results = "{out}/results.json"
                suites[name] = DetectedSuite(name, f"{program} --json {results}", results)
            else:
                suites[name] = _google_benchmark(name, program)
    return list(suites.values())[:MOST_SUITES]


def _google_benchmark(name: str, program: str) -> DetectedSuite:
    # The process is the sample, so the default half second a case only uses up the budget.
    # Versions before 1.8 refuse a unit after the number.
    command = f"{program} --benchmark_format=json --benchmark_min_time=0.02"
    return DetectedSuite(name, command, filter="--benchmark_filter={regex}")


def _cmake_code(path: Path) -> str:
    return re.sub(r"#.*", "", _text(path))


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
