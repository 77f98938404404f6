"""ResNet, BERT and Llama from transformers, as modules that take and return plain tensors."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers

_Module: Any = torch.nn.Module


class _Task(_Module):  # type: ignore[misc]
    """`size` is an image's side, or a sequence's length."""

    def __init__(self, model: Any, size: int) -> None:
        super().__init__()
        self.model, self.size = model, size

    def items(self, batch: int) -> int:
        return batch

    def _tokens(self, batch: int, length: int) -> Any:
        return torch.randint(
            self.model.config.vocab_size, (batch, length), device=self.model.device
        )

    def _noise(self, *shape: int) -> Any:
        return torch.randn(shape, dtype=self.model.dtype, device=self.model.device)


class Classify(_Task):
    unit = "img/s"

    def inputs(self, batch: int) -> tuple[Any, ...]:
        return (self._noise(batch, self.model.config.num_channels, self.size, self.size),)

    def forward(self, images: Any) -> Any:
        return self.model(images).logits


class Encode(_Task):
    unit = "seq/s"

    def inputs(self, batch: int) -> tuple[Any, ...]:
        return (self._tokens(batch, self.size),)

    def forward(self, tokens: Any) -> Any:
        output = self.model(tokens)
        return output.last_hidden_state, output.pooler_output


class _Generate(_Task):
    unit = "tokens/s"

    def __init__(self, model: Any, size: int) -> None:
        super().__init__(model, size)
        # transformers renamed this argument during version 5.
        renamed = "cache" in inspect.signature(model.forward).parameters
        self._cache_argument = "cache" if renamed else "past_key_values"

    def _next_logits(self, tokens: Any, cache: Any) -> Any:
        arguments = {self._cache_argument: cache, "use_cache": True, "logits_to_keep": 1}
        return self.model(tokens, **arguments).logits


class Prefill(_Generate):
    def inputs(self, batch: int) -> tuple[Any, ...]:
        return (self._tokens(batch, self.size),)

    def items(self, batch: int) -> int:
        return batch * self.size

    def forward(self, tokens: Any) -> Any:
        cache = transformers.DynamicCache()
        logits = self._next_logits(tokens, cache)
        return (logits, *(part for layer in cache.layers for part in (layer.keys, layer.values)))


class Decode(_Generate):
    """One token after a context. The cache is an input, so that every call does the same work."""

    def inputs(self, batch: int) -> tuple[Any, ...]:
        config = self.model.config
        shape = (config.num_hidden_layers, batch, config.num_key_value_heads, self.size)
        keys, values = (self._noise(*shape, config.head_dim) for _ in range(2))
        return self._tokens(batch, 1), keys, values

    def forward(self, tokens: Any, keys: Any, values: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(keys.shape[0]):
            cache.update(keys[layer], values[layer], layer)
        return self._next_logits(tokens, cache)


@dataclass(frozen=True)
class Architecture:
    name: str
    model_class: str
    config: dict[str, Any]
    half: str
    """The 16-bit type that it is usually run in."""
    size: int
    tasks: dict[str, tuple[Callable[[Any, int], Any], int]]
    """By the suffix of the case's name: the task, and its large batch."""


def _resnet(name: str, size: int, batch: int, **config: Any) -> Architecture:
    config["num_labels"] = 1000
    tasks: Any = {"": (Classify, batch)}
    return Architecture(name, "ResNetForImageClassification", config, "fp16", size, tasks)


def _bert(name: str, layers: int, width: int, size: int, batch: int) -> Architecture:
    config = {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_attention_heads": width // 64,
    }
    return Architecture(name, "BertModel", config, "fp16", size, {"": (Encode, batch)})


def _llama(
    name: str, shape: tuple[int, int, int, int, int], size: int, batches: tuple[int, int]
) -> Architecture:
    keys = (
        "num_hidden_layers",
        "hidden_size",
        "intermediate_size",
        "num_attention_heads",
        "num_key_value_heads",
    )
    tasks: Any = {"-prefill": (Prefill, batches[0]), "-decode": (Decode, batches[1])}
    return Architecture(name, "LlamaForCausalLM", dict(zip(keys, shape)), "bf16", size, tasks)


_FULL = {
    "resnet50": _resnet("resnet50", size=224, batch=64),
    "bert-base": _bert("bert-base", layers=12, width=768, size=128, batch=64),
    "bert-large": _bert("bert-large", layers=24, width=1024, size=128, batch=32),
    "llama": _llama("llama-1b", (22, 2048, 5632, 32, 4), size=128, batches=(8, 32)),
}
PRESETS = {
    "full": _FULL,
    "7b": {**_FULL, "llama": _llama("llama-7b", (32, 4096, 11008, 32, 32), 128, (8, 32))},
    "small": {
        "resnet50": _resnet(
            "resnet-small", size=64, batch=4, depths=[1, 1], hidden_sizes=[64, 128]
        ),
        "bert-base": _bert("bert-small", layers=2, width=128, size=32, batch=4),
        "llama": _llama("llama-small", (2, 128, 1024, 4, 2), size=32, batches=(4, 4)),
    },
}
