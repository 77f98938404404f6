"""Makes a PyTorch model call this library."""

from functools import partial
from typing import Any

import torch

from . import gemm, layernorm

SKINNY_ROWS = 2


def accelerate(model: Any, _inputs: Any) -> Any:
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.forward = partial(_linear, module)
        elif isinstance(module, torch.nn.LayerNorm):
            module.forward = partial(_layernorm, module)
    return model


def _linear(module: Any, x: Any) -> Any:
    if x.numel() > SKINNY_ROWS * module.in_features:
        return torch.nn.functional.linear(x, module.weight, module.bias)
    out = gemm(_matrix(x), module.weight).view(*x.shape[:-1], -1)
    return out if module.bias is None else out + module.bias


def _layernorm(module: Any, x: Any) -> Any:
    return layernorm(_matrix(x), module.weight, module.bias, module.eps).view(x.shape)


def _matrix(x: Any) -> Any:
    return x.reshape(-1, x.shape[-1]).contiguous()
