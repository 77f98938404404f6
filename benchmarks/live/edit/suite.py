import ctypes

import torch

from warpwatch import suite

launch = ctypes.CDLL("./kernel.so").launch
launch.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long, ctypes.c_void_p]


def iterate(c):
    out = torch.empty_like(c)
    launch(c.data_ptr(), out.data_ptr(), c.numel(), torch.cuda.current_stream().cuda_stream)
    return out


@suite.case
def fixed_point():
    c = torch.rand(1 << 22, device="cuda") / 5
    return suite.Workload(iterate, c, reference=lambda c: (1 - (1 - 4 * c).sqrt()) / 2)
