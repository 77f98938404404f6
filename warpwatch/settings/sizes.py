"""Problem sizes as Tensile writes them: `Exact: [...]` and `Range: [[...], ...]`."""

import json
import math
from itertools import product

MAX_COMMANDS = 10_000

_EXAMPLE = '"Exact: [128, 128, 1, 64]" or "Range: [[128], [128], [1], [64, 64, 256]]"'


def expand_sizes(entry: object) -> list[tuple[int, ...]]:
    """Takes the text of a Tensile line, or the same as a table with one key."""
    kind, indices = _parts(entry)
    if kind == "exact" and _all_sizes(indices):
        return [tuple(indices)]  # type: ignore[arg-type]
    if kind != "range":
        raise ValueError(f"write {entry!r} like {_EXAMPLE}")
    # A bare number stands for "the same as the index at that place".
    free = {place: _steps(index) for place, index in enumerate(indices) if type(index) is not int}
    places = [index if type(index) is int else place for place, index in enumerate(indices)]
    if not all(place in free for place in places):
        raise ValueError(
            f"in {entry!r}, a bare number must be the place of another index, from 0; "
            "put a size in brackets, such as [128]"
        )
    if math.prod(map(len, free.values())) > MAX_COMMANDS:
        raise ValueError(f"{entry!r} gives more than {MAX_COMMANDS} sizes; take larger steps")
    chosen = (dict(zip(free, sizes, strict=True)) for sizes in product(*free.values()))
    return [tuple(sizes[place] for place in places) for sizes in chosen]


def _parts(entry: object) -> tuple[str, list[object]]:
    kind, indices = "", None
    if isinstance(entry, dict) and len(entry) == 1:
        [(kind, indices)] = entry.items()
    elif isinstance(entry, str):
        kind, _, text = entry.partition(":")
        try:
            indices = json.loads(text)
        except (ValueError, RecursionError):
            indices = None
    if not isinstance(indices, list) or not indices:
        raise ValueError(f"write {entry!r} like {_EXAMPLE}")
    return kind.strip("- ").lower(), indices


def _all_sizes(numbers: list[object]) -> bool:
    return all(type(number) is int and number >= 0 for number in numbers)


def _steps(index: object) -> list[int]:
    match index if isinstance(index, list) and _all_sizes(index) else None:
        case [size]:
            return [size]
        case [size, last]:
            step, growth = size, 0
        case [size, step, last]:
            growth = 0
        case [size, step, growth, last]:
            pass
        case _:
            raise ValueError(
                f"write {index!r} as [size], [first, last], [first, step, last] "
                "or [first, step, growth of the step, last]"
            )
    if size > last or (size < last and not step + growth):
        raise ValueError(f"{index!r} never reaches {last}; give a step above 0, and last >= first")
    sizes: list[int] = []
    while size <= last and len(sizes) <= MAX_COMMANDS and (step or growth or not sizes):
        sizes.append(size)
        size, step = size + step, step + growth
    return list(dict.fromkeys(sizes))
