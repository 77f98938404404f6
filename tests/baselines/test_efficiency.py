import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpwatch.baselines.comparison import compare_runs
from warpwatch.baselines.merging import merge_runs
from warpwatch.records import HOST, Case, Device, Peaks, Run

H100 = Peaks(3e12, 50e6, {"fp32": 50e12, "fp16": 780e12}, {"graph": 1.2e-6, "wall": 5e-6})
L4 = Peaks(0.25e12, 48e6, {"fp32": 12e12}, {"graph": 1.2e-6})
CPU = Peaks(10e9, 32e6, {"fp32": 80e9}, on_gpu=False)
WARM = {"cache": "warm"}
TOOL = {"timer": None, "cache": None}


def kernel(value, unit="us", **fields):
    return Case("kernel", unit, [value], **{"timer": "graph", "cache": "cold", **fields})


def run(*cases, peaks=H100):
    return Run(list(cases), devices=[Device("gpu", peaks=peaks)])


def judged(case, peaks=H100):
    [row] = compare_runs(run(case, peaks=peaks), run(case, peaks=peaks)).rows
    assert row.base_efficiency == row.head_efficiency
    return row.head_efficiency


@pytest.mark.parametrize(
    ("case", "limit", "share", "on_floor"),
    [
        (kernel(125, bytes=300e6), "memory", 0.8, False),
        (kernel(2, "ms", flops=780e9, precision="fp16"), "matrix", 0.5, False),
        (kernel(200, bytes=300e6, flops=7.5e9, precision="fp32"), "matrix", 0.75, False),
        (kernel(200, bytes=300e6, flops=7.5e9, precision="fp16"), "memory", 0.5, False),
        (kernel(2.4, bytes=1e4), "launch", 0.5, True),
        (kernel(24, bytes=1e4), "launch", 0.05, False),
        (kernel(10, bytes=1e4, timer="wall"), "launch", 0.5, True),
        (kernel(2.5, bytes=6e6), "memory", 0.8, False),
        (kernel(6, bytes=30e6, **WARM), "cache", None, False),
        (kernel(6, bytes=30e6, **TOOL), "cache", None, False),
        (kernel(2.4, bytes=1e4, **WARM), "launch", 0.5, True),
        (kernel(125, bytes=300e6, **WARM), "memory", 0.8, False),
        (kernel(500, flops=1e11, precision="fp8"), None, None, False),
        (kernel(8000, "Gimg/s", items=1, bytes=300e6), "memory", 0.8, False),
        (kernel(2400, "GB/s", bytes=300e6), "memory", 0.8, False),
        (kernel(390e3, "GFLOP/s", flops=1e12, precision="fp16"), "matrix", 0.5, False),
    ],
)
def test_a_result_is_held_against_the_limit_that_binds_it(case, limit, share, on_floor):
    found = judged(case)
    assert (found.limit, found.share, found.on_floor) == (limit, pytest.approx(share), on_floor)
    assert found.exceeds is None


@pytest.mark.parametrize(
    ("case", "peaks"),
    [
        pytest.param(kernel(85, bytes=300e6), H100, id="reading beats a copy"),
        pytest.param(kernel(14, bytes=80e6, **WARM), H100, id="partly in the cache"),
        pytest.param(kernel(20, bytes=40e6, **TOOL), L4, id="a quick cache on slow memory"),
        pytest.param(kernel(30, flops=1e10, precision="fp32"), L4, id="fp32 on matrix units"),
        pytest.param(kernel(400, flops=1e12, precision="fp16"), H100, id="sparse fp8"),
        pytest.param(kernel(1100, flops=1e12, precision="fp4"), L4, id="no rate was measured"),
        pytest.param(kernel(0.6, bytes=8), H100, id="launches overlap"),
        pytest.param(kernel(5000, bytes=500e6, **WARM), CPU, id="more threads"),
        pytest.param(kernel(0.1, bytes=32e3, **WARM), CPU, id="the first cache"),
    ],
)
def test_an_honest_kernel_may_beat_the_measured_peaks(case, peaks):
    assert judged(case, peaks).exceeds is None


