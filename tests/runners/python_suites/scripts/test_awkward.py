import os
import subprocess
import sys

import pytest

from tests.runners.python_suites.library import Report, kernels
from tests.runners.python_suites.scripts.project import by_name, project

NAMED = """
    import kernels
    from triton.testing import do_bench

    for name in {names}:
        do_bench(lambda: getattr(kernels, name)([1.0, 2.0]))
"""


def cases(*names):
    return {"benchmarks/bench.py": NAMED.format(names=list(names))}


def test_an_inserted_case_renames_no_other_and_a_dropped_one_is_missed(tmp_path):
    library = project(tmp_path, "", cases("first", "second"))
    library.commit({**cases("added", "second"), **kernels(added="pass")})

    report = library.run()

    assert by_name(report) == {"added": "new", "second": "unchanged", "first": "removed"}


def test_sides_whose_libraries_list_other_cases_stay_in_step(tmp_path):
    script = NAMED.format(names="kernels.ALL")
    library = project(tmp_path, script, kernels('ALL = ["first", "second", "third"]'))
    library.commit(kernels('ALL = ["added", "third", "first"]', added="pass"))

    verdicts = by_name(library.run())

    assert verdicts == {
        "added": "new",
        "third": "unchanged",
        "first": "unchanged",
        "second": "removed",
    }


def test_a_script_that_breaks_after_its_last_timer_fails(tmp_path):
    script = NAMED.format(names=["first"]) + "    kernels.second([])\n"
    library = project(tmp_path, script)
    library.commit(kernels(second="raise ValueError('too late')"))

    report = library.run()

    assert (report.verdicts["own"], report.status) == ("failed", 1)
    assert "too late" in report.rates


def test_a_script_without_a_known_timer_is_never_green(tmp_path):
    process = project(tmp_path, "print('1.2 ms')").warpwatch("run", "--quick")

    assert process.returncode == 3
    assert "timers = " in process.stderr


def test_a_script_that_newly_exits_between_its_timers_is_never_green(tmp_path):
    script = NAMED.format(names=["first", "second"]) + "        kernels.third([])\n"
    library = project(tmp_path, script)
    library.commit(kernels(third="raise SystemExit"))

    report = library.run("--quick")

    assert report.status == 3
    assert "exited early, at `raise SystemExit` in kernels.py" in report.head["missing"][0]


@pytest.mark.parametrize(
    ("script", "settings", "advice"),
    [
        ("import argparse\nargparse.ArgumentParser().error('needs --n')", "", "needs --n); write"),
        (NAMED.format(names=["first"]), 'timers = ["kernelz:bench"]', "no module kernelz"),
        ("from . import helpers", "", 'write script = "-m benchmarks.bench"'),
    ],
)
def test_a_script_that_lacks_something_says_what(tmp_path, script, settings, advice):
    process = project(tmp_path, script, settings=settings).warpwatch("run", "--list")

    assert process.returncode == 3
    assert advice in process.stderr


def test_a_module_with_a_timer_of_its_own_gets_that_timer_s_answer(tmp_path):
    files = {
        "tools/__init__.py": "",
        "tools/timing.py": "def bench(function, repeats=3):\n    return {'ms': function()}",
        "tools/speed.py": """
            import sys, kernels
            from .timing import bench

            for size in map(int, sys.argv[1:]):
                assert bench(lambda: kernels.first([1.0] * size)) == {"ms": [2.0] * size}
            open("written.txt", "w").close()
        """,
        "warpwatch.toml": """
            [[suite]]
            name = "own"
            script = "-m tools.speed 1 2"
            timers = ["tools.timing:bench"]
        """,
    }
    library = project(tmp_path, "", files)

    listed = library.warpwatch("run", "--list")
    report = library.run("--quick", "-k", "size=2")

    assert "[size=1]" in listed.stdout
    assert by_name(report) == {"2": "unchanged"}
    assert not report.head["missing"]
    assert not list(tmp_path.parent.glob("**/builds/*/*/checkout/written.txt"))


def test_after_three_slow_first_calls_the_processes_share_out_the_rest(tmp_path):
    compiler = """
    def compile_once(name):
        try:
            os.mkdir(os.environ["JOURNAL"] + name)
        except FileExistsError:
            return
        record(name)
        time.sleep(1.6)
    """
    names = [f"kernel{number}" for number in range(5)]
    files = {**cases(*names), **kernels(compiler, **{n: f"compile_once({n!r})" for n in names})}
    library = project(tmp_path, "", files)
    with_many_cores = "import os; os.sched_getaffinity = lambda _: range(16)"
    main = f"{with_many_cores}; from warpwatch.cli import main; main()"
    command = [sys.executable, "-c", main, "run", "--out", library.out]

    process = subprocess.run(
        command, cwd=library.path, env=os.environ | library.env, capture_output=True, text=True
    )

    assert "Compiling for the remaining cases" in process.stderr
    assert by_name(Report(process, library.out)) == dict.fromkeys(names, "unchanged")
    assert len(library.entries()) == len(names)


def test_a_kernel_that_is_given_only_addresses_is_checked(tmp_path):
    script = """
    import numpy, kernels
    from triton.testing import do_bench

    def bench(table):
        group = [numpy.ones(1 << 16) for _ in range(4)]
        addresses = [each.ctypes.data for each in group]
        pointers = numpy.array(addresses) if table else {"in": addresses[0], "out": addresses[1]}
        do_bench(lambda: kernels.grouped(pointers if table else [*pointers.values()]))

    for table in (True, False):
        bench(table)
    """
    grouped = """
    import ctypes
    def grouped(pointers):
        spend(5)
        source, target = (ctypes.c_double.from_address(int(each)) for each in pointers[:2])
        target.value = {factor} * source.value
    """
    library = project(tmp_path, script, kernels(grouped.format(factor=2)))
    library.commit(kernels(grouped.format(factor=3)))

    assert [*library.run().accuracy.values()] == ["new_failure"] * 2
