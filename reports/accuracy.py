"""What the accuracy report says."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from warpwatch.baselines.results import AccuracyRow, AccuracyVerdict, Comparison
from warpwatch.records import CaseKey, Check
from warpwatch.reports import footer, headline, lists, numbers, wording
from warpwatch.reports.document import (
    Cell,
    Column,
    Document,
    Entry,
    Line,
    Section,
    Table,
    Tone,
    joined,
    list_section,
    sentence,
)
from warpwatch.reports.rates import device_titles
from warpwatch.reports.tables import accepted

REASON_WIDTH = 300

_LOOKS: dict[AccuracyVerdict, tuple[str, str, Tone]] = {
    AccuracyVerdict.NEW_FAILURE: ("🔴", "new failure", "bad"),
    AccuracyVerdict.DEGRADED: ("🟡", "degraded", "doubt"),
    AccuracyVerdict.FLAKY: ("❔", "flaky", "doubt"),
    AccuracyVerdict.UNKNOWN: ("❔", "unknown", "doubt"),
    AccuracyVerdict.KNOWN_FAILURE: ("❌", "known failure", "doubt"),
    AccuracyVerdict.FIXED: ("🔆", "fixed", "good"),
    AccuracyVerdict.SKIPPED: ("⚪", "skipped", "plain"),
    AccuracyVerdict.PASSED: ("✅", "passed", "plain"),
}
"""Mark, words and tone, worst first."""
_SEVERITY = {verdict: place for place, verdict in enumerate(_LOOKS)}


def accuracy_document(comparison: Comparison, commits: tuple[str, str] | None = None) -> Document:
    rows = sorted(comparison.accuracy, key=_rank)
    cases: dict[CaseKey, list[AccuracyRow]] = defaultdict(list)
    for row in rows:
        cases[row.key].append(row)
    worst = [group[0] for group in cases.values()]
    devices = sorted({row.device or "" for row in rows})
    changed = [group for group in cases.values() if not _is_quiet(group[0])]
    sections = [
        list_section("❌ Failed", lists.build_failures(comparison.base, comparison.head)),
        _section("", changed, devices),
    ]
    for verdict in (AccuracyVerdict.SKIPPED, AccuracyVerdict.PASSED):
        groups = [g for g in cases.values() if _is_quiet(g[0]) and g[0].verdict is verdict]
        title = f"{_LOOKS[verdict][0]} {verdict.value.capitalize()}"
        sections.append(_section(title, groups, devices, folded=True))
    red = next((row for row in worst if row.verdict is AccuracyVerdict.NEW_FAILURE), None)
    return Document(
        *_headline(comparison, worst),
        overview=[_tally(worst)] if worst else [],
        sections=[section for section in sections if section.size],
        footer=list(filter(None, [footer.provenance(comparison)])),
        command=footer.reproduce(comparison, red.key, commits) if red else "",
    )


def _is_quiet(row: AccuracyRow) -> bool:
    return row.verdict in (AccuracyVerdict.PASSED, AccuracyVerdict.SKIPPED) and not row.in_doubt


def _rank(row: AccuracyRow) -> tuple[float, ...]:
    """Within a verdict, the error that is furthest over its tolerance comes first."""
    error = row.head and row.head.error
    excess = error / row.tolerance if numbers.known(error) and row.tolerance else float("inf")
    return _SEVERITY[row.verdict], _is_quiet(row), not wording.binding(row), -excess


def _headline(comparison: Comparison, worst: Sequence[AccuracyRow]) -> tuple[Line, Tone]:
    gating = [row for row in worst if wording.binding(row)]
    found = Counter(row.verdict for row in gating)
    new = found[AccuracyVerdict.NEW_FAILURE]
    total = numbers.counted(len(worst), "check")
    unsure = (AccuracyVerdict.FLAKY, AccuracyVerdict.UNKNOWN, AccuracyVerdict.KNOWN_FAILURE)
    doubts = [_count(v, found[v]) for v in (AccuracyVerdict.DEGRADED, *unsure) if found[v]]
    if lost := sum(row.in_doubt for row in worst if row.verdict is AccuracyVerdict.SKIPPED):
        doubts.append(f"{lost:,} no longer checked")
    missing = headline.missing(comparison)
    tone: Tone
    if "head" in wording.failed_builds(comparison.base, comparison.head) and not worst:
        tone, verdict = "bad", "❌ Accuracy was not checked: the head does not build"
    elif new:
        tone, verdict = "bad", f"🔴 Accuracy: {numbers.counted(new, 'new failure')} in {total}"
    elif all(row.verdict is AccuracyVerdict.SKIPPED for row in worst):
        tone, verdict = "plain", "⚪ Accuracy was not checked"
    elif doubts or missing:
        mark = "🟡" if found[AccuracyVerdict.DEGRADED] else "❔"
        tone, verdict = "doubt", f"{mark} Accuracy: no new failure in {total}"
    else:
        tone, verdict = "good", f"✅ Accuracy: {_all_clear(worst, total)}"
    return joined([(verdict,), *((doubt,) for doubt in doubts), missing], "; "), tone


def _all_clear(worst: Sequence[AccuracyRow], total: str) -> str:
    if all(row.verdict in (AccuracyVerdict.PASSED, AccuracyVerdict.FIXED) for row in worst):
        return f"{total} passed"
    excused = any(row.verdict is AccuracyVerdict.NEW_FAILURE for row in worst)
    return f"no {'blocking' if excused else 'new'} failure in {total}"


def _tally(worst: Sequence[AccuracyRow]) -> Line:
    found = Counter(row.verdict for row in worst)
    return (" · ".join(f"{_LOOKS[v][0]} {_count(v, found[v])}" for v in _LOOKS if found[v]),)


def _count(verdict: AccuracyVerdict, count: int) -> str:
    words = _LOOKS[verdict][1]
    return numbers.counted(count, words) if words.endswith("failure") else f"{count:,} {words}"


def _section(
    title: str,
    groups: Sequence[Sequence[AccuracyRow]],
    devices: Sequence[str],
    *,
    folded: bool = False,
) -> Section:
    results = device_titles(devices).values() if len(devices) > 1 else ["Result"]
    columns = [Column("Test", "left"), Column("Status", "center")]
    columns += [Column(result, "left") for result in results]
    return Section(title, [Table([_entry(group, devices) for group in groups], columns)], folded)


def _entry(group: Sequence[AccuracyRow], devices: Sequence[str]) -> Entry:
    worst = group[0]
    flags = ", ".join(wording.flags(worst))
    by_device = {row.device or "": row for row in reversed(group)}
    cells = [
        Cell(wording.case_name(worst.key), [(flags,)] if flags else []),
        Cell((_LOOKS[worst.verdict][0],)),
        *(_result(by_device.get(device), marked=len(devices) > 1) for device in devices),
    ]
    return Entry(cells, _rank(worst))


def _result(row: AccuracyRow | None, *, marked: bool) -> Cell:
    if row is None:
        return Cell((numbers.ABSENT,))
    mark, words, tone = _LOOKS[row.verdict]
    errors = _errors(row)
    text = f"{mark + ' ' if marked else ''}{words.capitalize()}{': ' + errors if errors else ''}"
    small: list[Line] = [(sentence(row.reason, REASON_WIDTH),)] if row.reason else []
    if row.accepted:
        small.append(accepted(row.accepted))
    return Cell((text,), small, tone)


def _errors(row: AccuracyRow) -> str:
    if not any(check and numbers.known(check.error) for check in (row.base, row.head)):
        return ""
    text = f"error {_error(row.base)} → {_error(row.head)}"
    tolerance = row.tolerance
    return f"{text}, tolerance {numbers.error(tolerance)}" if numbers.known(tolerance) else text


def _error(check: Check | None) -> str:
    if check and check.status == "failed" and not numbers.known(check.error):
        return "no valid output"
    return numbers.error(check.error) if check and numbers.known(check.error) else "not measured"
