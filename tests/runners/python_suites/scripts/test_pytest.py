"""Benchmarks that pytest drives."""

import pytest

from tests.runners.python_suites.library import kernels
from tests.runners.python_suites.scripts.project import by_name, project

TESTS = """
    import kernels, pytest
    from . import utils

    @pytest.mark.parametrize("size", [1, 2])
    def test_speed(size):
        utils.measure(size)
        kernels.second([1.0] * size)
"""
UTILS = """
    import kernels
    from triton.testing import do_bench
    CALLS = {}

    def measure(size):
        do_bench(lambda: [kernels.first([1.0] * size) for _ in range(CALLS)][0])
"""


def driven(folder, path="benchmarks/test_speed.py", tests=TESTS):
    files = {
        "benchmarks/__init__.py": "",
        "benchmarks/test_speed.py": tests,
        "benchmarks/utils.py": UTILS.format(2),
        "warpwatch.toml": f'[[suite]]\nname = "own"\nscript = "-m pytest {path}"',
    }
    return project(folder, "", files)


@pytest.mark.parametrize("path", ["benchmarks/test_speed.py", "."])
def test_both_sides_run_the_head_s_benchmark_also_once_the_base_is_cached(tmp_path, path):
    library = driven(tmp_path, path)

    for calls in (2, 4):
        library.commit({"README.md": str(calls), "benchmarks/utils.py": UTILS.format(calls)})
        assert by_name(library.run("--quick")) == {"1": "unchanged", "2": "unchanged"}
    assert not list(tmp_path.parent.glob("**/builds/**/test_speed*pytest*.pyc"))


def test_a_test_that_always_fails_hides_no_other(tmp_path):
    broken = '@pytest.mark.parametrize("n", range(30))\n    def test_broken(n): assert False'
    library = driven(tmp_path, tests=f"{TESTS}\n    {broken}")
    library.commit(kernels(second="assert len(x) == 1"))

    report = library.run()

    assert report.verdicts["benchmarks/test_speed.py::test_speed[2]"] == "failed"
    assert report.status == 1


def test_a_new_benchmark_that_the_base_cannot_import_costs_no_other(tmp_path):
    library = driven(tmp_path, "benchmarks")
    new = {"benchmarks/test_new.py": "from kernels import added"}
    library.commit({**new, **kernels(first="spend(5)", added="pass")})

    verdicts = by_name(library.run())

    assert verdicts["1"] == verdicts["2"] == "slower"
