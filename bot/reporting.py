"""`github report` in the Report workflow: the trusted job that speaks for a bench run."""

import re
from pathlib import Path

from warpwatch.baselines.results import Outcome
from warpwatch.bot import connection
from warpwatch.bot.api import Api
from warpwatch.bot.bench_run import BenchRun, Finding
from warpwatch.bot.eligibility import why_not_measured
from warpwatch.bot.job import Job, add_to_summary, log
from warpwatch.bot.memory import REMEMBERED_REPORTS, Measured, Memory
from warpwatch.bot.payloads import PullRequest, ReportDispatchEvent, WorkflowRun, WorkflowRunEvent
from warpwatch.bot.publishing import Publisher, why_outdated, write_summary
from warpwatch.errors import NoResultError, WarpwatchError
from warpwatch.plan import Plan
from warpwatch.reports.escaping import Code, markdown
from warpwatch.reports.folder import write_folder
from warpwatch.workflow_names import ProjectNames

FIRST_POLL = 15.0
LONGEST_POLL = 120.0
LONGEST_WAIT = 5.5 * 3600
"""A hosted job is stopped after six hours."""


def report_run(job: Job, names: ProjectNames, out: Path | None) -> None:
    api = Api(job)
    run = _bench_run(api, job, names)
    if run.conclusion in ("skipped", "action_required"):
        _say("The bench run was skipped, or waits for approval.")
    elif run.event == "pull_request":
        _report_pull_request(api, job, names, run, out)
    elif not run.finished:
        _say("The bench run has not finished.")
    else:
        _report_branch(BenchRun(api, names, run), names, out)


def _bench_run(api: Api, job: Job, names: ProjectNames) -> WorkflowRun:
    attempt = 0
    if job.event_name == "workflow_run":
        run = api.run(job.payload(WorkflowRunEvent).workflow_run.id)
    elif job.event_name == "workflow_dispatch":
        inputs = job.payload(ReportDispatchEvent).inputs
        run, attempt = api.run(inputs.run_id), inputs.attempt
    else:
        raise WarpwatchError(
            "There are no results to report. Name the folder that `warpwatch run --out` wrote, "
            "or call this from a workflow_run job, as the workflows of `warpwatch init` do."
        )
    expected = f".github/workflows/{names.workflow_file('bench')}"
    # Any workflow can take the bench workflow's name.
    if not re.fullmatch(rf"{re.escape(expected)}(@.*)?", run.path):
        raise WarpwatchError(
            f"Run {run.id} is not of {expected}, so it is not reported. If the file was renamed, "
            "give it that name again."
        )
    return _wait_for(api, run, attempt) if attempt else run


def _wait_for(api: Api, run: WorkflowRun, attempt: int) -> WorkflowRun:
    """A rerun that GITHUB_TOKEN started may send no event when it ends."""
    waited, poll = 0.0, FIRST_POLL
    while run.run_attempt < attempt or not run.finished:
        never_started = run.run_attempt < attempt and waited > LONGEST_POLL
        if never_started or waited > LONGEST_WAIT:
            raise NoResultError(
                f"Attempt {attempt} of run {run.id} has not {'begun' if never_started else 'ended'}"
                ". Run this job again once it has."
            )
        connection.pause(poll)
        waited, poll = waited + poll, min(2 * poll, LONGEST_POLL)
        run = api.run(run.id)
    return run


def _report_branch(bench: BenchRun, names: ProjectNames, out: Path | None) -> None:
    if bench.plan and bench.plan.skipped:
        _say(f"Nothing was measured. {bench.plan.skipped}")
        return
    finding = bench.find(bench.run.head_branch or "", Memory())
    write_summary(finding.judgement, names)
    _save(finding, out)


