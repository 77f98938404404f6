import html
import json
import re

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from tests.bot.scene import SETTINGS
from warpwatch.workflow_names import ProjectNames


def test_a_forks_slowdown_gets_two_comments_and_a_red_check(scene, pull):
    run = scene.start(pull)
    scene.bench(run, {"gemm": 130}, errors={"gemm": 1e-5})
    step = scene.report(run)

    rates, accuracy = scene.bot_comments(pull)
    assert rates.body.startswith("### 🔴 1 of 2 cases is slower")
    assert pull.head[:10] in rates.body
    assert f"--head {run.sha}" in rates.body
    assert "gemm" in accuracy.body
    assert scene.conclusion(pull.head) == "failure"
    assert step.status == 0
    assert step.summary.startswith(rates.body.splitlines()[0])


def test_a_fix_edits_the_same_comments(scene, pull):
    scene.measure(pull, {"gemm": 130})
    before = [comment.id for comment in scene.bot_comments(pull)]
    scene.push(pull)
    scene.measure(pull)

    assert [comment.id for comment in scene.bot_comments(pull)] == before
    assert scene.rates(pull).startswith("### ✅")
    assert scene.conclusion(pull.head) == "success"


def test_reporting_twice_changes_nothing(scene, github, pull):
    run = scene.measure(pull, {"gemm": 130})
    visible = re.compile(r"runs/\d+|<!--.*")
    first = visible.sub("", scene.rates(pull))
    scene.report(run)

    assert visible.sub("", scene.rates(pull)) == first
    assert (len(github.comments), len(github.checks)) == (2, 1)


@pytest.mark.parametrize(
    ("options", "gate", "conclusion"),
    [
        ({"head": {"gemm": 80}}, "", "success"),
        ({"errors": {"gemm": 0.5}}, "", "failure"),
        ({"head": {"gemm": None}}, "", "neutral"),
        ({"head": {"gemm": None}}, "fail_when_unsure = true", "failure"),
        ({"head": {"gemm": 130}}, "gate = false", "success"),
        ({"base": {}}, "", "failure"),
    ],
)
def test_the_check_follows_the_outcome(scene, options, gate, conclusion):
    scene.commit_to("develop", {"warpwatch.toml": f"{SETTINGS}[gate]\n{gate}\n"})
    pull = scene.open_pull()
    scene.measure(pull, **options)
    assert scene.conclusion(pull.head) == conclusion
    assert len(scene.bot_comments(pull)) == 2


def test_a_pull_request_cannot_loosen_its_own_gate(scene):
    def loosen(files):
        head = json.loads(files["head.json"])
        files["head.json"] = json.dumps({**head, "gate": {"rules": [{"gate": False}]}})

    pull = scene.open_pull({"warpwatch.toml": f"{SETTINGS}[gate]\ngate = false\n"})
    scene.measure(pull, {"gemm": 130}, edit=loosen)
    assert scene.conclusion(pull.head) == "failure"


def test_the_heads_aliases_are_followed(scene, pull):
    def rename(files):
        head = json.loads(files["head.json"].replace('"gemm"', '"matmul"'))
        files["head.json"] = json.dumps({**head, "gate": {"aliases": {"gemm": "matmul"}}})

    scene.measure(pull, {"gemm": 130}, edit=rename)
    assert "1 of 2 cases is slower" in scene.rates(pull)


def test_a_base_with_broken_settings_gives_the_default_thresholds(scene):
    scene.commit_to("develop", {"warpwatch.toml": "[gate]\ntolerence = 1"})
    pull = scene.open_pull({"warpwatch.toml": f"{SETTINGS}[gate]\ngate = false\n"})
    scene.measure(pull, {"gemm": 130})
    assert scene.conclusion(pull.head) == "failure"
    assert "default thresholds" in scene.rates(pull)


def test_a_second_push_is_compared_with_the_base_and_not_with_the_first(scene, pull):
    for _ in range(2):
        scene.push(pull)
        scene.measure(pull, {"gemm": 130})
        assert re.search(r"slower, by 23(\.\d+)?%", scene.rates(pull))
        assert scene.conclusion(pull.head) == "failure"


