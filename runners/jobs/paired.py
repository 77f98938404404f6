"""The whole job: check out, build, claim a device, and measure until the verdicts are settled."""

import secrets
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from warpwatch.baselines.comparison import compare_runs
from warpwatch.baselines.results import Row
from warpwatch.errors import WarpwatchError
from warpwatch.gate import FALSE_ALARMS, Gate
from warpwatch.records import CaseKey, Peaks, Run, SideName
from warpwatch.runners.builds.side import Side
from warpwatch.runners.builds.sides import Sides, prepared_sides
from warpwatch.runners.builds.sources.project import Project
from warpwatch.runners.command_suites.source import CommandSource
from warpwatch.runners.devices.claim import ClaimedDevice, claimed_device
from warpwatch.runners.jobs.checkpoint import Checkpoint, Runs, terms_of
from warpwatch.runners.jobs.known_names import KnownNames
from warpwatch.runners.jobs.shards import Shard
from warpwatch.runners.kernels.coverage import Survey
from warpwatch.runners.measuring.aftermath import (
    device_peaks,
    profile_changes,
    sanitize,
    survey_kernels,
)
from warpwatch.runners.measuring.bench import Bench
from warpwatch.runners.measuring.bookmark import Bookmark
from warpwatch.runners.measuring.ledger import Ledger
from warpwatch.runners.measuring.schedule import measure_in_waves
from warpwatch.runners.measuring.wave import Source
from warpwatch.runners.progress import Progress
from warpwatch.runners.python_suites.declared import DeclaredSource
from warpwatch.runners.python_suites.scripts.source import ScriptSource
from warpwatch.runners.python_suites.specs import share_processes
from warpwatch.selection import selector
from warpwatch.settings import FILE_NAME, gate_for
from warpwatch.settings.command_suite import CommandSuiteSettings
from warpwatch.settings.measure import MeasureSettings
from warpwatch.settings.python_suite import ScriptSuiteSettings
from warpwatch.settings.variant import Variant

PRECISE_FACTOR = 3
QUICK_PROCESSES = 3
"""With two, even a twofold change is often unsure."""
_QUICK = "This was a quick look, so no verdict is confirmed. Run without --quick to be sure."


@dataclass(frozen=True)
class JobRequest:
    base: str | None = None
    """By default, the head's merge base with the base branch."""
    head: str | None = None
    """By default, the working tree."""
    keyword: str = ""
    shard: Shard = field(default_factory=Shard)
    precise: bool = False
    logs: Path | None = None
    """Where the logs are kept, if they are."""
    only: SideName | None = None
    variants: Mapping[SideName, Variant] | None = None
    parts: int = 1
    """How many jobs make up the report, and so share its chance of a false red."""
    out: Path | None = None
    """The results folder. Only a job that has one profiles changes and measures the peaks."""
    quick: bool = False
    incremental: bool = False
    """Whether each side's last build may be updated, in place of a new one."""
    checkpoint: Checkpoint | None = None


def run_job(project: Project, request: JobRequest, progress: Progress) -> tuple[Run, Run]:
    with built_sides(project, request, progress) as sides:
        return measure_sides(sides, request, progress)


@contextmanager
def built_sides(project: Project, request: JobRequest, progress: Progress) -> Iterator[Sides]:
    selector(request.keyword)  # A typo should not wait for the build.
    with ExitStack() as stack:
        logs = request.logs or Path(stack.enter_context(TemporaryDirectory(prefix="warpwatch-")))
        logs.mkdir(parents=True, exist_ok=True)
        with prepared_sides(
            project,
            request.base,
            request.head,
            progress,
            logs,
            only=request.only,
            variants=request.variants,
            incremental=request.incremental,
        ) as sides:
            yield sides


def measure_sides(sides: Sides, request: JobRequest, progress: Progress) -> tuple[Run, Run]:
    settings = sides.settings
    if not settings.suite and not sides.removed_suites:
        raise WarpwatchError(
            f"{sides.project.config}: there is nothing to measure. Add a [[suite]] with a name "
            "and one of script, builtin, python or command."
        )
    gate = gate_for(sides.base_settings, settings)
    runs: Runs = {"base": Run(commit=sides.committed_base.commit), "head": Run()}
    runs |= {name: _describe(side, sides.project) for name, side in sides.by_name.items()}
    job = secrets.token_hex(8)
    for run in runs.values():
        run.keyword, run.quick, run.job = request.keyword, request.quick, job
        run.shard = request.shard.number, request.shard.count
    runs["head"].gate = gate
    runs["head"].notes += [*sides.notes, _QUICK] if request.quick else sides.notes
    runs["head"].edited_suites = [*sides.edited_suites]
    if any(not side.build.error for side in sides.by_name.values()):
        _measure(sides, runs, gate, request, progress)
    for case in (*runs["base"].cases, *runs["head"].cases) if request.quick else ():
        case.waves = None  # No later wave will come, so this one is no mere screen.
    return runs["base"], runs["head"]


