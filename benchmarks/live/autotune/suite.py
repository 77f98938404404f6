"""A Triton kernel whose configurations are nearly tied, with its tuning cached on disk."""

import torch
import triton
import triton.language as tl

from warpwatch import suite

CONFIGS = [triton.Config({"BLOCK": block}, num_warps=4) for block in (512, 1024, 2048)]


@triton.autotune(configs=CONFIGS, key=["n"], cache_results=True)
@triton.jit
def swiglu_kernel(gate, up, out, n, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    g, u = tl.load(gate + index, index < n), tl.load(up + index, index < n)
    tl.store(out + index, g * tl.sigmoid(g) * u, index < n)


def swiglu(gate, up):
    out, n = torch.empty_like(gate), gate.numel()
    swiglu_kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](gate, up, out, n)
    return out


@suite.case
def tuned_swiglu():
    gate, up = torch.randn(2, 1 << 20, device="cuda")
    return suite.Workload(
        swiglu, gate, up, reference=lambda g, u: g * g.sigmoid() * u, bytes=3 * gate.nbytes
    )
