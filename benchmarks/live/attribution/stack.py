"""Puts a Triton kernel into each model. Editing a constant below slows one of them."""

from functools import partial

import torch
import triton
import triton.language as tl

GELU_BLOCK = 1024
RELU_ROOTS = 0
NORM_PASSES = 1
CHECK_OVERFLOW = False


@triton.jit
def gelu_kernel(source, target, count, block: tl.constexpr):
    places = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(source + places, places < count).to(tl.float32)
    tl.store(target + places, 0.5 * x * (1 + tl.erf(x * 0.7071067811865476)), places < count)


@triton.jit
def relu_kernel(source, target, count, roots: tl.constexpr):
    places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x = tl.maximum(tl.load(source + places, places < count).to(tl.float32), 0)
    for _ in tl.static_range(roots):
        x = tl.sqrt(x * x)
    tl.store(target + places, x, places < count)


@triton.jit
def rms_norm_kernel(source, weight, target, epsilon, width: tl.constexpr, passes: tl.constexpr):
    columns = tl.arange(0, width)
    x = tl.load(source + tl.program_id(0) * width + columns).to(tl.float32)
    squares = tl.sum(x * x)
    for _ in range(passes - 1):
        squares = tl.sum(x * x + 0.0 * squares)  # The compiler may not drop a product with zero.
    scaled = x * tl.rsqrt(squares / width + epsilon) * tl.load(weight + columns)
    tl.store(target + tl.program_id(0) * width + columns, scaled)


def gelu(x):
    out = torch.empty_like(x)
    gelu_kernel[(triton.cdiv(x.numel(), GELU_BLOCK),)](x, out, x.numel(), GELU_BLOCK)
    if CHECK_OVERFLOW and out.view(-1)[0].item() == float("inf"):
        raise OverflowError
    return out


def relu(x):
    out = torch.empty_like(x)
    relu_kernel[(triton.cdiv(x.numel(), 1024),)](x, out, x.numel(), RELU_ROOTS)
    return out


def rms_norm(module, x):
    out, width = torch.empty_like(x), x.shape[-1]
    launch = rms_norm_kernel[(x.numel() // width,)]
    launch(x, module.weight, out, module.variance_epsilon, width, NORM_PASSES)
    return out


def accelerate(model, _inputs):
    for module in model.modules():
        kind = type(module).__name__
        if kind == "GELUActivation":
            module.forward = gelu
        elif kind == "ReLU":
            module.forward = relu
        elif kind == "LlamaRMSNorm":
            module.forward = partial(rms_norm, module)
    return model
