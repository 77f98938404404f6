"""`github plan`: which commits to compare, on which runners, and whether to at all."""

import os
from pathlib import Path

from warpwatch.bot.api import Api
from warpwatch.bot.eligibility import asks_for_measurement, why_not_measured
from warpwatch.bot.fleet import build_matrix, measure_matrix
from warpwatch.bot.job import Job, add_to_summary, log, required, set_outputs
from warpwatch.bot.memory import RerunRequest
from warpwatch.bot.payloads import PullRequestEvent, PushEvent
from warpwatch.bot.thread import Thread
from warpwatch.bot.trusted_settings import trusted_settings
from warpwatch.errors import WarpwatchError
from warpwatch.plan import Plan, dump_plan
from warpwatch.reports.escaping import markdown
from warpwatch.settings.github import GithubSettings
from warpwatch.workflow_names import ProjectNames


def write_plan(job: Job, names: ProjectNames, out: Path) -> None:
    planners = {"pull_request": _plan_pull_request, "push": _plan_push}
    if job.event_name not in planners:
        raise WarpwatchError(
            f"`github plan` handles pull_request and push events, not {job.event_name!r}. "
            "Check the workflow's triggers and GITHUB_EVENT_NAME."
        )
    plan, settings = planners[job.event_name](Api(job), job, names)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(dump_plan(plan), encoding="utf-8")
    shards, builds = measure_matrix(settings), build_matrix(settings)
    set_outputs(
        measure=not plan.skipped,
        build=bool(builds) and not plan.skipped,
        shards=shards,
        builds=builds,
        attempt=job.attempt,
    )
    part = f", for the cases that match {plan.keyword}" if plan.keyword else ""
    sentence = f"Comparing {plan.head[:7]} with {plan.base[:7]} in {len(shards)} job(s){part}."
    if plan.skipped:
        sentence = f"Nothing to measure. {plan.skipped}"
    log(sentence)
    add_to_summary(markdown(sentence))


def _plan_pull_request(api: Api, job: Job, names: ProjectNames) -> tuple[Plan, GithubSettings]:
    event = job.payload(PullRequestEvent)
    asked = event.pull_request
    merge = required("GITHUB_SHA")
    # The event's own base can be older than the commit that GitHub merged into.
    parents = api.parents(merge)
    if len(parents) != 2:
        raise WarpwatchError(
            f"GITHUB_SHA ({merge}) is not the test merge of pull request {asked.number}. "
            "Push to the pull request, or close and reopen it, so that GitHub makes one."
        )
    settings = trusted_settings(api, names.config, parents[0], merge).github
    request = _request(api, job, names, asked.number)
    pull = api.pull_request(asked.number)
    if (pull.head.sha, pull.base.ref) != (asked.head.sha, asked.base.ref):
        skipped = "The pull request has changed since this run began."
    elif pull.state != "open":
        skipped = "The pull request is closed."
    elif request:
        skipped = ""
    elif not asks_for_measurement(event, settings):
        skipped = "This event changes nothing that is measured."
    else:
        skipped = why_not_measured(api, pull, settings, names.config)
    plan = Plan(
        base=parents[0],
        head=merge,
        config=names.config,
        keyword=request.keyword if request else "",
        precise=bool(request and request.precise),
        branch=asked.base.ref,
        pull_request=asked.number,
        skipped=skipped,
    )
    return plan, settings


def _request(api: Api, job: Job, names: ProjectNames, number: int) -> RerunRequest | None:
    if job.attempt == 1:
        return None
    # This job has no secrets, so it knows an App only as whoever started the rerun.
    starter = os.environ.get("GITHUB_TRIGGERING_ACTOR", "")
    request = Thread(api, names, number, also_by=[starter]).memory.request
    if request and (request.run_id, request.attempt) == (job.run_id, job.attempt):
        return request
    return None


def _plan_push(api: Api, job: Job, names: ProjectNames) -> tuple[Plan, GithubSettings]:
    event = job.payload(PushEvent)
    base = _push_base(api, event)
    plan = Plan(
        base=base or event.after,
        head=event.after,
        config=names.config,
        branch=event.ref.removeprefix("refs/heads/"),
        skipped="" if base else "The push has no earlier commit to compare with.",
    )
    if not base:
        return plan, GithubSettings()
    return plan, trusted_settings(api, names.config, base, plan.head).github


def _push_base(api: Api, event: PushEvent) -> str | None:
    """Where the branch stood before, so that every commit of the push is covered."""
    if not event.after.strip("0"):
        return None
    if event.before.strip("0") and not event.forced:
        return event.before
    return next(iter(api.parents(event.after)), None)
