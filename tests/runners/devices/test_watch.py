import subprocess
import threading
from dataclasses import replace

import pytest

from tests.runners.devices.fake import BRISK, FakeGpu, Listener, claim
from warpwatch.records import Metric
from warpwatch.runners.devices.watch import NEIGHBOUR

HOST = 9_000_000  # Above any number that Linux gives to a process.


@pytest.fixture
def child():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        yield process


def came_free(device, own_processes):
    device.wait_until_free(own_processes)
    return not any("ran out" in note for note in device.notes)


def test_our_own_heavy_kernels_under_a_power_cap_disturb_nothing():
    gpu = FakeGpu()
    with claim(gpu) as device:
        assert came_free(device, 0)
        mark = device.mark()
        gpu.show(pids=(HOST, HOST + 1), working={HOST}, utilisation=100, power_capped=True)
        assert device.disturbance(mark, 2) is None
        assert came_free(device, 2)
    assert device.notes == []
    assert device.record().telemetry["power capped"] == Metric(100, "%")


@pytest.mark.parametrize("pids", [(HOST, HOST + 1, HOST + 2), (1, 1, 1)])
def test_in_a_container_one_process_too_many_disturbs_the_round_though_it_has_left(pids):
    gpu = FakeGpu()
    with claim(gpu) as device:
        mark = device.mark()
        gpu.show(pids=pids)
        gpu.show(pids=pids[:2])
        assert device.disturbance(mark, 2) == NEIGHBOUR
        assert device.disturbance(device.mark(), 2) is None
    assert f"1 round was disturbed: {NEIGHBOUR}." in device.notes


def test_descent_finds_a_stranger_that_a_loose_count_would_hide(child):
    gpu = FakeGpu()
    with claim(gpu) as device:
        gpu.show(pids=(child.pid,))
        assert device.disturbance(device.mark(), 0) is None
        gpu.show(pids=(child.pid, 1))
        assert device.disturbance(device.mark(), 8) == NEIGHBOUR


def test_a_dead_child_that_is_still_listed_is_no_stranger(child):
    gpu = FakeGpu()
    with claim(gpu) as device:
        gpu.show(pids=(child.pid,))
        child.communicate()
        gpu.show(pids=(child.pid,))
        assert device.disturbance(device.mark(), 0) is None


@pytest.mark.parametrize(("linger", "reason"), [(3600, None), (-1, NEIGHBOUR)])
def test_killed_processes_may_linger_in_a_container_but_not_for_ever(linger, reason):
    gpu = FakeGpu()
    with claim(gpu, patience=replace(BRISK, linger=linger)) as device:
        gpu.show(pids=(1, 1, 1))
        assert device.disturbance(device.mark(), 3) is None
        assert device.disturbance(device.mark(), 0) == reason


def test_an_idle_neighbour_is_noted_and_disturbs_only_when_it_works():
    gpu, progress = FakeGpu(pids=(HOST,), utilisation=2), Listener()
    with claim(gpu, progress=progress) as device:
        assert came_free(device, 0)
        gpu.show(pids=(HOST, HOST + 1), working={HOST + 1}, utilisation=100)
        assert device.disturbance(device.mark(), 1) is None
        assert progress.lines == []
        assert device.notes[0].startswith("1 other process had the device open")
        gpu.show(pids=(HOST, HOST + 1), working={HOST}, utilisation=100)
        assert device.disturbance(device.mark(), 1) == NEIGHBOUR


@pytest.mark.parametrize("pids", [(HOST,), (), None])
def test_a_busy_device_is_waited_for_whether_or_not_its_processes_show(pids):
    gpu = FakeGpu(pids=pids, utilisation=90)
    progress = Listener(lambda: gpu.show(pids=pids))
    with claim(gpu, progress=progress) as device:
        assert came_free(device, 0)
    assert NEIGHBOUR in progress.lines[0]
    assert device.notes[0].startswith("The run waited")


def test_the_wait_is_spent_once_and_then_we_measure_beside_the_neighbour():
    gpu, progress = FakeGpu(pids=(HOST,), working={HOST}, utilisation=90), Listener()
    with claim(gpu, progress=progress, wait=0.05) as device:
        assert [came_free(device, 0) for _ in range(5)] == [False] * 5
        assert device.disturbance(device.mark(), 0) is None
    assert sum(line.startswith("Waiting") for line in progress.lines) <= 1
    assert "measure.wait (0.05 s) ran out" in device.notes[0]


def test_a_pause_between_two_bursts_does_not_free_the_device():
    gpu = FakeGpu(pids=(HOST,), utilisation=90)
    progress = Listener(lambda: gpu.show(pids=(HOST,)))
    with claim(gpu, progress=progress, wait=0.1, patience=replace(BRISK, quiet=3600)) as device:
        assert not came_free(device, 0)


def test_the_echo_of_our_own_kernels_is_not_taken_for_a_neighbour():
    gpu = FakeGpu()
    with claim(gpu, wait=0.05, patience=replace(BRISK, echo=3600)) as device:
        gpu.show(pids=(HOST,), utilisation=100)
        assert came_free(device, 1)
    assert device.notes == []


def test_heat_disturbs_a_round_until_waiting_has_not_helped():
    gpu = FakeGpu()
    with claim(gpu, wait=0) as device:
        gpu.show(slowdown="thermal slowdown")
        assert device.disturbance(device.mark(), 0) == "thermal slowdown"
        assert not came_free(device, 0)
        assert device.disturbance(device.mark(), 0) is None
    assert "ran out: thermal slowdown" in device.notes[-1]


def test_a_round_never_waits_for_a_slow_driver():
    gpu, entered, answer = FakeGpu(), threading.Event(), threading.Event()
    with claim(gpu) as device:
        gpu.read = lambda: entered.set() or (answer.wait() and gpu.reading)
        entered.wait()
        assert device.disturbance(device.mark(), 0) is None
        answer.set()


def test_a_failing_driver_is_noted_and_watching_goes_on():
    gpu = FakeGpu()
    with claim(gpu) as device:
        gpu.show(error=RuntimeError("fell off the bus"))
        gpu.show(slowdown="hardware slowdown")
        assert device.disturbance(device.mark(), 0) == "hardware slowdown"
    assert "fell off the bus" in device.notes[-1]


def test_the_record_leaves_out_idle_clocks_and_takes_a_model_learnt_later():
    gpu = FakeGpu(gauges={"core clock": Metric(345, "MHz")})
    with claim(gpu) as device:
        for clock, heat in [(1980, 50), (1700, 71)]:
            gauges = {"core clock": Metric(clock, "MHz"), "temperature": Metric(heat, "°C")}
            gpu.show(utilisation=99, gauges=gauges)
        device.model = "H100"
    record = device.record()
    assert (record.model, record.driver) == ("H100", "1.0")
    assert record.telemetry["lowest core clock"] == Metric(1700, "MHz")
    assert record.telemetry["highest temperature"] == Metric(71, "°C")
