"""A suite of the library's own, small enough to run on every commit. It needs the C kernels."""

from typing import Any

import numpy as np
import tinykernels

from warpwatch import suite


def _random(*shape: int) -> Any:
    return np.random.uniform(-1, 1, shape).astype(np.float32)


@suite.case(name="gemm-{layout}", layout=["contiguous", "strided"])
def gemm(layout: str) -> suite.Workload:
    weight = _random(64, 1024) if layout == "contiguous" else _random(1024, 64).T
    return suite.Workload(
        tinykernels.gemm, _random(2, 1024), weight, reference=lambda x, weight: x @ weight.T
    )


@suite.case
def layernorm() -> suite.Workload:
    def reference(x: Any, weight: Any, bias: Any, epsilon: float) -> Any:
        scale = np.sqrt(x.var(1, keepdims=True) + epsilon)
        return (x - x.mean(1, keepdims=True)) / scale * weight + bias

    inputs = _random(256, 256).T, _random(256), _random(256), 1e-5
    return suite.Workload(tinykernels.layernorm, *inputs, reference=reference)