def _measure(sides: Sides, runs: Runs, gate: Gate, request: JobRequest, progress: Progress) -> None:
    settings = _effort(sides, request)
    wrapped = bool(sides.settings.build.wrapper)
    survey = None
    built = [side for side in sides.by_name.values() if not side.build.error]
    if request.out and not request.quick and len(built) == 2:
        progress.stage("Comparing the kernels' machine code")
        survey = Survey(sides)
    with claimed_device(settings, progress, wrapped=wrapped) as device, ExitStack() as stack:
        device.wait_until_free(0)
        started, peaks = time.monotonic(), None

        def so_far() -> Runs:
            return _with_device(runs, device, time.monotonic() - started, peaks)

        saving: AbstractContextManager[Bookmark] = nullcontext(Bookmark())
        if request.checkpoint:
            options = [request.keyword, request.shard, request.quick, request.only, settings]
            terms = terms_of(sides, options, device.record())
            saving = request.checkpoint.job(terms, runs, so_far, progress)
        with saving as bookmark:
            ledger = Ledger(runs, device.model)
            bench = Bench(sides, device, ledger, gate, progress, sides.logs, bookmark)
            sources, rows = _measure_suites(bench, settings, request, stack, survey)
            if not request.quick:
                sanitize(bench, sources)
            bookmark.end()
            if request.out and not request.quick:
                peaks = device_peaks(bench, sources)
                profile_changes(bench, sources, rows, settings.profile_budget, request.out)
    runs.update(so_far())  # Releasing the device may give notes too.


def _measure_suites(
    bench: Bench,
    settings: MeasureSettings,
    request: JobRequest,
    stack: ExitStack,
    survey: Survey | None,
) -> tuple[Sequence[Source], Sequence[Row]]:
    """The sources, which `stack` closes, and the rows as last judged."""
    runs = bench.ledger.runs
    alpha = FALSE_ALARMS / max(request.parts, request.shard.count)
    judge = partial(compare_runs, runs["base"], runs["head"], bench.gate, alpha=alpha)
    known = KnownNames(bench)
    known.pass_over(request.keyword)
    sources = [stack.enter_context(closing(s)) for s in _sources(bench, known.passed_over)]
    suites = bench.sides.settings.suite
    scripts = {suite.name for suite in suites if isinstance(suite, ScriptSuiteSettings)}
    ending = measure_in_waves(
        sources,
        settings,
        request.keyword,
        request.shard.dealer([suite.name for suite in suites], scripts),
        judge if len(bench.playing) == 2 and not request.quick else None,
        bench.bookmark,
        quick=request.quick,
        screened=partial(survey_kernels, bench, survey, sources, settings.profile_budget),
    )
    if request.shard.count == 1 and not ending.out_of_time:
        known.keep(ending.seen)
    if not any(selector(request.keyword)(*key) for key in ending.seen):
        runs["head"].unselected = [*ending.seen, *chain(*known.passed_over.values())]
    if request.shard.number == 1 and "base" in bench.playing:
        _list_removed_suites(bench, request.keyword)
    if ending.out_of_time:
        bench.ledger.note(
            f"The budget of {settings.budget:g} s ran out. Raise measure.budget, or measure "
            "the undecided cases alone with -k."
        )
    return sources, ending.rows


def _with_device(runs: Runs, device: ClaimedDevice, seconds: float, peaks: Peaks | None) -> Runs:
    """Copies, since what a device has to say changes until the job ends."""
    copies = {name: replace(run) for name, run in runs.items()}
    for run in copies.values():
        if run.build:
            run.devices = [replace(device.record(), peaks=peaks)]
            run.device_seconds = (run.device_seconds or 0) + seconds
    copies["head"].notes = list(dict.fromkeys(runs["head"].notes + device.notes))
    return copies


def _sources(
    bench: Bench, passed_over: Container[str]
) -> Iterator[DeclaredSource | ScriptSource | CommandSource]:
    suites = [suite for suite in bench.sides.settings.suite if suite.name not in passed_over]
    for group in share_processes(suites):
        if isinstance(group[0], ScriptSuiteSettings):
            yield ScriptSource(group[0], bench)
        else:
            yield DeclaredSource(group, bench)
    # Commands come last, since one that only checks may run far past the budget.
    for suite in suites:
        if isinstance(suite, CommandSuiteSettings):
            yield CommandSource(suite, bench)


def _list_removed_suites(bench: Bench, keyword: str) -> None:
    for key in (CaseKey(name, name) for name in bench.sides.removed_suites):
        if selector(keyword)(*key):
            bench.ledger.add_unmeasured(
                "base", key, "the head's settings no longer have this suite"
            )


def _effort(sides: Sides, request: JobRequest) -> MeasureSettings:
    """The head may ask for more measuring, but less could turn its own red row `unsure`."""
    own, trusted = sides.settings.measure, (sides.base_settings or sides.settings).measure
    if request.quick:
        return own.model_copy(update={"processes": QUICK_PROCESSES})
    factor = PRECISE_FACTOR if request.precise else 1
    return own.model_copy(
        update={
            "processes": max(own.processes, trusted.processes),
            "budget": factor * max(own.budget, trusted.budget),
            "max_waves": factor * max(own.max_waves, trusted.max_waves),
        }
    )


def _describe(side: Side, project: Project) -> Run:
    committed, subject = project.repository.date_and_subject(side.commit)
    config = project.config.as_posix()
    return Run(
        commit=side.commit,
        dirty=side.dirty,
        committed=committed or None,
        subject=subject,
        ref=side.ref,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        build=side.build,
        config=None if config == FILE_NAME else config,
    )
