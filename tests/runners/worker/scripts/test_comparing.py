from types import SimpleNamespace

import numpy as np
import pytest
import torch

from warpwatch.runners.worker.scripts import comparing


def compared(base, head, folder, head_input=1.0):
    def observer(result, given):
        samples = {"x": [given]}
        return SimpleNamespace(
            form=[], results={"out": result}, arrays={}, input_samples=lambda: samples
        )

    comparing.save(observer(base, 1.0), folder / "base", halved=False)
    return comparing.compare(observer(head, head_input), folder / "base", 1e-4, halved=False)


@pytest.mark.parametrize("kind", [list, np.array, torch.tensor])
def test_a_rival_is_heard_at_the_places_where_the_sides_differ(kind, tmp_path):
    values = [float(n) for n in range(1000)]
    base, head = kind(values), kind([*values[:700], 0.0, *values[701:]])

    reply = compared(base, head, tmp_path)

    def heard(**results):
        distances = comparing.arbitrate(results, reply.dispute)
        return distances.base, distances.head

    assert reply.check.status == "failed"
    assert heard(scratch=kind([5.0] * 1000), out=base) == (0, 1)
    assert heard(out=head) == (1, 0)
    assert heard(out=base[:999]) == (np.inf, np.inf)


@pytest.mark.parametrize("head", [np.ones(8), np.zeros(9, np.float32)], ids=["shape", "dtype"])
def test_no_rival_can_excuse_another_shape_or_dtype(head, tmp_path):
    reply = compared(np.ones(9), head, tmp_path)

    assert (reply.check.status, reply.dispute) == ("failed", None)


def test_results_of_other_inputs_are_not_disputed(tmp_path):
    reply = compared(np.ones(9), np.zeros(9), tmp_path, head_input=2.0)

    assert (reply.check.status, reply.dispute) == ("unknown", None)


@pytest.mark.filterwarnings("ignore:Warning only once")
def test_a_library_that_replaces_arithmetic_on_the_gpu_does_not_judge_itself(tmp_path):
    class OnTheGpu(torch.Tensor):
        """Where the library's broken subtraction finds no difference."""

        def __sub__(self, other):
            return 0 * other

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    base, head = torch.ones(9), torch.full((9,), 2.0).as_subclass(OnTheGpu)

    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("sub.Tensor", OnTheGpu.__sub__, "CUDA")
        assert compared(base, head, tmp_path).check.status == "failed"


def test_of_several_wrong_results_one_that_no_tolerance_forgives_is_reported(tmp_path):
    def observer(*results):
        return SimpleNamespace(
            form=[], results=dict(zip("ab", results, strict=True)), arrays={}, input_samples=dict
        )

    ones = np.ones(9)
    comparing.save(observer(ones, ones), tmp_path / "base", halved=False)
    reply = comparing.compare(observer(ones * 1.01, ones * np.nan), tmp_path / "base", 1e-4, False)

    assert (reply.check.status, reply.check.error) == ("failed", None)
