"""The label and parameters in a case's name, and the conditions on them that sum up a sweep."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from operator import eq, ge, le

from warpwatch.baselines.results import Row
from warpwatch.reports.comments.sections.layouts import AXES, metric, moved_bytes
from warpwatch.reports.render.lines import Line, joined, name
from warpwatch.reports.render.numbers import known, with_prefix
from warpwatch.reports.render.report import LONGEST_LEADING_NAME

WIDTH = 32
MOST_CONDITIONS = 40
"""Every pair of them is tried."""

_BRACKETS = re.compile(r"(?P<label>.*?)\[(?P<parameters>[^=\[\]]+=.*)\]", re.DOTALL)
_NEXT_PARAMETER = re.compile(r", ?(?=[\w.-]+=)")
_WORD = re.compile(r"[^\W\d_][^\W_]*[^\W\d_][^\W_]*")
_SIZES = re.compile(r"\d+(x\d+)+")
_BYTES = "bytes"


@dataclass(frozen=True)
class ParsedName:
    label: str
    parameters: Mapping[str, str]


def parse_name(text: str) -> ParsedName:
    """As in `norm[N=8,dtype=fp16]`, or Google Benchmark's `norm/8/threads:4`."""
    if match := _BRACKETS.fullmatch(text):
        pairs = (part.partition("=") for part in _NEXT_PARAMETER.split(match["parameters"]))
        return ParsedName(match["label"], {key: value for key, _, value in pairs})
    labels, parameters = [], {}
    for place, part in enumerate(text.split("/")):
        key, _, value = part.rpartition(":")
        if place and value.isdecimal():
            parameters[key or f"argument {place}"] = value
        else:
            labels.append(part)
    return ParsedName("/".join(labels), parameters)


def own_parameters(names: Sequence[str]) -> dict[str, Line]:
    """For each long name, where it differs from the others. A comment may cut off its end."""
    own = {t: ", ".join(p) for t, p in _unshared(names).items() if len(t) > LONGEST_LEADING_NAME}
    return {text: (name(said),) for text, said in own.items() if 0 < len(said) < len(text) / 2}


def shortened(names: Sequence[str], width: int) -> dict[str, str]:
    """Each name that is too long, without the parameters that all of them share."""
    return {
        text: f"{parse_name(text).label}[{','.join(own)},…]"
        for text, own in _unshared(names).items()
        if len(text) > width and 0 < len(own) < len(parse_name(text).parameters)
    }


def _unshared(names: Sequence[str]) -> dict[str, list[str]]:
    pairs = {text: parse_name(text).parameters.items() for text in names}
    counts = Counter(pair for each in pairs.values() for pair in each)
    return {
        text: ["=".join(pair) for pair in each if counts[pair] < len(pairs)]
        for text, each in pairs.items()
    }


def as_number(text: str) -> float | None:
    with suppress(ValueError):
        return number if known(number := float(text)) else None
    return None


def words_of(label: str) -> set[str]:
    return set(_WORD.findall(_SIZES.sub(" ", label)))


def telling_apart(chosen: Sequence[Row], others: Sequence[Row]) -> Line:
    """One or two conditions that all chosen rows meet and no other, such as "at N ≥ 4096"."""
    if len(chosen) < 2 or not others:
        return ()
    conditions = list(_conditions([*map(_Traits.of, chosen)], [*map(_Traits.of, others)]))
    conditions = [each for each in conditions if each.excluded][:MOST_CONDITIONS]
    # Two conditions can tell any two rows from the rest by accident.
    for count in range(1, min(len(chosen), 3)):
        for found in combinations(conditions, count):
            if len(frozenset[int]().union(*(each.excluded for each in found))) == len(others):
                return _worded(found)
    return ()


@dataclass(frozen=True)
class _Traits:
    values: Mapping[str, float | str]
    words: set[str]

    @classmethod
    def of(cls, row: Row) -> "_Traits":
        parsed = parse_name(row.key.name)
        values: dict[str, float | str | None] = {
            key: text if (number := as_number(text)) is None else number
            for key, text in parsed.parameters.items()
        }
        others = {"batch": row.key.batch, **{axis: metric(row, axis) for axis in AXES}}
        for key, value in {**others, _BYTES: moved_bytes(row)}.items():
            values.setdefault(key, value)
        given = {key: value for key, value in values.items() if value is not None}
        return cls(given, words_of(parsed.label))


@dataclass(frozen=True)
class _Condition:
    lead: str
    text: Line
    excluded: frozenset[int]
    """The places of the other rows that do not meet it."""


def _conditions(chosen: Sequence[_Traits], others: Sequence[_Traits]) -> Iterator[_Condition]:
    """All chosen rows meet each of them."""

    def bound(key: str, sign: str, holds: Callable[..., bool], limit: float | str) -> _Condition:
        values = (each.values.get(key) for each in others)
        meets = [
            isinstance(value, str) == isinstance(limit, str)
            and value is not None
            and holds(value, limit)
            for value in values
        ]
        return _Condition("at", _comparison(key, sign, limit), _failing(meets))

    for key in chosen[0].values:
        values = [each.values.get(key) for each in chosen]
        numbers = [value for value in values if isinstance(value, int | float)]
        if len(set(values)) == 1:
            yield bound(key, "=", eq, chosen[0].values[key])
        elif len(numbers) == len(values):
            yield from (bound(key, "≥", ge, min(numbers)), bound(key, "≤", le, max(numbers)))
    for word in sorted(set.intersection(*(each.words for each in chosen))):
        yield _Condition("for", (name(word, WIDTH),), _failing([word in o.words for o in others]))
    present = set.union(*(each.words for each in chosen))
    absent = Counter(word for each in others for word in sorted(each.words - present))
    for word, count in absent.most_common(MOST_CONDITIONS):
        if count > 1:
            meets = [word not in each.words for each in others]
            yield _Condition("except for", (name(word, WIDTH),), _failing(meets))


def _failing(meets: Sequence[bool]) -> frozenset[int]:
    return frozenset(place for place, met in enumerate(meets) if not met)


def _comparison(key: str, sign: str, limit: float | str) -> Line:
    if isinstance(limit, str):
        return (name(f"{key}={limit}", WIDTH),)
    if key == _BYTES:
        return (f"{'' if sign == '=' else f'sizes {sign} '}{with_prefix(limit, 'B')}",)
    return (name(key, WIDTH), f" {sign} {limit:.12g}")


def _worded(conditions: Sequence[_Condition]) -> Line:
    first, last = conditions[0], conditions[-1]
    if first.lead == last.lead:
        return (f"{first.lead} ", *joined((each.text for each in conditions), " and "))
    return joined(((f"{each.lead} ", *each.text) for each in conditions), " ")
