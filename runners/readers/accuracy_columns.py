"""Tells by their titles which columns, or groups of a pattern, hold errors and tolerances."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise, product
from typing import NamedTuple

from more_itertools import map_reduce

from warpwatch.records import Check
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.reported_checks import BLANK, Said, reported_check

_WORD = re.compile(r"[A-Z]?[a-z]+\d?|[A-Z]+\d?(?![a-z])")
_NORM = r"(?:(?:max|maximum|mean|avg|abs|absolute|rel|relative|rms|l[12]|l ?inf|norm|ulp) ?)"
_KIND_OF_ERROR = re.compile(
    rf"(?:.* )??(?:{_NORM}*(?:err|error|diff|difference)(?: {_NORM}+)?|rel ?l2|[rn]?mse|mae)"
)
_PLAIN_ERROR = re.compile(rf"{_NORM}err|err(or)? {_NORM}|max.*diff|diff.*max|rel ?l2|mse$|mae$")
_TOLERANCE = re.compile(r"(.* )?(abs|rel|[ar])?tol(erance)?|err(or)? (limit|threshold|bound)")
_OF_A_TIME = re.compile(r"(?i)(?<![a-z])([nuµμm]?s|time|latency|std|standard)(?![a-z])|stderr")


def is_error(title: str) -> bool:
    """Whether it can only be the error of a result, as `max_abs_err` is and `err` is not."""
    return _may_be_error(title) and "%" not in title and bool(_PLAIN_ERROR.search(_words(title)))


def is_tolerance(title: str) -> bool:
    return bool(_TOLERANCE.fullmatch(_words(title)))


class _Limit(NamedTuple):
    error: str
    tolerance: str


@dataclass(frozen=True)
class AccuracyColumns:
    document: Document
    errors: Sequence[str]
    """Of one kind. The sides are compared by the largest."""
    limits: Sequence[_Limit]
    doubtful: bool
    """Absolute and relative figures are mixed, so that one past its limit proves nothing."""
    notes: Sequence[str]

    @property
    def titles(self) -> list[str]:
        return list(dict.fromkeys(chain(self.errors, *self.limits)))

    def check(
        self, name: str, cells: Mapping[str, str], numbers: Mapping[str, float], said: Said | None
    ) -> Check | None:
        """One row's, from its cells and their numbers by title, and what its status says."""
        figures = {
            title: abs(number) / (100 if "%" in title + cells[title] else 1)
            for title, number in numbers.items()
            if not BLANK.fullmatch(cells.get(title, ""))
        }
        errors = (title for title in self.errors if title in figures)
        worst = max(errors, key=lambda t: (math.isnan(figures[t]), figures[t]), default="")
        limits = [limit for limit in self.limits if figures.keys() >= set(limit)]
        lone = len({limit.tolerance for limit in self.limits}) == 1 and not self.doubtful
        tolerance = figures[limits[0].tolerance] if lone and limits else math.nan
        error = figures.get(worst, math.nan)
        check = reported_check(name, said, cells.get(worst, ""), error, tolerance)
        if not check or check.status != "passed" or lone or (said and self.doubtful):
            return check
        for group in map_reduce(limits, lambda limit: _output(limit.error)).values():
            past = [each for each in group if not figures[each.error] <= figures[each.tolerance]]
            reason = "its {} is past its {}".format(*past[0]) if past else ""
            if past == group:
                return replace(check, status="failed", failures=1, reason=reason)
            # With an absolute and a relative tolerance, as in allclose, either one is enough.
            if past and len({limit.tolerance for limit in group}) == 1:
                check.status, check.reason = "unknown", f"{reason}, which may be another error's"
        return check


def accuracy_columns(
    document: Document,
    titles: Sequence[str],
    has_status: bool,
    meant: str = "",
    advice: str = "Name the error with --error-column",
) -> AccuracyColumns:
    """`meant` is the title that the format itself gives to errors."""
    meant = "" if document.error_column else meant
    chosen = [t for t in titles if document.names_error(t) or t.lower() == meant != ""]
    possible = chosen or [t for t in titles if _may_be_error(t) and not is_tolerance(t)]
    tolerances = [title for title in titles if is_tolerance(title)] or [
        title
        for before, title in pairwise(titles)
        if before in possible and title.lower() in ("threshold", "limit")
    ]
    # Alone, `error` is often the spread of the time, and `diff` its change.
    bare = [t for t in possible if tolerances or (has_status and t.lower() in ("err", "error"))]
    errors = chosen or [title for title in possible if is_error(title)] or bare
    errors = [title for title in errors if not re.search("mean|avg", _words(title))] or errors
    limits = _limits(errors, tolerances) or [_Limit(*pair) for pair in product(chosen, tolerances)]
    errors = list(dict.fromkeys(limit.error for limit in limits)) or errors
    others = [title for title in errors if _kind(title) != _kind(errors[0])]
    doubtful = bool(others) or {"abs", "rel"} <= set(map(_kind, tolerances))
    idle = [t for t in possible if not errors and re.search("err|abs", t.lower()) and "%" not in t]
    note = ""
    if tolerances and not limits:
        note = f"{tolerances[0]!r} has no effect without an error of its kind"
    elif others and len(tolerances) < 2:
        note = f"the sides are compared by {errors[0]!r}, and not by {others[0]!r}"
    elif idle:
        note = f"{idle[0]!r} may be the spread of a time, so it is not checked"
    notes = [f"{document.source}: {note}. {advice}."] if note else []
    return AccuracyColumns(
        document, [e for e in errors if e not in others], limits, doubtful, notes
    )


def _limits(errors: Sequence[str], tolerances: Sequence[str]) -> list[_Limit]:
    """`atol` goes with `abs_err` and `fwd_tol` with `fwd_err`. A plain title goes with any."""
    limits = [_Limit(*pair) for pair in product(errors, tolerances)]
    for trait in (_output, _kind):
        same = [each for each in limits if trait(each.error) == trait(each.tolerance) != ""]
        limits = same or [each for each in limits if not all(map(trait, each))]
    return limits


def _words(title: str) -> str:
    return " ".join(_WORD.findall(title)).lower()


def _may_be_error(title: str) -> bool:
    return bool(_KIND_OF_ERROR.fullmatch(_words(title))) and not _OF_A_TIME.search(title)


@lru_cache(maxsize=256)
def _output(title: str) -> str:
    """What is left of `dq_max_err`: `dq`."""
    figure = rf"{_NORM}*(err(or)?|diff\w*|[ar]?tol\w*|[rn]?mse|mae|limit|threshold|bound)?"
    return " ".join(word for word in _words(title).split() if not re.fullmatch(figure, word))


def _kind(title: str) -> str:
    words = _words(title)
    return "abs" if re.search(r"abs|\batol", words) else "rel" * bool(re.search(r"rel|rtol", words))
