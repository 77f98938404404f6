import json

import pytest
from click.testing import CliRunner

from tests.history_support import measured, noisy
from tests.support import Repo, warpwatch
from warpwatch.cli.history import history as command
from warpwatch.errors import WarpwatchError
from warpwatch.gate import Gate
from warpwatch.runfile import dump_run


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"c{n},a|b @x,{v},ms\n" for n, v in enumerate(noisy([10] * 20 + [12.5] * 20)))
    (tmp_path / "past.csv").write_text("commit,case,value,unit\n" + "".join(rows))


def history(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_a_table_and_its_store_give_the_same_changes():
    result = warpwatch("history", "changes", "past.csv", "--format", "json")
    (change,) = json.loads(result.stdout)["changes"]
    assert (result.returncode, change["case"], change["commit"]) == (0, "a|b @x", "c20")
    assert change["change"] == pytest.approx(-0.2, abs=0.01)
    history("import", "past.csv", "--store", "s")
    assert history("changes", "--store", "s", "--format", "json").stdout == result.stdout
    assert "| `a\\|b @x` | -" in history("changes", "--store", "s", "--format", "markdown").stdout
    assert "c19..c20" in history("changes", "s").stdout


def test_a_damaged_store_still_gives_plots_a_site_and_an_export(tmp_path):
    history("import", "past.csv", "--store", "s")
    (damaged := min(tmp_path.glob("s/runs/*/*/*.json"))).write_text("{")
    for name, out in (("plot", "p/a.png"), ("site", "site"), ("export", "all.csv")):
        assert damaged.name in history(name, "--store", "s", "--out", out).stderr
    assert (tmp_path / "p/a.png").read_bytes().startswith(b"\x89PNG")
    assert damaged.name in (tmp_path / "site/data/overview.js").read_text()
    assert len((tmp_path / "all.csv").read_text().splitlines()) == 40


def test_the_folder_of_a_run_is_stored_with_its_ratio(tmp_path):
    (tmp_path / "base.json").write_text(dump_run(measured(0, {"gemm": 10})))
    (tmp_path / "head.json").write_text(dump_run(measured(1, {"gemm": 11}, gate=Gate())))
    assert "Stored" in history("add", ".", "--store", "s").stderr
    assert "already" in history("add", "head.json", "--store", "s").stderr
    assert "confirmed by a paired run" in history("changes", "--store", "s").stdout


def test_another_tools_file_takes_its_commit_from_git_unless_it_is_unmerged(tmp_path):
    repo = Repo(tmp_path)
    merged = repo.commit({"now.csv": "case,value,unit\ngemm,1.5,ms\n"}, "Tune the tiles")
    history("add", "now.csv", "--store", "s", "--device", "H100")
    repo.branch("feature")
    repo.commit()
    with pytest.raises(WarpwatchError, match="not on develop"):
        history("add", "now.csv", "--store", "s")
    _, row = history("export", "--store", "s").stdout.splitlines()
    assert row.startswith(f"{merged},gemm,1.5,ms")
    assert {"H100", "Tune the tiles"} < set(row.split(","))


def test_the_base_branchs_run_does_not_join_the_only_other_branch_in_the_store(tmp_path):
    Repo(tmp_path).commit({"now.csv": "case,value,unit\ngemm,1.5,ms\n"})
    history("import", "past.csv", "--store", "s", "--branch", "release/1.x")
    assert "on develop" in history("add", "now.csv", "--store", "s").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("changes", "--store", "absent"), "no history here"),
        (("changes", "--store", "past.csv"), "a store is a folder"),
        (("changes", "--store", "s", "--branch", "main"), "branches: develop"),
        (("changes", "--store", "s", "--device", "H100"), "No device matches"),
        (("changes", "--store", "s", "-k", "bert"), "No case"),
        (("plot", "--store", "s", "--out", "a.gif"), r"\.png or \.svg"),
        (("add", "past.csv", "--store", "s", "--commit", "c1"), "history import"),
        (("import", "s", "--store", "t"), "not an asv results folder"),
    ],
)
def test_bad_usage_says_what_to_do(arguments, cause):
    history("import", "past.csv", "--store", "s")
    with pytest.raises(WarpwatchError, match=cause):
        history(*arguments)
