"""One process of the baseline: `triton.testing.do_bench` over the sweeps' 105 shapes."""

from functools import partial

import torch
from triton.testing import do_bench

from warpwatch.runners.worker.builtin import shapes


def random(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="cuda").uniform_(-1, 1)


for rows, length in shapes.GEMM:
    do_bench(partial(torch.matmul, random(2, length), random(rows, length).T))
for rows, length in shapes.STRIDED_GEMM:
    do_bench(partial(torch.matmul, random(2, length), random(length, rows)))
for rows, length in shapes.LAYERNORM:
    x, weight = random(length, rows, dtype=torch.half).T, random(length, dtype=torch.half)
    do_bench(partial(torch.nn.functional.layer_norm, x, (length,), weight, weight))
