"""Works the verdicts out again from the samples. Nothing that a GPU job concluded is believed."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from warpwatch.baselines.comparison import compare_runs
from warpwatch.baselines.merging import merge_runs
from warpwatch.baselines.results import Comparison
from warpwatch.bot.artifacts import Evidence, Files
from warpwatch.bot.fleet import Shard, Take, shards
from warpwatch.bot.trusted_settings import TrustedSettings
from warpwatch.errors import WarpwatchError
from warpwatch.gate import Gate
from warpwatch.plan import Plan, parse_plan
from warpwatch.records import Run
from warpwatch.runfile import load_run
from warpwatch.settings import FILE_NAME, gate_for


@dataclass(frozen=True)
class Subject:
    """What a report is about."""

    base: str
    head: str
    """The commit that people know: the author's, for a pull request."""
    tested: str
    """The commit that was built: the test merge, for a pull request."""
    branch: str
    config: str


@dataclass(frozen=True)
class Sides:
    base: Run
    head: Run
    keyword: str = ""


@dataclass
class Judgement:
    subject: Subject
    comparison: Comparison
    gate: Gate


def judge(
    subject: Subject,
    parts: Sequence[Sides],
    settings: TrustedSettings,
    missing: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Judgement:
    """One comparison for all parts, so that the bound on false alarms covers the whole fleet."""
    try:
        base = _merged([part.base for part in parts], subject.base)
        head = _merged([part.head for part in parts], subject.head)
    except WarpwatchError as error:
        base, head = Run(commit=subject.base), Run(commit=subject.head)
        missing = [*missing, f"results that fit together: {error}"]
    gate = replace(gate_for(settings.base, None), aliases=head.gate.aliases if head.gate else {})
    base.ref, head.ref = subject.branch or base.ref, None
    head.config = None if subject.config == FILE_NAME else subject.config
    head.missing = [*missing, *head.missing]
    head.notes = [*filter(None, [settings.note]), *notes, *head.notes]
    return Judgement(subject, compare_runs(base, head, gate), gate)


def judge_fleet(
    subject: Subject,
    evidence: Evidence,
    settings: TrustedSettings,
    why_lost: Callable[[Shard], str],
    missing: Sequence[str] = (),
) -> Judgement:
    """The base's settings say which shards there must be."""
    parts: dict[Take, Sides] = {}
    problems = dict(evidence.problems)
    for take, files in sorted(evidence.takes.items()):
        try:
            parts[take] = _sides_of_take(files, subject)
        except WarpwatchError as error:
            problems[take.shard] = str(error).rstrip(".")
    expected = shards(settings.github)
    whole = {take.shard for take, sides in parts.items() if not sides.keyword}
    for shard in expected:
        if shard.id not in whole and any(take.shard == shard.id for take in parts):
            problems.setdefault(shard.id, "only part was measured; /perf measures all")
    lost = [
        f"{shard.title} ({problems.get(shard.id) or why_lost(shard)})"
        for shard in expected
        if shard.id not in whole
    ]
    notes = _rerun_notes(parts, expected)
    return judge(subject, list(parts.values()), settings, [*lost, *missing], notes)


def read_sides(files: Files, prefix: str = "") -> Sides:
    base, head = (_run(files, name, prefix) for name in ("base.json", "head.json"))
    plan = read_plan(files, prefix)
    return Sides(base, head, plan.keyword if plan else "")


def read_plan(files: Files, prefix: str = "") -> Plan | None:
    return parse_plan(files["plan.json"], f"{prefix}plan.json") if "plan.json" in files else None


def _sides_of_take(files: Files, subject: Subject) -> Sides:
    sides, plan = read_sides(files), read_plan(files)
    if (
        plan is None
        or plan.base != subject.base
        or sides.base.commit not in (None, plan.base)
        or sides.head.commit not in (None, plan.head)
    ):
        raise WarpwatchError("its results are for other commits")
    return sides


def _run(files: Files, name: str, prefix: str) -> Run:
    if name not in files:
        raise WarpwatchError(f"{prefix}{name} is absent; `warpwatch run --out` writes it.")
    try:
        document = json.loads(files[name])
    except (ValueError, RecursionError):
        raise WarpwatchError(f"{prefix}{name} is not valid JSON; measure again.") from None
    return load_run(document, prefix + name)


def _merged(runs: Sequence[Run], commit: str) -> Run:
    """Two test merges of the same parents are the same code under different IDs."""
    return merge_runs([replace(run, commit=commit) for run in runs or [Run()]])


def _rerun_notes(parts: dict[Take, Sides], expected: Sequence[Shard]) -> list[str]:
    attempts = sorted({(take.run_id, take.attempt) for take in parts})
    if len(attempts) < 2:
        return []
    latest = [sides for take, sides in parts.items() if take[:2] == attempts[-1]]
    if latest[0].keyword and not any(sides.head.cases or sides.head.checks for sides in latest):
        return [f"The latest run added nothing: no case matches {latest[0].keyword}"]
    notes = [f"The samples of {len(attempts)} runs of these commits are pooled."]
    if absent := [shard.title for shard in expected if Take(*attempts[-1], shard.id) not in parts]:
        notes.append(f"The latest run added nothing from {', '.join(absent)}.")
    return notes
