"""The lines below the verdict: what is wrong, what is slower and what is faster, in words."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from more_itertools import map_reduce, unique_everseen

from warpwatch.baselines.reasons import Why
from warpwatch.baselines.results import AccuracyRow, Comparison, Row, Verdict
from warpwatch.records import HOST
from warpwatch.reports import wording
from warpwatch.reports.comments.sections.parameters import parse_name, shortened, telling_apart
from warpwatch.reports.comments.sections.tables import rank
from warpwatch.reports.render.lines import Line, joined, listing, name, sentence
from warpwatch.reports.render.numbers import counted, known, size_of_change
from warpwatch.reports.render.report import Finding
from warpwatch.reports.site.addresses import case_address

MOST_LINES = {Verdict.SLOWER: 4, Verdict.FASTER: 2}
MOST_WRONG_LINES = 2
NAMES = 3
NAME_WIDTH = 60
REASON_WIDTH = 120
LONGEST_ADDRESS = 1000

_Family = tuple[str, str]
"""A suite, and the label that the cases of one sweep share, if they have parameters."""


def findings(comparison: Comparison, rows: Sequence[Row], site: str | None) -> list[Finding]:
    """Gains go unmentioned beside a wrong result or a crash, which may be what bought them."""
    wrong = [row for row in comparison.accuracy if row.blocks]
    crashed = [row for row in rows if row.verdict is Verdict.FAILED and row.blocks]
    families = map_reduce(rows, _family)
    several_devices = bool(wording.device_titles(rows))

    def links(row: Row) -> Iterator[tuple[str, str]]:
        yield "details", f"#{wording.anchor(comparison.head, row.verdict.value)}"
        trend = case_address(site or "", row.key, row.figure, row.device, comparison.base.ref)
        if site and len(trend) <= LONGEST_ADDRESS:
            yield "trend", trend

    def changes(verdict: Verdict, counts: Callable[[Row], bool]) -> Iterator[Finding]:
        moved = sorted((row for row in rows if row.verdict is verdict and counts(row)), key=rank)
        groups, most = list(map_reduce(moved, _family).items()), MOST_LINES[verdict]
        for family, found in groups[:most]:
            text = _sweep(family, found, families[family], several_devices)
            yield Finding((f"{wording.MARKS[verdict]} ", *text), [*links(found[0])])
        if rest := {row.key for _, found in groups[most:] for row in found}:
            more = counted(len(rest), f"more {verdict.value} case")
            details = next(links(moved[0]))
            yield Finding((f"{wording.MARKS[verdict]} and {more}",), [details])

    found = [*_wrong(wrong, rows, f"#{wording.anchor(comparison.head, 'accuracy')}")]
    if crashed:
        text = (f"{wording.MARKS[Verdict.FAILED]} Failed on the head: ", *_names(crashed, rows))
        found.append(Finding(text, [next(links(crashed[0]))]))
    found += changes(Verdict.SLOWER, lambda row: row.binding)
    if not (wrong or crashed):
        found += changes(Verdict.FASTER, lambda row: row.figure != HOST and not row.wrong)
    return found


def _wrong(rows: Sequence[AccuracyRow], among: Sequence[Row], details: str) -> Iterator[Finding]:
    """A line for each suite, with the reason of its first check."""
    suites = list(map_reduce(rows, lambda row: row.key.suite).values())
    if len(suites) > MOST_WRONG_LINES + 1:
        suites[MOST_WRONG_LINES:] = [[row for rest in suites[MOST_WRONG_LINES:] for row in rest]]
    for found in suites:
        reason = sentence(found[0].reason, REASON_WIDTH)
        alike = len({row.reason for row in found}) == 1
        why = f" ({'' if alike else 'first: '}{reason})" if reason else ""
        text = (f"{wording.MARKS[Verdict.FAILED]} Wrong results: ", *_names(found, among), why)
        yield Finding(text, [("details", details)])


def _family(row: Row | AccuracyRow) -> _Family:
    parsed = parse_name(row.key.name)
    return row.key.suite, parsed.label if parsed.parameters else ""


def _names(
    rows: Sequence[Row | AccuracyRow], among: Sequence[Row], *, qualified: bool = True
) -> Line:
    """A suite is named once, with the first of its cases."""
    keys = list(dict.fromkeys(row.key for row in rows))
    family = _family(rows[0])
    short = shortened([row.key.name for row in among if _family(row) == family], NAME_WIDTH)
    names = [
        wording.case_name(
            key._replace(name=short.get(key.name, key.name)),
            qualified=qualified and (not place or key.suite != keys[place - 1].suite),
            width=NAME_WIDTH,
        )
        for place, key in enumerate(keys[:NAMES])
    ]
    return listing([*names, *[()] * (len(keys) - NAMES)], NAMES)


def _sweep(family: _Family, moved: Sequence[Row], rows: Sequence[Row], devices: bool) -> Line:
    """Such as "`norm`: 2.2× slower at N ≥ 4096; the rest unchanged". `moved` is worst first."""
    cases = list(unique_everseen(moved, lambda row: row.key))
    size = _size(cases, moved, devices)
    if len(cases) == 1:
        return (*_names(cases, rows), f": {size}")
    keys = {row.key for row in cases}
    rest = sorted((row for row in rows if row.key not in keys and not row.figure), key=rank)
    rest = list(unique_everseen(rest, lambda row: row.key))
    decided = [row for row in rest if row.changed or row.verdict is Verdict.UNCHANGED]
    if not rest:
        where: Line = ("in both cases" if len(cases) == 2 else f"in all {len(cases):,} cases",)
    elif bound := telling_apart(cases, decided):
        where = (*bound, "; ", *_the_rest(rest))
    else:
        where = ("in ", *_names(cases, rows, qualified=False))
    title = "/".join(filter(None, family))
    subject = (name(title, NAME_WIDTH), ": ") if title else ()
    return (*subject, f"{size} ", *where)


def _size(cases: Sequence[Row], rows: Sequence[Row], devices: bool) -> str:
    changes = sorted((row.change for row in cases if known(row.change)), key=abs)
    ends = list(dict.fromkeys(map(size_of_change, changes[:1] + changes[-1:])))
    if len({end[-1] for end in ends}) > 1:  # A percentage and a factor make no range.
        ends[0] = "up"
    figures, models = {row.figure for row in cases}, {row.device or "" for row in rows}
    slower = cases[0].verdict is Verdict.SLOWER
    notes = [
        wording.figure_name(cases[0].figure) if len(figures) == 1 else "",
        f"on {wording.label(cases[0].device or '')}" if devices and len(models) == 1 else "",
        "a slow tail" if slower and all(row.because(Why.TAIL) for row in cases) else "",
        "a drift" if slower and all(row.because(Why.DRIFT) for row in cases) else "",
        "" if any(row.confirmed for row in cases) else "unconfirmed",
    ]
    note = ", ".join(filter(None, notes))
    return f"{' to '.join(ends)} {cases[0].verdict.value}{f' ({note})' if note else ''}".lstrip()


def _the_rest(rows: Sequence[Row]) -> Line:
    counts = Counter(map(wording.standing, rows))
    if len(counts) == 1:
        return (f"the rest {wording.standing(rows[0])}",)
    return joined(((f"{count:,} {word}",) for word, count in counts.items()), ", ")
