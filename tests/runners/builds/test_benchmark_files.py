"""Library code that is taken for the benchmark goes to both sides, and its changes then hide."""

import pytest

from warpwatch.runners.builds.sources.scripts import files_in
from warpwatch.settings.python_suite import ScriptSuiteSettings

FILES = {
    "benchmarks/test_a.py": "from . import (\n  utils,\n)",
    "benchmarks/utils.py": "",
    "benchmarks/conftest.py": "",
    "performer/bench.py": "from performer import config",
    "performer/config.py": "",
    "tuned.py": "",
    "pyproject.toml": "",
}
TESTS = {"benchmarks/test_a.py", "benchmarks/utils.py", "benchmarks/conftest.py"}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("-m pytest -s benchmarks/test_a.py::test_one", TESTS),
        ("-m pytest -c pyproject.toml --shapes tuned.py -k performer benchmarks", TESTS),
        (f"-m pytest -k {'x' * 300} .", TESTS),
        ("-m performer.bench", {"performer/bench.py"}),
    ],
    ids=["test", "options", "long word", "library"],
)
def test_only_the_benchmark_s_own_files_are_found(tmp_path, script, expected):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    assert files_in(tmp_path, ScriptSuiteSettings(name="own", script=script)).keys() == expected
