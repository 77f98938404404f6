from contextlib import nullcontext

import numpy as np
import pytest
import torch

from warpwatch.runners.worker.scripts import comparing
from warpwatch.runners.worker.scripts.observing import DROPPED, Observer
from warpwatch.runners.worker.scripts.reach import reach_of

LIBRARY = """
def _workspace(x):
    return x * 7

def scale(x, factor):
    return x * factor

def scale_in_place(x):
    _workspace(x)
    x *= 2

def accumulate(x):
    x += 1
    return x.copy()
"""
library = {}
exec(compile(LIBRARY, "library.py", "exec"), library)


def observed(name, *settings):
    kernel, x = library[name], np.ones(4)

    def run():
        kernel(x, *settings)

    return watched(run)


def status(base, head, folder):
    comparing.save(base, folder / "base", halved=False)
    return comparing.compare(head, folder / "base", 1e-4, halved=False).check.status


def test_an_output_that_the_benchmark_drops_is_checked(tmp_path):
    base = observed("scale", 2)

    assert base.results[DROPPED].tolist() == [2] * 4
    assert status(base, observed("scale", 3), tmp_path) == "failed"


def test_every_output_of_a_group_is_found_though_it_already_held_its_result():
    group = [np.ones(4) for _ in range(12)]

    def run():
        for each in group:
            each.fill(1)

    assert len(watched(run).results) == len(group)


def test_what_the_library_returns_to_itself_is_no_result():
    assert [*observed("scale_in_place").results] == ["`x`"]


def test_a_function_that_works_in_place_may_stop_returning_a_copy(tmp_path):
    assert status(observed("accumulate"), observed("scale_in_place"), tmp_path) == "passed"


class Quantised(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, codes):
        tensor = cls._make_wrapper_subclass(cls, codes.shape)
        tensor.codes = codes
        return tensor

    def __tensor_flatten__(self):
        return ["codes"], None

    @classmethod
    def __torch_dispatch__(cls, *_, **__):
        raise AssertionError("it supports no operation")


@pytest.mark.parametrize(
    "encode",
    [
        Quantised,
        lambda values: values.to(torch.float8_e4m3fn),
        lambda values: values.to(torch.uint8).view(torch.float4_e2m1fn_x2),
    ],
    ids=["wrapped", "fp8", "fp4"],
)
def test_quantised_inputs_and_results_are_compared(encode, tmp_path):
    def quantising(factor):
        x, weight = torch.arange(64.0), encode(torch.ones(8))

        def run():
            return encode(x * factor), weight

        observer = watched(run)
        assert not observer.why_unseen
        return observer

    assert status(quantising(1), quantising(1), tmp_path) == "passed"
    assert status(quantising(1), quantising(2), tmp_path) == "failed"


def test_a_result_that_cannot_be_read_does_not_fail_its_case():
    def run():
        return np.array(["text"])

    assert "cannot be read" in watched(run).why_unseen


def dropping(kernel):
    x = np.linspace(1, 2, 4)

    def run():
        kernel(x)

    return watched(run)


def returning(*tensors):
    observer = Observer(lambda: tensors, reach_of({}, bool))
    observer.observe(nullcontext())
    return observer


def watched(run):
    observer = Observer(run, reach_of({"": run}, __file__.__eq__), __file__.__eq__)
    observer.observe(nullcontext())
    return observer


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (np.sqrt, "unknown"),
        (lambda x: np.sqrt(x), "unknown"),
        (lambda x: (np.sqrt(x), np.ones(3)), "unknown"),
        (lambda x: (np.sqrt(x), np.full(2, 9.0)), "unknown"),
        (lambda x: (np.sqrt(x) + 1e-9, np.ones(2)), "passed"),
        (lambda x: (x / 2, np.full(2, 9.0)), "failed"),
    ],
    ids=["compiled", "no scratch", "larger scratch", "other scratch", "rounded", "wrong"],
)
def test_only_the_values_of_the_first_dropped_array_can_fail(head, expected, tmp_path):
    base = dropping(lambda x: (np.sqrt(x), np.ones(2)))

    assert status(base, dropping(head), tmp_path) == expected


def test_what_the_benchmark_hands_on_is_no_result():
    def run():
        np.sqrt(library["scale"](np.ones(4), 2))
        x = library["scale"](np.ones(4), 2)
        np.sqrt(x)

    assert not watched(run).results


def test_an_output_that_is_named_and_never_read_is_dropped():
    def run():
        _out = library["scale"](np.ones(4), 2)

    assert [*watched(run).results] == [DROPPED]


def test_scratch_beside_a_changed_array_is_no_result():
    assert [*observed("accumulate").results] == ["`x`"]


def test_a_wrapped_tensor_may_change_its_inner_layout(tmp_path):
    codes = torch.arange(64.0)
    base, head = (returning(Quantised(c)) for c in (codes, codes.view(8, 8)))

    assert status(base, head, tmp_path) == "unknown"


def test_a_few_packed_codes_may_round_the_other_way(tmp_path):
    codes = torch.arange(4096).to(torch.uint8)
    other = codes.clone()
    other[0] = 0x80  # Minus zero.
    base, head = (returning(c.view(torch.float4_e2m1fn_x2)) for c in (codes, other))

    assert status(base, head, tmp_path) == "passed"
    assert status(base, returning((codes ^ 1).view(torch.float4_e2m1fn_x2)), tmp_path) == "failed"


def test_the_base_is_no_judge_of_which_way_the_head_rounds(tmp_path):
    base = torch.linspace(1, 100, 4096).bfloat16()
    head = (base.view(torch.int16) - torch.arange(4096) % 2).short().view(torch.bfloat16)
    comparing.save(returning(base), tmp_path / "base", halved=False)

    check = comparing.compare(returning(head), tmp_path / "base", 3e-2, halved=False).check

    assert (check.status, check.warning) == ("passed", "")


def test_a_slice_keeps_its_layout_though_its_copy_has_no_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "cpu", torch.Tensor.clone)  # As from a GPU.
    sliced = returning(torch.ones(8, 16)[:, :12])
    comparing.save(sliced, tmp_path / "base", halved=False)

    assert not comparing.compare(sliced, tmp_path / "base", 1e-4, halved=False).check.warning


@pytest.mark.parametrize(
    "result",
    [
        torch.tensor(2.0).half(),
        torch.tensor(True),
        torch.ones(4, 1).bfloat16().expand(4, 300),
        torch.ones(300, 4).half().T,
    ],
    ids=["scalar", "boolean", "expanded", "transposed"],
)
def test_an_unusual_result_agrees_with_itself(result, tmp_path):
    comparing.save(returning(result), tmp_path / "base", halved=False)

    check = comparing.compare(returning(result), tmp_path / "base", 1e-4, halved=False).check

    assert (check.status, check.warning) == ("passed", "")
