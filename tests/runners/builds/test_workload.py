import pytest

from tests.runners.builds.projects import both, build_table, prepared
from warpwatch.errors import WarpwatchError

SUITE = '[[suite]]\nname = "ops"\npython = "perf/ops.py"\nfiles = ["perf/data"]\n'
BUILTIN = '[[suite]]\nname = "norm"\nbuiltin = "layernorm"\n'
FILES = {"perf/ops.py": "old", "perf/data/a": "old", "perf/data/b": "old"}


def on_develop(repo, files):
    repo.commit(files)
    repo.git("branch", "-f", "develop")


def test_each_side_builds_with_its_own_command(repo):
    on_develop(repo, build_table(command="printf base > made"))
    repo.commit(build_table(command="printf head > made"))
    with prepared() as sides:
        assert both(sides, "made") == ["base", "head"]


@pytest.mark.parametrize("head", [None, "HEAD"])
def test_the_base_builds_with_the_head_s_workload_and_its_own_code(repo, head):
    build = '[build]\ncommand = "cp perf/data/a made"\n'
    on_develop(repo, {"warpwatch.toml": build + SUITE + BUILTIN, **FILES})
    repo.commit({"perf/data/a": "new", "perf/data/b": None, "kernel.txt": "new"})
    with prepared(head=head) as sides:
        assert both(sides, "made") == ["new", "new"]
        assert both(sides, "perf/data/b") == [None, None]
        assert both(sides, "kernel.txt") == ["old", "new"]
        assert sides.edited_suites == ["ops"]
        assert (sides.original("perf/data/a"), sides.original("nothing")) == (b"old", None)
    repo.commit({"perf/data/a": "newer"})
    with prepared(head=head) as sides:
        assert both(sides, "made") == ["newer", "newer"]


@pytest.mark.parametrize(
    ("settings", "edited", "removed"),
    [
        (SUITE + "tolerance = 0.5\ntimeout = 5\n" + BUILTIN, [], []),
        (SUITE + 'env = { SIZE = "1" }\n' + BUILTIN, ["ops"], []),
        (SUITE + BUILTIN + '[stack]\nlayernorm = "lib:norm"', ["norm"], []),
        (SUITE + BUILTIN.replace("norm", "other", 1), [], ["norm"]),
    ],
)
def test_settings_that_define_the_workload_count_as_edits(repo, settings, edited, removed):
    on_develop(repo, {"warpwatch.toml": SUITE + BUILTIN, **FILES})
    repo.write({"warpwatch.toml": settings})
    with prepared(only="head") as sides:
        assert (sides.edited_suites, sides.removed_suites) == (edited, removed)
        assert list(sides.by_name) == ["head"]


def test_a_new_suite_gets_a_baseline_and_is_not_called_edited(repo):
    repo.write({"warpwatch.toml": SUITE, **FILES})
    with prepared() as sides:
        assert both(sides, "perf/ops.py") == ["old", "old"]
        assert sides.edited_suites == []


def test_a_linked_suite_file_brings_its_target(repo):
    (repo.path / "perf").symlink_to("bench")
    real = {name.replace("perf", "bench"): text for name, text in FILES.items()}
    on_develop(repo, {"warpwatch.toml": SUITE, **real})
    repo.write({"bench/ops.py": "new"})
    with prepared() as sides:
        assert both(sides, "perf/ops.py") == ["new", "new"]
        assert sides.edited_suites == ["ops"]
        assert sides.original("perf/ops.py") == b"old"


@pytest.mark.parametrize("old", [None, "[build]\nretired_key = 1"])
def test_a_base_without_usable_settings_takes_the_head_s_build(repo, old):
    on_develop(repo, {"warpwatch.toml": old})
    repo.commit({**build_table(command="cp kernel.txt made"), "kernel.txt": "new"})
    with prepared() as sides:
        assert both(sides, "made") == ["old", "new"]
        assert sides.base_settings is None
        assert "head's settings" in sides.notes[0]


def test_one_note_says_that_neither_commit_has_settings(repo):
    on_develop(repo, {"warpwatch.toml": None})
    repo.commit({"kernel.txt": "new"})
    repo.write({"warpwatch.toml": BUILTIN})
    with prepared(head="HEAD") as sides:
        [note] = sides.notes
        assert note.startswith("Neither commit has a warpwatch.toml")


@pytest.mark.parametrize("head", [None, "HEAD"])
@pytest.mark.parametrize("place", ["untracked", "ignored", "outside"])
def test_settings_and_suites_need_not_be_committed(repo, tmp_path, place, head):
    on_develop(repo, {"warpwatch.toml": None, ".gitignore": "*.toml\nperf" * (place == "ignored")})
    repo.commit({"kernel.txt": "new"})
    folder = tmp_path / "outside" if place == "outside" else repo.path
    repo.write({folder / name: text for name, text in {"warpwatch.toml": SUITE, **FILES}.items()})
    with prepared(head=head, config=folder / "warpwatch.toml") as sides:
        assert both(sides, "perf/ops.py") == both(sides, "perf/data/b") == ["old", "old"]
        assert both(sides, "kernel.txt") == ["old", "new"]


def test_a_project_of_a_monorepo_builds_in_its_own_folder(repo):
    build = '[build]\ncommand = "cp ../kernel.txt made"\n'
    settings = build + SUITE.replace("perf/data", "../shapes")
    on_develop(repo, {"blas/warpwatch.toml": settings, "blas/perf/ops.py": "", "shapes": "old"})
    repo.write({"kernel.txt": "new", "shapes": "new"})
    with prepared(config=repo.path / "blas/warpwatch.toml") as sides:
        assert both(sides, "made") == ["old", "new"]
        assert both(sides, "../shapes") == ["new", "new"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("perf/dta", "no such file"), ("../up", "outside"), (".git", "outside"), (".", "all of the")],
)
def test_a_wrong_workload_path_is_a_mistake_in_the_settings(repo, name, cause):
    repo.write({"warpwatch.toml": SUITE.replace("perf/data", name), **FILES})
    with pytest.raises(WarpwatchError, match=f"suite 'ops' names .*{cause}"), prepared():
        pass
