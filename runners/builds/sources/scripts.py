"""Which files make up a script suite's benchmark, as opposed to the library that it measures."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from more_itertools import unique_everseen

from warpwatch.settings.python_suite import ScriptSuiteSettings

Read = Callable[[str], dict[str, str]]
"""The text of a file, or of a folder's test files, by their paths from the project's folder."""

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_FOLDER_OF_BENCHMARKS = re.compile(
    r"(?i)(^|/)(bench(mark)?(s|es|ing)?|perf(s|ormance|tests?)?)([_-][\w-]+)?(/|$)"
)
_HELPER = re.compile(r"(?i)util|common|config|runner|helper|bench|harness")
_IMPORT = re.compile(r"^\s*(?:from \S+ )?import (?:\([^)]*|.*)", re.MULTILINE)
_DEFINES_KERNELS = re.compile(
    r"^\s*@[\w.]*\b(n?jit|prim_func|kernel)\b|\bload_inline\(|\b__global__\s", re.MULTILINE
)


def benchmark_files(suite: ScriptSuiteSettings, read: Read) -> dict[str, str]:
    """The script, and the helpers beside it that it imports, each with its text."""
    first, *rest = suite.arguments
    waiting = [posixpath.normpath(first)]
    if first == "-m":
        stem = rest[0].replace(".", "/")
        waiting = [f"{top}{stem}{end}" for top in ("", "src/") for end in (".py", "/__main__.py")]
        waiting += _named_in(rest)
    found: dict[str, str] = {}
    for name in unique_everseen(waiting):
        for path, text in read(name).items():
            if name.endswith("/") and not is_test_file(path):
                continue  # The word was no folder, but an option's file.
            found[path] = text
            if _FOLDER_OF_BENCHMARKS.search(folder := posixpath.dirname(path)):
                waiting += [f"{folder}/{helper}.py" for helper in _helpers_of(path, text)]
    return found


def _helpers_of(path: str, text: str) -> Iterator[str]:
    yield from filter(_HELPER.search, re.findall(r"\w+", " ".join(_IMPORT.findall(text))))
    if is_test_file(path):
        yield "conftest"


def _named_in(arguments: Sequence[str]) -> Iterator[str]:
    """The benchmarks among a module's arguments. What may be a folder of tests ends in a slash."""
    for before, word in pairwise(arguments):
        path = posixpath.normpath(word.partition("::")[0])
        if path.startswith(("-", "/", "..")):
            continue
        if path.endswith(".py"):
            if is_test_file(path) or _FOLDER_OF_BENCHMARKS.search(path) or before[:1] != "-":
                yield path
        elif arguments[0] == "pytest":
            yield f"{path}/"


def is_test_file(path: str) -> bool:
    """Whether pytest collects it from a folder."""
    return bool(_TEST_FILE.search(path))


def defines_kernels(text: str) -> bool:
    """Such a file is what is measured, so each side runs its own."""
    return bool(_DEFINES_KERNELS.search(text))


def files_in(folder: Path, suite: ScriptSuiteSettings) -> dict[str, str]:
    """`benchmark_files`, from a checkout."""

    def read(name: str) -> dict[str, str]:
        walk = os.walk(folder / name)
        inside = (Path(place, n) for place, _, names in walk for n in names if is_test_file(n))
        files = filter(os.path.isfile, (folder / name, *sorted(inside)))
        return {os.path.relpath(f, folder): f.read_bytes().decode(errors="replace") for f in files}

    return benchmark_files(suite, read)
