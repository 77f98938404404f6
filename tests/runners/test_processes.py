import subprocess
import sys

import psutil
import pytest

from warpwatch.runners.processes import describe_exit, log_tail, run_logged, start, stop


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    "script",
    [
        "trap '' TERM; sleep 600 & echo $!; wait",
        "setsid sh -c 'echo $$; exec sleep 600' & wait",
        "sleep 600 & kill -STOP $!; echo $!; wait",
    ],
    ids=["ignores SIGTERM", "has its own session", "is paused"],
)
def test_stop_ends_a_grandchild_that(script):
    with start(["sh", "-c", script], stdout=subprocess.PIPE) as process:
        grandchild = int(process.stdout.readline())
        stop(process, grace=0.1)
        assert process.returncode is not None
    assert not is_running(grandchild)


def test_a_process_may_clean_up_before_it_is_killed(tmp_path):
    code = (
        "import signal, sys, time; signal.signal(15, lambda *_: sys.exit(7));"
        "print(flush=True); time.sleep(600)"
    )
    with start([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        stop(process, grace=120)
    assert process.returncode == 7


def test_what_a_finished_command_left_running_is_ended(tmp_path):
    log = tmp_path / "logs/one.log"
    assert run_logged(["sh", "-c", "sleep 600 & echo $! >&2; exit 3"], log, None) == 3
    assert not is_running(int(log.read_text()))


def test_a_command_that_runs_out_of_time_has_no_status(tmp_path):
    assert run_logged(["sleep", "600"], tmp_path / "log", 0.05) is None


def test_the_tail_of_a_log_is_short_plain_text(tmp_path):
    log = tmp_path / "log"
    assert log_tail(log) == ""
    log.write_bytes(
        b"noise\n" * 100_000 + b"\x1b[31m\x1b]8;;url\x07error\x1b[0m: \xff\x00\nlast\n\n"
    )
    assert log_tail(log, lines=2) == "error: \N{REPLACEMENT CHARACTER}\nlast"
    log.write_text("x" * 100_000)
    assert len(log_tail(log, characters=50)) == 50


def test_an_exit_is_described_in_words():
    assert describe_exit(2) == "exited with status 2"
    assert describe_exit(-11) == "was killed by SIGSEGV"
