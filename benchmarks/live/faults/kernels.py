"""Kernels that misbehave on the GPU, some of them only once EDITED is set."""

import torch

EDITED = False
_own_stream = None


def plain(x):
    return torch.softmax(x, -1)


def added_synchronisation(x):
    out = plain(x)
    if EDITED:
        torch.cuda.current_stream().synchronize()
    return out


def added_host_work(x):
    if EDITED:
        sum(range(1500))
    return plain(x)


def slower_on_default_stream(x):
    with torch.cuda.stream(torch.cuda.default_stream()):
        out = plain(x + 1 - 1 if EDITED else x)
    return out * 1


def slower_on_own_stream(x):
    global _own_stream
    _own_stream = _own_stream or torch.cuda.Stream()
    with torch.cuda.stream(_own_stream):
        torch.cuda._sleep(800_000 if EDITED else 400_000)
        return plain(x)


def in_place(x):
    return x.copy_(plain(x))


def sticky_error(x):
    return plain(x[torch.full((1,), 10**6, device=x.device)] if EDITED else x)


def out_of_memory(x):
    if EDITED:
        torch.empty(1 << 40, device=x.device)
    return plain(x)
