import json

import pytest

from tests.bot.stand_in.server import Fault


def samples(scene, run, name):
    """How many of a case's head samples the last report kept."""
    heads = (scene.folder / "report").glob(f"{run.id}-*/head.json")
    cases = (case for path in heads for case in json.loads(path.read_text())["cases"])
    return sum(len(case["values"]) for case in cases if case["name"] == name)


@pytest.mark.parametrize("artifacts_vanish", [True, False])
def test_a_partial_rerun_merges_into_the_report(scene, github, pull, artifacts_vanish):
    github.reruns_delete_artifacts = artifacts_vanish
    run = scene.measure(pull, {"gemm": 130})
    command = scene.say(pull, '/perf rerun -k "layer and norm" --precise')
    assert command.reactions == ["+1"]
    assert "Measuring" in scene.rates(pull)

    plan = scene.bench(run, {"gemm": 130})
    assert (plan.keyword, plan.precise) == ("layer and norm", True)
    scene.report(run, dispatch=github.dispatches[0])
    scene.report(run)
    assert (samples(scene, run, "gemm"), samples(scene, run, "layernorm")) == (12, 24)
    assert scene.rates(pull).startswith("### 🔴 1 of 2 cases is slower")
    assert len(scene.bot_comments(pull)) == 2


def test_a_rerun_from_githubs_own_button_does_not_inherit_old_arguments(scene, pull):
    run = scene.measure(pull)
    scene.say(pull, "/perf rerun kernels")
    assert scene.bench(run).keyword == '"kernels"'
    run.attempt += 1
    assert scene.bench(run).keyword == ""


def test_a_rerun_that_matches_nothing_says_so(scene, pull):
    run = scene.measure(pull)
    scene.say(pull, "/perf -k gemmm")
    scene.bench(run)
    scene.report(run)
    assert "no case matches gemmm" in scene.rates(pull)
    assert scene.conclusion(pull.head) == "success"


def test_the_evidence_outlives_a_report_whose_upload_failed(scene, github, pull):
    run = scene.measure(pull, {"gemm": 130})
    scene.report(run)
    github.artifacts.pop()
    scene.say(pull, "/perf -k layernorm")
    scene.bench(run)
    scene.report(run)
    assert samples(scene, run, "gemm") == 12


def test_rolling_again_does_not_erase_a_regression(scene, pull):
    run = scene.measure(pull, {"gemm": 130}, errors={"layernorm": 0.5})
    scene.say(pull, "/perf")
    scene.bench(run, errors={"layernorm": 1e-5})
    scene.report(run)
    assert scene.conclusion(pull.head) == "failure"

    reopened = scene.measure(pull, errors={"layernorm": 1e-5})
    assert samples(scene, run, "gemm") + samples(scene, reopened, "gemm") == 36
    assert scene.conclusion(pull.head) == "failure"


def test_waiting_for_the_evidence_to_expire_does_not_either(scene, github, pull):
    run = scene.measure(pull, {"gemm": 130})
    for _ in range(2):
        for artifact in github.artifacts:
            artifact.expired = True
        scene.say(pull, "/perf")
        scene.bench(run)
        scene.report(run)
        assert scene.conclusion(pull.head) == "failure"
        assert "expired" in scene.rates(pull)


def test_a_rerun_fills_a_lost_shard(scene, pull):
    run = scene.measure(pull, lose=["gpu-1"])
    scene.say(pull, "/perf -k gemm")
    scene.bench(run)
    scene.report(run)
    assert scene.conclusion(pull.head) == "failure"
    assert "only part was measured" in scene.rates(pull)

    scene.say(pull, "/perf")
    scene.bench(run)
    scene.report(run)
    assert scene.conclusion(pull.head) == "success"


def test_the_dispatched_report_waits_for_the_rerun(scene, github, pull, pauses):
    run = scene.measure(pull)
    scene.say(pull, "/perf")
    scene.bench(run)
    run.status = "in_progress"
    github.faults += [
        Fault("GET", r"/runs/\d+$", meanwhile=lambda: len(pauses) == 3 and finish(), times=9)
    ]

    def finish():
        run.status = "completed"

    scene.report(run, dispatch=github.dispatches[0])
    assert len(pauses) == 3
    assert "2 runs of these commits are pooled" in scene.rates(pull)


def test_a_cancelled_rerun_leaves_the_earlier_verdict(scene, pull):
    run = scene.measure(pull)
    scene.say(pull, "/perf")
    assert scene.say(pull, "/perf cancel").reactions == ["+1"]
    assert run.conclusion == "cancelled"
    scene.report(run)
    assert scene.rates(pull).startswith("### ✅")
    assert scene.conclusion(pull.head) == "success"