def test_a_base_that_does_not_build_is_reported_once(scene, pull):
    def break_base(files):
        base = json.loads(files["base.json"])
        build = {"error": "the build exited with 2", "log": "fatal: no cuda.h"}
        files["base.json"] = json.dumps({**base, "cases": [], "build": build})

    scene.measure(pull, edit=break_base)
    assert "base does not build" in scene.rates(pull).splitlines()[0]
    assert scene.rates(pull).count("no cuda.h") == 1
    assert scene.conclusion(pull.head) != "success"


def test_a_huge_report_keeps_its_worst_row_and_links_to_the_whole(scene, github, pull):
    base = {f"{index:04}-{'é' * 115}": 100.0 for index in range(4999)} | {"zz-worst": 100.0}
    run = scene.start(pull)
    scene.bench(run, dict.fromkeys(base, 120.0) | {"zz-worst": 400.0}, base=base)
    step = scene.step(["report"], "workflow_run", scene.run_event(run), GITHUB_RUN_ID=77)

    body = scene.rates(pull)
    assert len(body.encode()) <= 60_000
    assert "zz-worst" in next(line for line in body.splitlines() if re.match(r"\|.*🔴", line))
    assert re.search(r"4,\d{3} rows do not fit.*actions/runs/77\)", body)
    assert "zz-worst" in github.checks[-1]["output"]["summary"]
    assert 60_000 < len(step.summary.encode()) < 1 << 20


def test_two_devices_twice_among_many_comments_leave_two_and_spare_a_quoter(scene, github):
    runners = "".join(
        f'[[github.runner]]\nname = "{n}"\nlabels = ["x"]\n' for n in ("h100", "mi300")
    )
    scene.commit_to("develop", {"warpwatch.toml": SETTINGS + runners})
    pull = scene.open_pull()
    for index in range(120):
        github.add_comment(pull.number, "someone", f"Comment {index}")
    quote = "Look:\n\n<!-- warpwatch:rates e30= -->"
    quoters = [github.add_comment(pull.number, login, quote) for login in ("someone", "echo[bot]")]
    for _ in range(2):
        scene.push(pull)
        scene.measure(pull, {"MI300": {"gemm": 130}})

    assert [quoter.body for quoter in quoters] == [quote, quote]
    rates, _ = github.comments[122:]
    assert re.search(r"\|.*H100.*\|.*MI300.*\|", rates.body)


def test_results_that_name_another_pull_request_go_to_their_own(scene, github, pull):
    victim = scene.open_pull(owner="other-forker")
    run = scene.start(pull)
    scene.bench(run)
    plan = json.loads((scene.folder / "plan.json").read_text()) | {"pull_request": victim.number}
    github.upload(run.id, "warpwatch-plan-1", {"plan.json": json.dumps(plan)})
    scene.report(run)
    assert (len(scene.bot_comments(pull)), scene.bot_comments(victim)) == (2, [])


def test_one_branch_can_head_two_pull_requests(scene, pull):
    scene.repo.git("branch", "release/1.x", "develop")
    backport = scene.open_pull(target="release/1.x")
    backport.head = pull.head
    scene.measure(pull, {"gemm": 130})
    scene.measure(backport)
    assert (scene.rates(pull)[4], scene.rates(backport)[4]) == ("🔴", "✅")


def test_a_plan_with_a_base_of_its_own_choosing_fails_the_check(scene, github, pull):
    loose = pull.head
    scene.push(pull)
    run = scene.start(pull)
    scene.bench(run)
    tree = scene.repo.git("rev-parse", "HEAD^{tree}")
    merge = scene.repo.git("commit-tree", tree, "-p", loose, "-p", pull.head, "-m", "Merge")
    plan = json.loads((scene.folder / "plan.json").read_text())
    for forged, reason in [
        ({"base": loose}, "other commits"),
        ({"base": loose, "head": merge}, "not on develop"),
    ]:
        github.upload(run.id, "warpwatch-plan-1", {"plan.json": json.dumps(plan | forged)})
        scene.report(run)
        assert scene.conclusion(pull.head) == "failure"
        assert reason in scene.rates(pull)


def test_a_run_that_died_before_planning_is_not_a_pass(scene, pull):
    run = scene.start(pull)
    run.status, run.conclusion = "completed", "failure"
    scene.report(run)
    assert scene.conclusion(pull.head) == "failure"
    assert "Nothing could be compared" in scene.rates(pull)


def test_another_workflow_with_the_same_name_is_refused(scene, github, pull):
    run = scene.start(pull)
    scene.bench(run)
    run.path = ".github/workflows/impostor.yml"
    step = scene.report(run)
    assert (step.status, github.comments) == (2, [])


