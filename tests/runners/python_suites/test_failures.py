import json
import os
import select
import signal
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest

from tests.runners.python_suites.library import Library, kernels
from tests.runners.python_suites.scripts.project import project
from tests.support import WARPWATCH
from warpwatch.baselines.comparison import compare_runs
from warpwatch.runners.builds.sources.project import open_project
from warpwatch.runners.jobs.paired import JobRequest, run_job
from warpwatch.runners.measuring.wave import Wave
from warpwatch.runners.progress import Progress
from warpwatch.runners.python_suites import channel
from warpwatch.runners.python_suites.trial import Trial


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path)


def test_an_exception_or_a_crash_costs_only_its_case(library):
    library.commit(
        kernels(first="raise ValueError('bad tile')", second="print('last words'); os.abort()")
    )

    report = library.run()

    assert report.status == 1
    assert report.verdicts == {"first": "failed", "second": "failed", "third": "unchanged"}
    assert "failed on the head: ValueError: bad tile" in report.rates
    assert "SIGABRT" in report.case("second")["reason"]
    assert "last words" in report.case("second")["log"]
    assert "bad tile" not in report.case("second")["log"]
    assert report.case("first")["failures"] >= 8
    assert any("bad tile" in log.read_text() for log in library.out.glob("logs/*/head-*.log"))


def test_a_hang_costs_only_its_case(library, monkeypatch):
    library.commit(kernels(first="record('hanging'); time.sleep(600)"))
    monkeypatch.setenv("JOURNAL", str(library.journal))
    monkeypatch.chdir(library.path)

    def select_until_a_hang(readers, writers, errors, seconds):
        """The time is up as soon as a kernel hangs, however busy the machine is."""
        while len(library.entries()) == len(timeouts):
            if (ready := select.select(readers, writers, errors, 0.05))[0]:
                return ready
        timeouts.append(seconds)
        return [], [], []

    timeouts = []
    monkeypatch.setattr(channel, "select", SimpleNamespace(select=select_until_a_hang))

    base, head = run_job(open_project(None), JobRequest(keyword="not third"), Progress())

    verdicts = {row.key.name: row.verdict for row in compare_runs(base, head).rows}
    assert verdicts == {"first": "failed", "second": "unchanged"}
    assert "raise the suite's timeout" in head.cases[0].reason
    assert len(timeouts) == 2  # One wait a wave, and not one a process.


def test_a_suite_that_never_finishes_loading_runs_into_its_timeout(tmp_path):
    library = Library(tmp_path, kernels("time.sleep(600)"), settings="timeout = 1")

    report = library.run()

    assert report.status == 3
    assert "no answer in 1 s" in report.rates


def test_a_crash_that_comes_and_goes_on_the_base_too_does_not_block(tmp_path):
    library = Library(tmp_path, kernels("lucky = number('base') % 3", first="assert lucky"))
    library.commit(kernels("lucky = number('head') % 3", first="assert lucky"))

    report = library.run()

    assert report.status == 0
    assert "flaky" in report.rates.lower()


def test_a_crash_in_only_some_of_the_imports_is_not_lost(library):
    library.commit(kernels("assert number('head'), 'a race'"))

    report = library.run("-k", "first")

    assert report.case("first")["failures"] == 1
    assert "a race" in report.case("first")["reason"]


def test_sides_that_do_not_fit_together_run_in_turn(tmp_path):
    top = f"""
        import fcntl
        memory = open({str(tmp_path / "memory")!r}, "w")
        def allocate(side):
            try:
                fcntl.flock(memory, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                raise RuntimeError("CUDA out of memory") from None
            record(side)
    """
    library = Library(tmp_path, kernels(top, first="allocate('base')"))
    library.commit(kernels(top, first="allocate('head'); spend(1)"))

    report = library.run("-k", "first")

    assert report.verdicts == {"first": "slower"}
    sides = list(dict(library.entries()).values())
    assert sides[2:6] == ["base", "head", "head", "base"]
    assert "fewer processes ran at a time" in report.rates


def test_cases_that_fit_twice_share_one_pair_of_processes_at_a_time(tmp_path):
    top = f"""
        import fcntl, functools
        @functools.cache
        def allocate():
            for half in "ab":
                memory = open({str(tmp_path)!r} + "/memory-" + half, "w")
                try:
                    fcntl.flock(memory, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return memory
                except OSError:
                    pass
            raise RuntimeError("CUDA out of memory")
    """
    library = Library(tmp_path, kernels(top, first="allocate()", second="allocate()"))
    library.commit(kernels(top, first="allocate(); spend(1)", second="allocate(); spend(1)"))

    report = library.run("-k", "first or second")

    assert report.verdicts == {"first": "slower", "second": "slower"}
    first, second = json.loads((library.out / "head.json").read_text())["cases"]
    assert set(first["processes"]) == set(second["processes"])
    assert "fewer processes ran at a time" in report.rates


