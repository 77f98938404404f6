"""The check is never passed by a trick, left pending or failed for nothing."""

import json

import pytest

from tests.bot.scene import SETTINGS
from tests.bot.stand_in.server import Fault


def test_a_rename_does_not_take_a_case_out_of_the_gate(scene):
    def rename(files):
        head = json.loads(files["head.json"].replace('"gemm"', '"gemm-draft"'))
        files["head.json"] = json.dumps({**head, "gate": {"aliases": {"gemm": "gemm-draft"}}})

    rule = '[[rule]]\nmatch = "draft"\ngate = false\n'
    scene.commit_to("develop", {"warpwatch.toml": SETTINGS + rule})
    pull = scene.open_pull()
    scene.measure(pull, {"gemm": 130}, edit=rename)
    assert scene.conclusion(pull.head) == "failure"


def test_a_report_that_fails_does_not_leave_the_check_pending(scene, github, pull):
    run = scene.start(pull)
    scene.bench(run)
    github.faults.append(Fault("GET", "/artifacts$", 502, times=6))
    assert scene.report(run).status == 2
    assert scene.conclusion(pull.head) == "failure"
    assert "Read its log" in github.checks[0]["output"]["summary"]

    scene.report(run)
    assert scene.conclusion(pull.head) == "success"


def test_a_merge_queue_gets_a_skipped_check(scene, github):
    commit = scene.commit_to("develop")
    run = github.add_run("merge_group", commit, "gh-readonly-queue/develop/pr-1", sha=commit)
    scene.bench(run)
    scene.report(run)
    assert (run.jobs, scene.conclusion(commit)) == ({}, "skipped")


@pytest.mark.parametrize(("label", "conclusion"), [("ok", None), ("bug", "failure")])
def test_a_run_that_its_twin_cancelled_raises_no_alarm(scene, label, conclusion):
    scene.commit_to("develop", {"warpwatch.toml": f'{SETTINGS}[github]\nlabel = "ok"\n'})
    pull = scene.open_pull(labels=["ok", "bug"])
    opened = scene.start(pull, "opened")
    scene.plan(scene.start(pull, "labeled", label={"name": label}))
    scene.bench(opened, lose=["gpu-1"])
    opened.conclusion = "cancelled"
    scene.report(opened)
    assert scene.conclusion(pull.head) == conclusion