def _report_pull_request(
    api: Api, job: Job, names: ProjectNames, run: WorkflowRun, out: Path | None
) -> None:
    pulls = api.pull_requests_of(run)
    if not run.finished:
        for pull in pulls:
            if pull.state == "open" and pull.head.sha == run.head_sha:
                publisher = Publisher(api, job, names, pull.number)
                publisher.withdraw_check(pull)
                publisher.mark_outdated(pull, run.id)
        _say("The bench run has not finished.")
        return
    bench = BenchRun(api, names, run)
    if not (chosen := _choose(pulls, run, bench.plan)):
        _say("No pull request has this run's branch as its head.")
        return
    publisher = Publisher(api, job, names, chosen.number)
    branch = (bench.plan and bench.plan.branch) or chosen.base.ref
    outdated = why_outdated(chosen, run.head_sha, branch)
    if outdated and (run.conclusion == "cancelled" or (bench.plan and bench.plan.skipped)):
        publisher.mark_outdated(chosen)
        _say(f"Nothing was posted. {outdated}")
    elif bench.plan and bench.plan.skipped:
        _report_skipped(publisher, bench, bench.plan, chosen)
    else:
        _report_results(publisher, bench, branch, out)


def _choose(pulls: list[PullRequest], run: WorkflowRun, plan: Plan | None) -> PullRequest | None:
    """One branch can head several pull requests. The plan may pick among them, and no further."""

    def likelihood(pull: PullRequest) -> tuple[bool, bool, bool]:
        named = plan is not None and plan.pull_request == pull.number
        return named, pull.state == "open", pull.head.sha == run.head_sha

    return max(pulls, key=likelihood, default=None)


def _report_results(publisher: Publisher, bench: BenchRun, branch: str, out: Path | None) -> None:
    memory = publisher.thread.memory
    finding = bench.find(branch, memory)
    judgement = finding.judgement
    measured = _remembered(finding, memory, bench.run.id, publisher.job.run_id)
    withheld = ""
    try:
        withheld = publisher.publish(judgement, measured, bench.run.run_attempt)
    finally:
        remark = withheld and f"Not posted. {withheld}"
        write_summary(judgement, publisher.names, remark)
        _save(finding, out)
    if remark:
        log(remark)


def _remembered(finding: Finding, memory: Memory, bench_run: int, report_run: int) -> Measured:
    subject = finding.judgement.subject
    blank = Measured(base=subject.base, head=subject.head, branch=subject.branch)
    earlier = memory.of(subject.base, subject.head) or blank
    lost = earlier.attempts - finding.evidence.attempts
    regressed = finding.judgement.comparison.outcome is Outcome.REGRESSION
    return Measured(
        base=subject.base,
        head=subject.head,
        tested=subject.tested,
        branch=subject.branch,
        bench_run=max(bench_run, earlier.bench_run),
        report_runs=[report_run, *earlier.report_runs][:REMEMBERED_REPORTS],
        attempts=finding.evidence.attempts | lost,
        regressed=regressed or (earlier.regressed and bool(lost)),
    )


def _report_skipped(publisher: Publisher, bench: BenchRun, plan: Plan, pull: PullRequest) -> None:
    """A required check must not wait for ever, but the plan's word alone cannot satisfy it."""
    publisher.mark_outdated(pull)
    shown = publisher.thread.memory.shown
    judged = shown is not None and not why_outdated(pull, shown.head, shown.branch)
    reason = ""
    if not judged and not bench.problem_with_plan(pull.base.ref):
        reason = why_not_measured(
            publisher.api, pull, bench.settings(plan).github, publisher.names.config
        )
    if reason:
        advice = markdown(reason, " To measure it anyway, comment ", Code("/perf"), ".")
        publisher.set_check(pull.head.sha, "skipped", f"Not measured. {reason}", advice)
    _say(f"Nothing was measured. {reason}")


def _save(finding: Finding, out: Path | None) -> None:
    if out:
        finding.evidence.save(out)
        write_folder(finding.judgement.comparison, out)


def _say(sentence: str) -> None:
    log(sentence)
    add_to_summary(markdown(sentence))