@pytest.mark.parametrize(
    ("case", "peaks", "limit"),
    [
        pytest.param(kernel(125, bytes=600e6), H100, "memory", id="bytes counted twice"),
        pytest.param(kernel(6, bytes=300e6, **TOOL), H100, "memory", id="no synchronisation"),
        pytest.param(kernel(6, flops=1e12, precision="fp16"), H100, "matrix", id="nor here"),
        pytest.param(kernel(6, flops=1e12), H100, "matrix", id="nor with no precision"),
        pytest.param(kernel(1.2, bytes=8e6), H100, "memory", id="an empty kernel"),
        pytest.param(kernel(1.2, bytes=20e6, **WARM), H100, "memory", id="a warm empty kernel"),
        pytest.param(kernel(0.1, bytes=8, timer="wall"), H100, "launch", id="no launch"),
        pytest.param(kernel(0.2, bytes=4e6, **WARM), CPU, "memory", id="an empty function"),
    ],
)
def test_a_mistake_in_the_benchmark_is_faster_than_the_hardware_allows(case, peaks, limit):
    assert judged(case, peaks).exceeds == limit


def test_each_side_is_judged_by_its_own_work_and_no_verdict_changes():
    old, new = kernel(125, bytes=300e6), kernel(125, bytes=3e9)
    comparison = compare_runs(run(old), run(new))
    [row] = comparison.to_dict()["cases"]
    assert row["base_efficiency"] == {
        "seconds": pytest.approx(125e-6),
        "limit": "memory",
        "share": pytest.approx(0.8),
        "on_floor": False,
        "exceeds": None,
    }
    assert row["head_efficiency"]["exceeds"] == "memory"
    assert (row["verdict"], comparison.conclusion) == ("unchanged", "success")


def test_sides_in_different_units_have_one_efficiency():
    old, new = kernel(0.125, "ms", bytes=300e6), kernel(125, bytes=300e6)
    [row] = compare_runs(run(old), run(new)).rows
    assert row.base_efficiency.share == pytest.approx(row.head_efficiency.share)


def test_nothing_is_judged_without_peaks_or_stated_work_or_on_the_host():
    assert judged(kernel(1, bytes=1e9), peaks=None) is None
    assert judged(kernel(0.01)) is None
    assert judged(kernel(1, bytes=1e9, figure=HOST)) is None


def test_each_device_has_its_own_peaks():
    jobs = [
        Run([kernel(2000, bytes=300e6)], devices=[Device(model, peaks=peaks)])
        for model, peaks in (("H100", H100), ("L4", L4), ("T4", None))
    ]
    rows = compare_runs(merge_runs(jobs), merge_runs(jobs)).rows
    shares = {row.device: row.head_efficiency and row.head_efficiency.share for row in rows}
    assert shares == {"H100": pytest.approx(0.05), "L4": pytest.approx(0.6), "T4": None}
    [apart] = compare_runs(jobs[0], jobs[1]).rows
    assert apart.base_efficiency is None


def test_merging_keeps_the_best_of_each_peak_that_any_job_measured():
    later = Peaks(2e12, math.nan, {"tf32": 400e12, "fp16": 700e12}, {"graph": 1e-6, "wall": -1})
    [device] = merge_runs([run(), run(peaks=later), run(peaks=None)]).devices
    rates = {**H100.matrix_rates, "tf32": 400e12}
    assert device.peaks == Peaks(3e12, 50e6, rates, {"graph": 1e-6, "wall": 5e-6})


@pytest.mark.parametrize("nonsense", [0.0, -1.0, math.nan, math.inf, 5e-324])
def test_peaks_that_make_no_sense_accuse_nobody(nonsense):
    peaks = Peaks(nonsense, nonsense, {"fp32": nonsense}, {"graph": nonsense})
    found = judged(kernel(1, bytes=300e6, flops=1e9, precision="fp32"), peaks)
    assert (found.limit, found.share, found.exceeds) == (None, None, None)


@given(st.lists(st.floats() | st.sampled_from([1e-6, 1.0, 1e12]), min_size=7, max_size=7))
def test_any_numbers_give_valid_json(numbers):
    bandwidth, cache, rate, floor, moved, flops, items = numbers
    side = run(
        kernel(3, "img/s", bytes=moved, flops=flops, items=items, precision="fp32"),
        peaks=Peaks(bandwidth, cache, {"fp32": rate}, {"graph": floor}),
    )
    [row] = json.loads(json.dumps(compare_runs(side, side).to_dict(), allow_nan=False))["cases"]
    assert row["verdict"] == "unchanged"