@pytest.mark.parametrize("run_exists", [True, False])
@pytest.mark.parametrize("body", ["/perf", "/perf accept gemm intended"])
def test_a_command_never_reaches_a_commit_pushed_after_it(scene, github, pull, body, run_exists):
    scene.measure(pull, {"gemm": 130})
    command = github.add_comment(pull.number, "maintainer", body)
    scene.push(pull)
    if run_exists:
        scene.measure(pull, {"gemm": 130})
    scene.obey(command)
    assert {run.attempt for run in github.runs.values()} == {1}
    assert "pushed after this command" in scene.last_reply(pull)
    assert scene.conclusion(pull.head) != "success"


def test_nor_an_old_commit_that_is_pushed_back(scene, github, pull):
    old = scene.measure(pull)
    scene.push(pull)
    scene.measure(pull)
    command = github.add_comment(pull.number, "maintainer", "/perf")
    pull.head = old.head
    scene.obey(command)
    assert old.attempt == 1


@pytest.mark.parametrize(
    ("login", "body", "reactions"),
    [("reader", "/perf", ["-1"]), ("maintainer", "> /perf", []), ("helper[bot]", "/perf", [])],
)
def test_readers_quotations_and_bots_start_nothing(scene, github, pull, login, body, reactions):
    github.roles["helper[bot]"] = "write"
    run = scene.measure(pull)
    assert scene.say(pull, body, login).reactions == reactions
    assert (run.attempt, len(github.comments)) == (1, 3)


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        ("/perf help", "/perf accept PATTERN REASON"),
        ("/perf rerunn", "Did you mean /perf rerun?"),
        ("/perf rerun kernel", "Did you mean /perf rerun kernels?"),
        ("/perf @everyone", "`@everyone` is neither"),
        ("/perf cancel", "nothing to cancel"),
        ("/perf accept gemm why not", "No regression"),
    ],
)
def test_help_and_mistakes_get_one_short_answer(scene, pull, body, answer):
    run = scene.measure(pull)
    scene.obey(scene.say(pull, body))
    assert answer in scene.last_reply(pull)
    assert (run.attempt, len(scene.bot_comments(pull))) == (1, 3)


@pytest.mark.parametrize(
    ("state", "answer"),
    [
        ({"status": "in_progress"}, "being measured now"),
        ({"conclusion": "action_required"}, "waits for approval"),
        ({"too_old": True}, "Push or update the branch"),
    ],
)
def test_a_rerun_that_cannot_start_says_why(scene, github, pull, state, answer):
    run = scene.measure(pull)
    vars(run).update(state)
    assert scene.say(pull, "/perf").reactions == ["confused"]
    assert answer in scene.last_reply(pull)
    assert "Measuring" not in scene.rates(pull)
    assert (run.attempt, github.dispatches) == (1, [])


def test_an_accepted_slowdown_passes_until_a_push_makes_it_worse(scene, pull):
    scene.measure(pull, {"gemm": 130})
    scene.say(pull, "/perf accept gemm fixes an overflow")
    assert scene.conclusion(pull.head) == "success"
    assert "fixes an overflow (by maintainer)" in scene.rates(pull)

    for time, conclusion in [(130.5, "success"), (115, "success"), (136, "failure")]:
        scene.push(pull)
        scene.measure(pull, {"gemm": time})
        assert scene.conclusion(pull.head) == conclusion
    assert "lapsed" in scene.rates(pull)


def test_an_acceptance_covers_only_the_rows_that_were_red(scene, pull):
    scene.measure(pull, {"gemm": 130})
    scene.say(pull, "/perf accept * all fine")
    scene.push(pull)
    scene.measure(pull, {"gemm": 130, "layernorm": 55})
    assert scene.conclusion(pull.head) == "failure"


def test_an_accepted_loss_of_accuracy_lapses_too(scene, pull):
    scene.measure(pull, errors={"gemm": 2e-3})
    scene.say(pull, "/perf accept gemm fp8 by design")
    for error, conclusion in [(2.1e-3, "success"), (0.1, "failure")]:
        scene.push(pull)
        scene.measure(pull, errors={"gemm": error})
        assert scene.conclusion(pull.head) == conclusion


def test_a_copy_of_the_bots_acceptance_counts_for_nothing(scene, github, pull):
    scene.measure(pull, {"gemm": 130})
    scene.say(pull, "/perf accept gemm intended")
    other = scene.open_pull(owner="other-forker")
    github.add_comment(other.number, "other-forker", scene.last_reply(pull))
    scene.measure(other, {"gemm": 130})
    assert scene.conclusion(other.head) == "failure"


def test_a_rerun_does_not_erase_results_that_are_not_reported_yet(scene, pull):
    run = scene.start(pull)
    for attempt in (1, 2):
        scene.bench(run, {"gemm": 130})
        scene.say(pull, "/perf")
        assert (run.attempt, "not reported yet" in scene.last_reply(pull)) == (attempt, True)
        scene.report(run)
        assert scene.say(pull, "/perf").reactions == ["+1"]
