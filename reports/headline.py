"""The first line of the rate report, and the counts below it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from warpwatch.baselines.results import Comparison, Outcome, Row, Summary, Verdict
from warpwatch.records import HOST, CaseKey
from warpwatch.reports import lists, wording
from warpwatch.reports.document import Line, Tone, joined, listing, name, sentence
from warpwatch.reports.numbers import counted, known, percent

NAMES = 3
NAME_WIDTH = 48
MOST_SUMMARIES = 12
MOST_FIGURES = 4


def headline(comparison: Comparison, rows: Sequence[Row]) -> tuple[Line, Tone]:
    """The verdict, then whatever limits it. Only a report that checked everything is green."""
    tone, mark, verdict = _verdict(comparison, rows)
    doubts = _doubts(comparison, rows)
    accuracy = _accuracy(comparison)
    if tone == "good" and doubts:
        tone, mark = "doubt", wording.MARKS[Verdict.UNSURE]
    if tone != "bad" and accuracy:
        tone, mark = "bad", wording.MARKS[Verdict.FAILED]
    clauses = [(f"{mark} {verdict}",), accuracy, *doubts, edited_suites(comparison)]
    return joined(clauses, "; "), tone


def counts(rows: Sequence[Row]) -> list[Line]:
    """A line for each figure. A case counts once, by its worst device."""
    worst: dict[str, dict[CaseKey, Verdict]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: wording.SEVERITY[row.verdict]):
        worst[row.figure].setdefault(row.key, row.verdict)
    lines: list[Line] = []
    for figure in sorted(worst)[:MOST_FIGURES]:
        title = wording.figure_name(figure)
        lead = f"{title[:1].upper()}{title[1:]}: " if figure else ""
        lines.append((lead + tally(worst[figure].values()),))
    return lines


def tally(verdicts: Iterable[Verdict]) -> str:
    found = Counter(verdicts)
    return " · ".join(
        f"{wording.MARKS.get(verdict, '')} {found[verdict]:,} {verdict.value}".lstrip()
        for verdict in wording.SEVERITY
        if found[verdict]
    )


def summaries(found: Sequence[Summary], *, name_devices: bool) -> Line:
    parts: list[Line] = [
        (
            *((name(summary.suite, wording.LABEL_WIDTH), " ") if summary.suite else ()),
            f"on {wording.label(summary.device)} " if name_devices and summary.device else "",
            f"{percent(summary.change)} over {counted(summary.cases, 'case')}",
        )
        for summary in sorted(found, key=lambda summary: summary.change)
    ]
    return ("Mean change in speed: ", *listing(parts, MOST_SUMMARIES)) if parts else ()


def edited_suites(comparison: Comparison) -> Line:
    suites = comparison.head.edited_suites
    if not suites:
        return ()
    names = listing([(name(suite, NAME_WIDTH),) for suite in suites], NAMES)
    if len(suites) == 1:
        return ("the suite ", *names, " was edited")
    return ("the suites ", *names, " were edited")


def missing(comparison: Comparison) -> Line:
    parts = [(sentence(text, 80).rstrip("."),) for text in lists.missing(comparison)]
    return ("missing: ", *listing(parts, NAMES)) if parts else ()


def _verdict(comparison: Comparison, rows: Sequence[Row]) -> tuple[Tone, str, str]:
    broken = wording.failed_builds(comparison.base, comparison.head)
    compared = len({row.key for row in rows if row.compared})
    slower = [row for row in rows if row.verdict is Verdict.SLOWER and wording.binding(row)]
    crashed = {row.key for row in rows if row.verdict is Verdict.FAILED and row.blocks}
    troubles = [
        "neither side builds" if len(broken) == 2 else broken and f"the {broken[0]} does not build",
        slower and _slowdown(slower, compared),
        crashed and f"{_with_verb(len(crashed), 'fails', 'fail')} on the head",
    ]
    if text := "; ".join(trouble for trouble in troubles if isinstance(trouble, str)):
        mark = wording.MARKS[Verdict.SLOWER if slower and not broken else Verdict.FAILED]
        return "bad", mark, text[0].upper() + text[1:]
    if not compared:
        if comparison.accuracy and not comparison.rows:
            return "plain", "⚪", "Speed was not measured"
        if comparison.outcome is Outcome.INCOMPLETE:
            return "bad", wording.MARKS[Verdict.FAILED], "Nothing could be compared"
        return "doubt", wording.MARKS[Verdict.UNSURE], "Speed could not be compared"
    if lists.missing(comparison):
        text = f"Incomplete: no slowdown found in the {counted(compared, 'case')} compared"
        return "bad", wording.MARKS[Verdict.FAILED], text
    return "good", wording.MARKS[Verdict.UNCHANGED], _all_clear(rows, compared)


def _slowdown(slower: Sequence[Row], compared: int) -> str:
    cases = len({row.key for row in slower})
    share = f"{cases:,} of {counted(compared, 'case')} {'is' if cases == 1 else 'are'} slower"
    on_device = [row for row in slower if row.figure != HOST]
    changes = [row.change for row in on_device or slower if known(row.change)]
    size = percent(-min(changes), signed=False) if changes else ""
    return "".join(
        (
            share,
            "" if on_device else " in host time",
            f", by {'up to ' if len(slower) > 1 else ''}{size}" if size else "",
            "" if any(row.confirmed for row in slower) else " (unconfirmed)",
        )
    )


def _all_clear(rows: Sequence[Row], compared: int) -> str:
    slower = [row for row in rows if row.verdict is Verdict.SLOWER]
    if slower:
        excuses = sorted({"accepted" if row.accepted else "not gating" for row in slower})
        cases = _with_verb(len(_cases(slower, Verdict.SLOWER)), "is", "are")
        return f"No blocking slowdown: {cases} slower but {' or '.join(excuses)}"
    found = " found" if _cases(rows, Verdict.UNSURE) else ""
    text = f"No slowdown{found} in {counted(compared, 'case')}"
    faster = [row for row in rows if row.verdict is Verdict.FASTER and row.figure != HOST]
    if gains := [row.change for row in faster if known(row.change)]:
        cases = f"{len(_cases(faster, Verdict.FASTER)):,}"
        size = percent(max(gains), signed=False)
        text += f"; {cases} faster, by {'up to ' if len(gains) > 1 else ''}{size}"
    return text


def _doubts(comparison: Comparison, rows: Sequence[Row]) -> list[Line]:
    open_rows = [row for row in rows if row.in_doubt]
    unsure = len(_cases(open_rows, Verdict.UNSURE))
    standing = len(_cases(open_rows, Verdict.FAILED))
    apart = len(_cases([row for row in rows if wording.binding(row)], Verdict.INCOMPARABLE))
    doubts = [
        (f"{unsure:,} unsure",) if unsure else (),
        (f"{_with_verb(standing, 'fails', 'fail')} on both sides",) if standing else (),
        (f"{apart:,} incomparable",) if apart else (),
        _named([row for row in open_rows if not row.figure], Verdict.REMOVED),
        _named(open_rows, Verdict.SKIPPED),
        missing(comparison),
    ]
    return list(filter(None, doubts))


def _accuracy(comparison: Comparison) -> Line:
    failed = {row.key for row in comparison.accuracy if row.blocks}
    return (counted(len(failed), "new accuracy failure"),) if failed else ()


def _named(rows: Sequence[Row], verdict: Verdict) -> Line:
    keys = _cases(rows, verdict)
    names = [wording.case_name(key, qualified=False, width=NAME_WIDTH) for key in keys]
    verb = "was" if len(keys) == 1 else "were"
    return (*listing(names, NAMES), f" {verb} {verdict.value}") if keys else ()


def _cases(rows: Sequence[Row], *verdicts: Verdict) -> list[CaseKey]:
    return list(dict.fromkeys(row.key for row in rows if row.verdict in verdicts))


def _with_verb(count: int, singular: str, plural: str) -> str:
    return f"{counted(count, 'case')} {singular if count == 1 else plural}"
