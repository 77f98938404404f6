"""One process's results against those that a process of the base saved."""

from __future__ import annotations

import heapq
import math
import pickle
import re
import sys
from pathlib import Path
from typing import Any

from .. import buffers, distances
from ..arrays import dtype_name, is_array, is_tensor, on_host, torch
from ..checks.parts import what_is_wrong
from ..messages import Checked
from . import samples
from .messages import Compared, Dispute, Distances
from .observing import DROPPED, GRADIENT, Observer, Results

_OTHER_INPUTS = 0.05
"""Inputs this far apart are other inputs, and not the same ones after another rounding."""
_DISPUTED_PLACES = 256
_ARITHMETIC = re.compile(r"aten/(abs|max|mul|sub|sum)\b.*/CUDA")


def save(observer: Observer, path: Path, halved: bool) -> None:
    chosen = observer.halved if halved else observer.results
    results = {name: _storable(result) for name, result in chosen.items()}
    with path.open("wb") as file:
        pickle.dump((results, observer.input_samples(), observer.form), file, protocol=5)


def compare(observer: Observer, path: Path, tolerance: float, halved: bool) -> Compared:
    results = observer.halved if halved else observer.results
    if _operators_are_replaced():
        results = {name: each.cpu() if is_tensor(each) else each for name, each in results.items()}
    with path.open("rb") as file:
        stored, inputs, form = pickle.load(file)
    expected = {name: _restored(*each) for name, each in stored.items()}
    # The gradient of a parameter that was renamed cannot be matched.
    matched = {GRADIENT + name for name in observer.arrays}
    names = [name for name in expected if name in matched or not name.startswith(GRADIENT)]
    checks = {name: _check(name, results, expected, tolerance, bool(form)) for name in names}
    if not checks:
        return Compared(Checked("unknown", reason="its inputs are not those of the base"))
    worst = max(checks, key=lambda n: _badness(checks[n]))
    if checks[worst].status != "failed":
        return Compared(checks[worst])
    failed = [name for name in names if checks[name].status == "failed"]
    if all(name.startswith(f"{DROPPED} ") for name in failed):
        return Compared(Checked("unknown", reason=f"{worst} differs, and may be mere scratch"))
    if form != observer.form and not any(name.startswith(GRADIENT) for name in failed):
        return Compared(Checked("unknown", reason="its result has another form than the base's"))
    ours = observer.input_samples()
    for name in inputs.keys() & ours.keys():
        if _distance(ours[name], inputs[name]) > _OTHER_INPUTS * _distance(inputs[name]):
            return Compared(Checked("unknown", reason=f"the input {name} differs from the base's"))
    return Compared(checks[worst], _dispute(results.get(worst), expected[worst]))


def arbitrate(results: Results, dispute: Dispute) -> Distances:
    """By the rival's result that lies closest to either side."""
    apart = _distance(dispute.base, dispute.head) or math.inf
    found = [Distances(math.inf, math.inf)]
    for result in results.values():
        if samples.shape_of(result) == dispute.shape:
            values = samples.values_at(result, dispute.places)
            base, head = (_distance(values, side) for side in (dispute.base, dispute.head))
            found.append(Distances(base / apart, head / apart))
    return min(found, key=lambda distances: min(distances.base, distances.head))


def _operators_are_replaced() -> bool:
    """A library such as FlagGems then does PyTorch's arithmetic, and must not judge itself."""
    return any(map(_ARITHMETIC.match, getattr(sys.modules.get("torch.library"), "_impls", ())))


def _storable(result: Any) -> tuple[Any, ...]:
    """A tensor as bytes, since PyTorch pickles slowly and cannot unpickle types such as fp8."""
    if not is_tensor(result):
        return (result,)
    tensor = _without_gaps(result).detach().resolve_conj().resolve_neg()
    data = tensor.as_strided((tensor.numel(),), (1,)).view(torch().uint8)
    return on_host(data), tensor.dtype, (tensor.shape, tensor.stride())


def _restored(data: Any, dtype: Any = None, layout: Any = ()) -> Any:
    return torch().as_tensor(data, device="cpu").view(dtype).as_strided(*layout) if dtype else data


def _without_gaps(result: Any) -> Any:
    """A slice is stored without them, so both sides' must lose them, or their strides differ."""
    return buffers.clone(result) if is_tensor(result) and not result.is_contiguous() else result


def _check(name: str, results: Results, expected: Results, tolerance: float, raw: bool) -> Checked:
    if name not in results:
        return Checked("failed", tolerance=tolerance, reason=f"{name} is no longer written")
    got, wanted = [_without_gaps(results[name])], [expected[name]]
    # A byte may hold several codes, so only the share of bytes that differ has a meaning.
    packed = raw and is_tensor(wanted[0]) and dtype_name(wanted[0]) == "uint8"
    tolerance = math.inf if packed else tolerance
    error, text = distances.mismatch(got, wanted, distances.Allowance(tolerance))
    if text:
        return Checked("failed", error, reason=f"in {name}, {text}")
    check = Checked("passed", None if packed else error)
    for seen in what_is_wrong(got, wanted, tolerance):
        if seen.status == "doubtful" and seen.name.startswith(("gain", "bias")):
            continue  # So slight a bias may as well be the base's.
        text = seen.text.replace("the output", name)
        # A row may be mere rounding, as in some gradients, and no reference is there to tell.
        if seen.status == "failed" and not seen.name.startswith(("rows", "columns")):
            return Checked("failed", reason=text)
        check.warning = check.warning or text
    return check


def _badness(check: Checked) -> tuple[bool, bool, float]:
    failed = check.status == "failed"
    unusable = math.inf if failed else 0.0  # No tolerance forgives a failure without an error.
    return failed, bool(check.warning), check.error or unusable


def _dispute(head: Any, base: Any) -> Dispute | None:
    if head is None or samples.shape_of(head) != samples.shape_of(base):
        return None
    if is_array(head) and is_array(base) and dtype_name(head) != dtype_name(base):
        return None  # A rival's values say nothing of that.
    ours, theirs = samples.flat(head), samples.flat(base)
    count = min(len(ours), _DISPUTED_PLACES)
    if is_tensor(ours) and is_tensor(theirs):
        gaps = (ours.float() - theirs.to(ours.device).float()).abs().nan_to_num()
        places = gaps.topk(count).indices.tolist()
    elif is_array(ours):
        places = abs(1.0 * ours - theirs).argsort()[-count:].tolist()
    else:
        places = heapq.nlargest(count, range(len(ours)), key=lambda n: abs(ours[n] - theirs[n]))
    old, new = (samples.values_at(side, places) for side in (base, head))
    return Dispute(samples.shape_of(base), places, old, new) if _distance(old, new) else None


def _distance(values: list[float], others: list[float] | None = None) -> float:
    """From the others, or from zero. Masks and rubbish hold numbers that are not finite."""
    if others is not None and len(others) != len(values):
        return math.inf
    gaps = [a - b for a, b in zip(values, others or [0.0] * len(values))]
    return math.hypot(*filter(math.isfinite, gaps))
