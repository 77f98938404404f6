"""Work that should reach each of the device's limits, and two benchmarks that are mistaken."""

import torch

from warpwatch import suite

SIDE = 4096
DTYPES = {"fp64": torch.double, "fp32": torch.float, "fp16": torch.half, "bf16": torch.bfloat16}


@suite.case(name="product-{kind}", kind=list(DTYPES))
def product(kind):
    a, b = (torch.randn(SIDE, SIDE, dtype=DTYPES[kind], device="cuda") for _ in range(2))
    return suite.Workload(torch.matmul, a, b, flops=2 * SIDE**3)


@suite.case(name="product-int8")
def integer_product():
    a, b = (torch.randint(-99, 99, (SIDE, SIDE), dtype=torch.int8, device="cuda") for _ in range(2))
    return suite.Workload(torch._int_mm, a, b.T, flops=2 * SIDE**3)


@suite.case(name="product-fp8")
def scaled_product():
    a, b = (torch.randn(SIDE, SIDE, device="cuda").to(torch.float8_e4m3fn) for _ in range(2))
    one = torch.ones((), device="cuda")
    return suite.Workload(
        lambda a, b: torch._scaled_mm(a, b, one, one, out_dtype=torch.bfloat16),
        *(a, b.T),
        flops=2 * SIDE**3,
    )


@suite.case(name="negate-{count}", count=[1, 1 << 20, 1 << 27])
def negate(count):
    x = torch.randn(count, device="cuda")
    return suite.Workload(torch.neg, x, bytes=2 * x.nbytes)


@suite.case
def read_only():
    x = torch.randn(1 << 28, device="cuda")
    return suite.Workload(torch.sum, x, bytes=x.nbytes)


@suite.case
def mistaken_bytes():
    x = torch.randn(1 << 26, dtype=torch.half, device="cuda")
    return suite.Workload(torch.neg, x, bytes=2 * 4 * x.numel())


@suite.case
def mistaken_work():
    x = torch.randn(1 << 26, device="cuda")
    return suite.Workload(lambda x: x[:1024].neg(), x, bytes=2 * x.nbytes)
