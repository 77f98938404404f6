import json
import shutil

from tests.runners.builds.projects import build_table, cache_folder
from tests.support import warpwatch
from warpwatch.runners.readers import read_file

SUITE = '[measure]\ndevice = "cpu"\n[[suite]]\nname = "ops"\n'
COMMAND_SUITE = SUITE + 'command = "cat made.csv"'


def with_slowdown(repo, suite, **build):
    settings = build_table(command="cp times.csv made.csv", **build)["warpwatch.toml"] + suite
    repo.commit({"warpwatch.toml": settings, "times.csv": "case,value,unit\ngemm,1,ms\n"})
    repo.git("branch", "-f", "develop")
    repo.commit({"times.csv": "case,value,unit\ngemm,2,ms\n"})


def verdicts(result):
    assert result.returncode == 1, result.stderr
    return {case["name"]: case["verdict"] for case in json.loads(result.stdout)["cases"]}


def test_a_head_that_does_not_build_fails_and_shows_its_log(repo, tmp_path):
    with_slowdown(repo, COMMAND_SUITE)
    repo.write({"times.csv": None})
    assert verdicts(warpwatch("run", "--format=json", "--out", tmp_path)) == {"gemm": "failed"}
    assert "times.csv" in (tmp_path / "rates.md").read_text()


def test_one_machine_builds_and_another_measures(repo, tmp_path):
    with_slowdown(repo, COMMAND_SUITE)
    archive, out = tmp_path / "builds.tar.gz", tmp_path / "out"
    assert warpwatch("run", "--export-builds", archive).returncode == 0
    shutil.rmtree(cache_folder())
    result = warpwatch("run", "--import-builds", archive, "--format=json", "--out", out)
    assert verdicts(result) == {"gemm": "slower"}
    assert read_file(out / "head.json").build.cached


def test_the_worker_runs_inside_a_wrapper(repo, container, bare_environment):
    suite = """
        import os
        from warpwatch.suite import case

        @case
        def total():
            assert os.environ["INSIDE"] == "yes"
            size = 50_000 if "gemm,2" in open("made.csv").read() else 1
            return lambda: sum(range(size))
    """
    repo.write({"ops.py": suite})
    with_slowdown(
        repo, SUITE + 'python = "ops.py"', wrapper=container, python=str(bare_environment)
    )
    assert verdicts(warpwatch("run", "--format=json")) == {"total": "slower"}
