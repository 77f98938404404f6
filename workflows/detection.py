"""Guesses how a project is built and benchmarked, from the files in its folder."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from warpwatch.workflows.discovery.found import DetectedProject, is_vendored, text_of
from warpwatch.workflows.discovery.make_and_meson import make_project, meson_project
from warpwatch.workflows.discovery.programs import cmake_project
from warpwatch.workflows.discovery.pytest_files import pytest_suites
from warpwatch.workflows.discovery.scripts import script_suites

MOST_SCRIPTS = 3
"""Each may compile for minutes, and the first run should end soon."""

_NEEDS_INSTALLING = re.compile(
    r"ext.modules|Extension|scikit.build|meson|maturin|cmdclass|hatch\.build\.hooks"
    r"|version.file|write_to|package.dir(?!.*src)|entry.points\b(?!.*\s*.console_scripts)"
)
"""Signs that a checkout of the package cannot be imported as it is."""
_GPU_SOURCE = re.compile(r"\.(cuh?|hip|cl|ptx|comp|[ghw][lg]sl)$")
_NAMES_DEPENDENCIES = re.compile(
    r"(\.(py|toml|cfg|cmake|mk)|CMakeLists\.txt|meson\.build|[Mm]akefile|requirements.*\.txt)$"
)
_GPU_WORD = re.compile(
    r"(?<![a-z])(gpu|cuda|nvcc|nvbench|cublas|cudnn|hip|rocm|opencl|sycl|vulkan|openacc|kokkos"
    r"|(py|lib)?torch|triton|jax|cupy|tensorflow|tensorrt)",
    re.IGNORECASE,
)


def detect_project(folder: Path, files: Sequence[str]) -> DetectedProject:
    """`files` are those that git does not ignore, by their paths from the folder."""
    files = sorted(path for path in files if path.isprintable() and not is_vendored(path))
    sources = {path: text_of(folder / path) for path in files if path.endswith(".py")}
    packaging = "\n".join(text_of(folder / name) for name in ("pyproject.toml", "setup.py"))
    scripts = script_suites(sources, packaging + text_of(folder / "requirements.txt"))
    ready = [suite for suite in scripts if suite.ready]
    chosen = (ready or scripts)[: MOST_SCRIPTS if ready else 1]
    in_python = [*chosen, *pytest_suites(folder, sources)]

    project = _build(folder, files, packaging, has_python_suites=bool(in_python))
    if scripts and project.build_system == "pip" and not _NEEDS_INSTALLING.search(packaging):
        project.build_system, project.build_command = "none needed", ""
    project.suites += in_python
    project.others += [suite for suite in scripts if suite not in chosen]
    seen: Counter[str] = Counter()
    for suite in (*project.suites, *project.others):
        seen[suite.name] += 1
        suite.name += f"-{seen[suite.name]}" if seen[suite.name] > 1 else ""
    return project


def _build(
    folder: Path, files: Sequence[str], packaging: str, *, has_python_suites: bool
) -> DetectedProject:
    builds = cmake_project(folder, files), meson_project(folder, files), make_project(folder)
    # Libraries often offer CMake to their users, and keep their benchmarks in another build.
    timed = [build for build in builds if build and build.suites and not has_python_suites]
    native = next(filter(None, (*timed, *builds)), DetectedProject("", ""))
    # A pyproject.toml may only configure tools, as in many C++ projects.
    is_package = re.search(r"^\[(build-system|project)\]", packaging, re.MULTILINE)
    only_bindings = timed and native.build_system != "Make"
    if (is_package or (folder / "setup.py").is_file()) and not only_bindings:
        # Without isolation, an extension is built against the PyTorch that it will run with.
        isolation = "--no-build-isolation " if "torch" in packaging else ""
        return DetectedProject("pip", f"pip install {isolation}-e .")
    return native


def shows_gpu(root: Path, files: Iterable[str]) -> bool:
    """Whether any of a repository's files is GPU code, or names a GPU toolkit or framework."""
    return any(
        _GPU_SOURCE.search(name)
        or (_NAMES_DEPENDENCIES.search(name) and names_gpu(text_of(root / name)))
        for name in files
    )


def names_gpu(text: str) -> bool:
    return bool(_GPU_WORD.search(text))


def uses_lfs(root: Path) -> bool:
    return "filter=lfs" in text_of(root / ".gitattributes")
