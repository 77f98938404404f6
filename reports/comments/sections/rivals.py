"""The project's cases beside their rivals: the same work, done by other people's code."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from more_itertools import map_reduce

from warpwatch.baselines.results import Row, Verdict
from warpwatch.reports import wording
from warpwatch.reports.comments.sections.lists import NAMES_PER_ITEM
from warpwatch.reports.comments.sections.parameters import as_number, parse_name, words_of
from warpwatch.reports.render.lines import Line, listing
from warpwatch.reports.render.numbers import ABSENT, known, quantity, size_of_change
from warpwatch.reports.render.report import Cell, Column, Item, Section, Table, item
from warpwatch.units import conversion, parse_unit

TITLE = "⚖️ Beside rivals"
CAPTION = "rivals run none of the project's code, are measured once and never gate"
ANY = "Its rival"
LEVEL = 0.05
"""A rival is measured too briefly to tell a smaller difference."""
_BACKWARD = re.compile("bwd|backward", re.IGNORECASE)


def rivals_sections(rows: Sequence[Row], *, devices: bool) -> list[Section]:
    rivals = [row for row in rows if row.rival and not row.figure and known(row.head_value)]
    if not rivals:
        return []
    # A failed case keeps its rival, which would else go to the nearest other case.
    ran = (row for row in rows if known(row.head_value) or row.verdict is Verdict.FAILED)
    ours = [row for row in ran if not (row.rival or row.figure)]
    beside, alone = _paired(ours, rivals)
    groups = map_reduce(sorted(beside), lambda place: (ours[place].key.suite, ours[place].device))
    tables = [
        _table([(place, ours[place], beside[place]) for place in places], devices)
        for places in groups.values()
    ]
    if alone:
        values = [(*wording.case_name(row.key), f" at {_value(row)}") for row in alone]
        entry = item("With nothing of ours beside them: ", *listing(values, NAMES_PER_ITEM))
        tables.append(Table([entry]))
    return Section(TITLE, tables).with_tail_folded("⚖️ More beside rivals")


def _paired(
    ours: Sequence[Row], rivals: Sequence[Row]
) -> tuple[dict[int, dict[str, Row]], list[Row]]:
    """By the place of our row, its rivals under their titles; and the rivals that are left."""
    words = {r.key: {(r.key.suite, w) for w in words_of(r.key.name)} for r in (*ours, *rivals)}
    our_words, their_words = ({w for r in rows for w in words[r.key]} for rows in (ours, rivals))
    tasks = {key: frozenset(own & our_words & their_words) for key, own in words.items()}
    places: dict[Hashable, dict[frozenset[tuple[str, str]], list[int]]] = defaultdict(dict)
    for place, row in enumerate(ours):
        for likeness, _ in _likenesses(row):
            places[likeness].setdefault(tasks[row.key], []).append(place)
    beside: dict[int, dict[str, Row]] = defaultdict(dict)
    alone = []
    for rival in rivals:
        matches = ((places[like], title) for like, title in _likenesses(rival) if like in places)
        found, title = next(matches, ({}, ""))
        # Of `fused_norm` and `fused_norm_gate`, only one goes with `naive_norm`.
        task = tasks[rival.key]
        gaps = {task: 0} if task in found else {other: len(task ^ other) for other in found}
        least = min(gaps.values(), default=0)
        for place in (at for other in gaps if gaps[other] == least for at in found[other]):
            beside[place][title] = rival
        if not found:
            alone.append(rival)
    return beside, alone


def _likenesses(row: Row) -> Iterator[tuple[Hashable, str]]:
    """The name without one value, without its label or without both, and what was left out.

    A number is a size and not a provider, so two cases that differ in one do different work.
    """
    parsed, backward = parse_name(row.key.name), bool(_BACKWARD.search(row.key.name))
    where = (row.key.suite, row.key.batch, row.device, backward)
    parameters = frozenset(parsed.parameters.items())
    without = [
        ((where, key, parameters - {(key, value)}), value)
        for key, value in reversed([*parsed.parameters.items()])
        if as_number(value) is None and not value[:1].isdecimal()
    ]
    yield from (((parsed.label, rest), value) for rest, value in without)
    yield (where, parameters), parsed.label
    yield from without  # A script's label is often the text of each provider's own call.


def _table(lines: Sequence[tuple[int, Row, Mapping[str, Row]]], devices: bool) -> Table:
    titles = list(dict.fromkeys(title for _, _, rivals in lines for title in rivals))
    if len(titles) > 1 and all(len(rivals) == 1 for _, _, rivals in lines):
        titles = [ANY]  # A column for each would be mostly empty.
        lines = [(at, row, {ANY: rival}) for at, row, own in lines for rival in own.values()]
    titles = titles[: wording.MOST_DEVICE_COLUMNS]
    entries = [
        Item(
            [
                Cell(wording.case_name(row.key, qualified=False)),
                Cell((_value(row),), [(wording.WRONG,)] if row.wrong else [], unbroken=True),
                *(_cell(row, rivals.get(title)) for title in titles),
            ],
            rank=(place,),
        )
        for place, row, rivals in lines
    ]
    first = lines[0][1]
    device = f"{wording.label(first.device or '')} · " if devices else ""
    columns = [Column("Case", "left"), Column("Ours"), *(Column(wording.label(t)) for t in titles)]
    return Table(entries, columns, wording.label(first.key.suite), (f"{device}{CAPTION}",))


def _cell(ours: Row, rival: Row | None) -> Cell:
    if rival is None:
        return Cell((ABSENT,))
    return Cell((_value(rival),), list(filter(None, [_lead(ours, rival)])), unbroken=True)


def _lead(ours: Row, rival: Row) -> Line:
    factor = conversion(rival.unit, ours.unit)
    better = (ours.head and ours.head.better) or parse_unit(ours.unit).better
    if ours.wrong or not (factor and better and ours.head_value and rival.head_value):
        return ()
    ratio = ours.head_value / (rival.head_value * factor)
    if not ratio > 0:
        return ()
    change = (ratio if better == "higher" else 1 / ratio) - 1
    if abs(change) < LEVEL:
        return ("about level",)
    return (f"ours is {size_of_change(change)} {'faster' if change > 0 else 'slower'}",)


def _value(row: Row) -> str:
    return quantity(row.head_value, row.unit)