@pytest.mark.parametrize("kind", ["python", "script"])
def test_a_budget_that_ends_after_one_pair_of_processes_gives_no_pass(kind, tmp_path, monkeypatch):
    files = kernels(first="if not os.path.getsize(os.environ['JOURNAL']): raise MemoryError")
    script = """
        import kernels, triton
        triton.testing.do_bench(lambda: kernels.first([1.0]))
    """
    library = project(tmp_path, script, files) if kind == "script" else Library(tmp_path, files)
    monkeypatch.setenv("JOURNAL", str(library.journal))
    monkeypatch.chdir(library.path)

    def run_and_make_room(trial, run=Trial.run):
        run(trial)
        library.journal.write_text(library.journal.read_text() + "trial\n")

    monkeypatch.setattr(Trial, "run", run_and_make_room)
    monkeypatch.setattr(Wave, "out_of_time", property(lambda _: len(library.entries()) > 1))
    request = JobRequest(keyword="not second and not third")

    base, head = run_job(open_project(None), request, Progress())

    assert [row.verdict for row in compare_runs(base, head).rows] == ["unsure"]
    assert "budget ran out" in head.cases[0].reason


def test_a_head_that_cannot_be_imported_fails_every_case(library):
    library.commit({"kernels.py": "import no_such_module"})

    report = library.run()

    assert report.status == 1
    assert report.verdicts == dict.fromkeys(["first", "second", "third"], "failed")
    assert "no_such_module" in report.rates


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ("def broken(:", "SyntaxError"),
        ("from warpwatch import suite\nfor _ in 'ab': suite.case(name='a')(print)", "two cases"),
        ("from warpwatch import suite\nsuite.case(name='a')(lambda: 3)", "return a Workload"),
    ],
)
def test_a_broken_suite_measures_nothing_and_says_why(tmp_path, suite, message):
    report = Library(tmp_path, {"perf/suite.py": suite}).run()

    assert report.status == 3
    assert message in report.rates


def test_a_build_that_fails_on_the_head_is_red_and_shows_its_log(tmp_path):
    library = Library(tmp_path, {"make.sh": "true"}, settings='[build]\ncommand = "sh make.sh"')
    library.commit({"make.sh": "echo missing semicolon; exit 1"})

    report = library.run()

    assert report.status == 1
    assert report.rates.count("missing semicolon") == 1


def test_loading_code_from_outside_the_sides_own_build_is_refused(library):
    library.commit(
        {
            "helper.py": "",
            **kernels(f"import sys; sys.path.insert(0, '{library.path}')\nimport helper"),
        }
    )

    result = library.warpwatch("run")

    assert result.returncode == 2
    assert "helper.py: the head loaded this file" in result.stderr


@contextmanager
def _run_under_way(library):
    """`warpwatch run`, once the library has written to its journal."""
    env = {**os.environ, **library.env}
    with subprocess.Popen(
        [*WARPWATCH, "run"], cwd=library.path, env=env, stderr=subprocess.PIPE, text=True
    ) as process:
        while not library.entries():
            assert process.poll() is None
            time.sleep(0.05)
        yield process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_worker(library, number):
    library.commit(kernels(first="record(os.getppid()); time.sleep(600)"))
    with _run_under_way(library) as process:
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        errors = process.communicate()[1]

    assert len(family) >= 10
    assert "Traceback" not in errors
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    deadline = time.monotonic() + 120
    while any(map(_runs, family)):
        assert number == signal.SIGKILL
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_an_interrupt_during_the_slow_imports_leaves_no_parent(library):
    slow = "import clock, time; clock.record(); time.sleep(600)"
    library.commit({"torch.py": slow, "perf/suite.py": "import torch"})
    with _run_under_way(library) as process:
        importer = psutil.Process(int(library.entries()[0][0]))
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]

    assert (process.returncode, _runs(importer)) == (130, False)
    assert "Traceback" not in errors


def _runs(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_empty_suite_fails_the_check_beside_a_sound_one(tmp_path):
    empty = '[[suite]]\nname = "empty"\npython = "empty.py"'

    report = Library(tmp_path, {"empty.py": "x = 1"}, empty).run()

    assert report.status == 3
    assert "the suite empty, which declares no case" in report.rates.splitlines()[0]
