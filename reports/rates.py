"""What the rate report says."""

from collections.abc import Sequence

from warpwatch.baselines.results import Comparison, Row, Verdict
from warpwatch.reports import footer, headline, lists, tables, wording
from warpwatch.reports.document import Document, Line, list_section
from warpwatch.reports.layouts import Kind, Layout, SideBySideLayout, SweepLayout, ValueLayout

SIGN = "Diff and Change are the change in speed: negative is slower."
UNCONFIRMED = "Unconfirmed rows do not rest on several processes a side, so they may be noise."


def rate_document(comparison: Comparison, commits: tuple[str, str] | None = None) -> Document:
    rows = lists.reportable_rows(comparison)
    devices = sorted({row.device or "" for row in rows if row.verdict in wording.MARKS})
    several = len(devices) > 1
    placed = [((row.device or "") if several else "", row) for row in rows]

    def layout_for(kind: Kind, members: Sequence[Row]) -> Layout:
        if several:
            return SideBySideLayout(kind, members, device_titles(devices))
        if kind is Kind.SWEEP:
            return SweepLayout()
        old, new = map(wording.side_name, (comparison.base, comparison.head))
        return ValueLayout(kind, members, old, new)

    measured = tables.measured_sections(tables.bands(placed), layout_for)
    failures = [*lists.build_failures(comparison.base, comparison.head), *lists.failures(placed)]
    measured[Verdict.UNSURE].tables += lists.unmeasured(placed)
    sections = [
        measured[Verdict.SLOWER],
        list_section(f"{wording.MARKS[Verdict.FAILED]} Failed", failures),
        lists.missing_results(comparison),
        measured[Verdict.UNSURE],
        measured[Verdict.FASTER],
        lists.not_compared(placed),
        lists.resources(comparison.resources, name_devices=several),
        lists.notes(comparison.notes),
        measured[Verdict.UNCHANGED],
    ]
    overview = [
        *headline.counts(rows),
        headline.summaries(comparison.summaries, name_devices=several),
    ]
    red = [row for row in rows if row.verdict in (Verdict.SLOWER, Verdict.FAILED)]
    worst = min(red, key=lambda row: (not wording.binding(row), tables.rank(row)), default=None)
    return Document(
        *headline.headline(comparison, rows),
        overview=list(filter(None, overview)),
        sections=[section for section in sections if section.tables],
        footer=list(filter(None, [legend(rows), footer.provenance(comparison)])),
        command=footer.reproduce(comparison, worst.key, commits) if worst else "",
    )


def device_titles(devices: Sequence[str]) -> dict[str, str]:
    return {device: wording.label(device) or "Unknown device" for device in devices}


def legend(rows: Sequence[Row]) -> Line:
    measured = [row for row in rows if row.compared]
    if all(row.confirmed for row in measured):
        return (SIGN,) if measured else ()
    return (f"{SIGN} {UNCONFIRMED}",)
