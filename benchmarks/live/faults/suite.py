import kernels
import torch

from warpwatch import suite

NAMES = [
    "plain",
    "added_synchronisation",
    "added_host_work",
    "slower_on_default_stream",
    "slower_on_own_stream",
    "in_place",
    "sticky_error",
    "out_of_memory",
]


@suite.case(name="{kernel}", kernel=NAMES)
def softmax(kernel):
    x = torch.randn(256, 1024, device="cuda")
    return suite.Workload(getattr(kernels, kernel), x, reference=lambda x: x.softmax(-1))


@suite.case
def half_the_memory():
    ballast = torch.empty(torch.cuda.mem_get_info()[1] * 6 // 10, dtype=torch.uint8, device="cuda")
    x = torch.randn(256, 1024, device="cuda")
    return lambda: (kernels.plain(x), ballast[:0])