def test_a_push_gets_a_job_summary_and_no_comment(scene, github):
    before = scene.repo.git("rev-parse", "develop")
    scene.commit_to("develop")
    run = scene.start_push(before, scene.commit_to("develop"))
    assert scene.bench(run, {"gemm": 130}).base == before
    step = scene.report(run)
    assert "1 of 2 cases is slower" in step.summary
    assert github.comments == []


def test_each_project_of_a_monorepo_has_its_own_comments_and_check(scene, github):
    scene.commit_to("develop", {"libs/blas/warpwatch.toml": SETTINGS})
    pull = scene.open_pull()
    scene.measure(pull)
    scene.arguments = ["--config", "libs/blas/warpwatch.toml"]
    run = scene.start(pull)
    run.path = f".github/workflows/{ProjectNames(scene.arguments[1]).workflow_file('bench')}"
    scene.bench(run, {"gemm": 130})
    scene.report(run)

    assert len(scene.bot_comments(pull)) == 4
    assert {check["name"]: check["conclusion"] for check in github.checks} == {
        "warpwatch": "success",
        "warpwatch (libs/blas)": "failure",
    }
    assert "--config libs/blas/warpwatch.toml" in github.comments[2].body


def test_a_large_fleet_with_a_lost_shard_is_right_within_thirty_calls(scene, github):
    devices = ["h100", "h200", "mi250", "mi300"]
    runners = [f'[[github.runner]]\nname = "{n}"\nlabels = ["{n}"]\nshards = 8\n' for n in devices]
    scene.commit_to("develop", {"warpwatch.toml": SETTINGS + "".join(runners)})
    pull = scene.open_pull()
    for index in range(120):
        github.add_comment(pull.number, "someone", f"Comment {index}")
    base = {f"case{index:02}": 10.0 + index for index in range(40)}
    run = scene.start(pull)
    scene.bench(run, {"MI300": {"case07": 34.0}}, base=base, lose=["h200-3"])
    github.calls.clear()
    scene.report(run)

    print(f"{len(github.calls)} API calls")
    assert len(github.calls) <= 30
    rows = json.loads((scene.folder / "report/comparison.json").read_text())["cases"]
    expected = {(name, device.upper()): "unchanged" for name in base for device in devices}
    for name in list(base)[2::8]:
        del expected[name, "H200"]
    expected["case07", "MI300"] = "slower"
    assert {(row["name"], row["device"]): row["verdict"] for row in rows} == expected
    assert "h200 shard 3/8 (cancelled)" in scene.rates(pull).splitlines()[0].lower()
    assert scene.conclusion(pull.head) == "failure"


def test_the_bases_fleet_is_expected_whatever_the_run_delivers(scene):
    fleet = '[[github.runner]]\nname = "gpu"\nlabels = ["x"]\nshards = 2\n'
    scene.commit_to("develop", {"warpwatch.toml": SETTINGS + fleet})
    pull = scene.open_pull({"warpwatch.toml": SETTINGS})
    scene.measure(pull, lose=["gpu-2"], gather=False)
    assert "shard 2/2" in scene.rates(pull)
    assert "gemm" in scene.rates(pull)
    assert scene.conclusion(pull.head) == "failure"


def test_names_read_literally_and_cannot_pose_as_the_bots_records(scene, github, pull):
    names = [
        "gemm<half, 128>",
        "a|b",
        "__init__",
        "@someone",
        "#12",
        "</details>",
        "</script>",
        "a`b",
    ]
    posing = "x\n\n<!-- warpwatch:accuracy e30= -->\n::error::x"
    base = dict.fromkeys([*names, posing], 100.0)
    for _ in range(2):
        scene.push(pull)
        scene.measure(pull, dict.fromkeys(base, 130.0), base=base)

    page = cmarkgfm.github_flavored_markdown_to_html(scene.rates(pull), Options.CMARK_OPT_UNSAFE)
    spans = [html.unescape(span) for span in re.findall("<code>(.*?)</code>", page)]
    assert set(names) <= set(spans)
    assert not re.search("@someone|#12|</script>", re.sub("<code.*?</code>", "", page, flags=re.S))
    assert len({row.count("<td") for row in page.split("<tr>")[2:]}) == 1
    assert len(github.comments) == 2
