import os
import select
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from tests.tools import program
from warpwatch.runners.processes import start
from warpwatch.runners.python_suites import channel
from warpwatch.runners.python_suites.specs import preloads
from warpwatch.runners.worker.messages import Done
from warpwatch.runners.worker.protocol import PARENT, STORE, TURNS
from warpwatch.settings.python_suite import PythonSuiteSettings, StackSettings


@pytest.mark.parametrize(
    ("line", "preloaded"),
    [
        ("os.environ.get('SIZE')", True),
        ("os.environ['TRITON_INTERPRET'] = '1'", False),
        ("os.environ.setdefault('OMP_NUM_THREADS', '1')", False),
        ("os.environ.update(OMP_NUM_THREADS='1')", False),
    ],
)
def test_nothing_is_imported_ahead_of_a_suite_that_sets_variables(tmp_path, line, preloaded):
    (tmp_path / "suite.py").write_text(f"import os\n{line}\nimport torch")
    suite = PythonSuiteSettings(name="own", python="suite.py")

    assert ("torch" in preloads([suite], StackSettings(), tmp_path)) == preloaded


def test_a_long_reply_that_waited_behind_another_process_s_hang_is_no_hang(tmp_path, monkeypatch):
    monkeypatch.setattr(channel, "_BACKLOG_SECONDS", 600)
    script = """line = '@warpwatch 1 {"@kind": "Skipped", "reason": "%s"}' % ('x' * 3_000_000)
print(line, flush=True); input()"""
    started = []

    def popen(argv, env, **options):
        started.append(start(argv, **options))
        return started[0]

    side = SimpleNamespace(python=sys.executable, popen=popen)
    parent = channel.Parent(side, ["-c", script], {}, [], tmp_path / "log")
    select.select([started[0].stdout], [], [])

    reply = parent.receive(1, deadline=0)

    parent.close()
    assert len(reply.reason) == 3_000_000


@pytest.mark.parametrize(("module", "forks"), [("asks", True), ("starts", False)])
def test_children_are_forked_unless_an_import_has_started_cuda(tmp_path, module, forks):
    driver = tmp_path / "libcuda.so.1"
    source = (
        "int status = 3; void cuInit() { status = 0; } int cuDeviceGetCount() { return status; }"
    )
    build = [
        program("cc"),
        "-shared",
        "-fPIC",
        "-Wl,-soname,libcuda.so.1",
        "-o",
        driver,
        "-xc",
        "-",
    ]
    subprocess.run(build, input=source, text=True, check=True)
    (tmp_path / "asks.py").write_text(f"import ctypes\ndriver = ctypes.CDLL({str(driver)!r})")
    (tmp_path / "starts.py").write_text("from asks import driver\ndriver.cuInit()")
    own = dict.fromkeys(("PYTHONPATH", "WARPWATCH_CHECKOUT", STORE, TURNS), str(tmp_path))

    def popen(argv, env, **options):
        return start(argv, env=os.environ | env, **options)

    side = SimpleNamespace(python=sys.executable, popen=popen)
    parent = channel.Parent(side, channel.install_worker(tmp_path), own, [module], tmp_path / "log")
    reply = parent.receive(PARENT, time.monotonic() + 600)
    parent.close()

    assert isinstance(reply, Done)
    assert ("Starting each process anew" not in parent.log.read_text()) == forks
