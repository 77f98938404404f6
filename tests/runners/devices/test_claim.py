import os
import signal
import stat
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from tests.runners.devices.fake import FakeGpu, Listener, claim, eventually
from tests.support import ROOT
from warpwatch.errors import WarpwatchError

HOLDER = """
import sys
from tests.runners.devices.fake import FakeGpu, claim
with claim(FakeGpu(clock=sys.argv[1] or None), lock_clocks=1200):
    print("holding", flush=True)
    sys.stdin.read()
"""


@contextmanager
def another_run(clock="", env=None):
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, str(clock)],
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout.readline() == b"holding\n"
        yield process


def test_a_second_run_says_whom_it_waits_for_and_starts_when_that_one_is_killed():
    with another_run() as first:
        progress = Listener(first.kill)
        with claim(FakeGpu(), progress=progress):
            assert f"process {first.pid} holds" in progress.lines[0]


def test_runs_take_unused_devices_then_idle_ones_then_busy_ones():
    gpus = [FakeGpu("busy", utilisation=80), FakeGpu("idle", pids=(1,)), FakeGpu("unused")]
    with ExitStack() as runs:
        taken = [runs.enter_context(claim(*gpus)).env["GPU"] for _ in gpus]
    assert taken == ["unused", "idle", "busy"]


def test_a_run_started_by_a_benchmark_does_not_wait_for_its_parent():
    with claim(FakeGpu()) as device, another_run(env=device.env) as nested:
        assert nested.poll() is None


def test_other_users_can_take_the_lock_whatever_our_umask():
    before = os.umask(0o077)
    try:
        with claim(FakeGpu()):
            folder = Path(os.environ["WARPWATCH_LOCKS"])
    finally:
        os.umask(before)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o1777
    assert stat.S_IMODE((folder / "GPU-0.lock").stat().st_mode) == 0o666


def test_a_lock_that_is_a_link_is_refused_and_its_target_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPWATCH_LOCKS", str(tmp_path))
    (tmp_path / "precious").write_text("kept")
    (tmp_path / "GPU-0.lock").symlink_to("precious")
    with pytest.raises(WarpwatchError, match=r"GPU-0\.lock.*WARPWATCH_LOCKS"), claim(FakeGpu()):
        pass
    assert (tmp_path / "precious").read_text() == "kept"


def test_the_clock_is_locked_only_on_request_and_only_during_the_run(tmp_path):
    clock = tmp_path / "clock"
    with claim(FakeGpu(clock=clock)):
        assert not clock.exists()
    with claim(FakeGpu(clock=clock), lock_clocks=1200) as device:
        assert clock.read_text() == "1200\n"
    assert not clock.exists()
    assert device.notes == ["The core clock was locked to 1200 MHz."]


def test_an_interrupt_unlocks_the_clock(tmp_path):
    clock = tmp_path / "clock"
    with pytest.raises(KeyboardInterrupt), claim(FakeGpu(clock=clock), lock_clocks=1200):
        raise KeyboardInterrupt
    assert not clock.exists()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_guard_unlocks_the_clock_of_a_killed_run(tmp_path, how):
    clock = tmp_path / "clock"
    with another_run(clock) as run:
        assert clock.exists()
        run.send_signal(how)
        eventually(lambda: not clock.exists())


def test_the_next_run_unlocks_the_clock_when_the_guard_was_killed_too(tmp_path):
    clock = tmp_path / "clock"
    with another_run(clock) as run:
        (guard,) = psutil.Process(run.pid).children()
        guard.kill()
        run.kill()
    assert clock.exists()
    with claim(FakeGpu(clock=clock)):
        assert not clock.exists()


@pytest.mark.parametrize(
    ("clock", "note"), [(None, "cannot be locked"), ("missing/clock", "was not locked: sh")]
)
def test_a_clock_that_cannot_be_locked_gives_a_note(tmp_path, clock, note):
    with claim(FakeGpu(clock=clock and tmp_path / clock), lock_clocks=1200) as device:
        assert note in device.notes[0]
