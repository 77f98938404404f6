"""The precision of a case's arithmetic, from a tool's name for a data type."""

from functools import lru_cache

_SPELLINGS = {
    "fp64": "f64 float64 double",
    "fp32": "f32 float32 float single",
    "tf32": "xf32",
    "fp16": "f16 float16 half",
    "bf16": "bfloat16",
    "fp8": "f8 bf8 float8",
    "int8": "i8",
}
_PRECISIONS = {word: name for name, words in _SPELLINGS.items() for word in (name, *words.split())}


@lru_cache(maxsize=256)
def precision_of(data_type: str) -> str | None:
    """None for an unknown type. A suffix, as in `f8_fnuz_r` or `float8_e4m3fn`, is no matter."""
    return _PRECISIONS.get(data_type.lower().partition("_")[0])
