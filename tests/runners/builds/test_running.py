import os
import subprocess
from pathlib import Path

import pytest

from tests.runners.builds.projects import both, build_table, built_head, output, prepared
from warpwatch.errors import WarpwatchError
from warpwatch.settings.variant import Variant


def test_the_wrapper_covers_the_build_and_what_runs_later(repo, container, monkeypatch):
    monkeypatch.setenv("OUTSIDE", "passed")
    python = os.environ["VIRTUAL_ENV"]
    env = {"DECLARED": "$OUTSIDE in $WARPWATCH_CHECKOUT for $$5"}
    command = 'printf "$INSIDE$OUTSIDE" > made'
    repo.write(build_table(wrapper=container, command=command, env=env, python=python))
    head = built_head()
    assert (head.root / "made").read_text() == "yes"
    code = (
        "import os, sys; print(input(), sys.argv[1], os.getcwd(), sys.prefix, sep='|', end='|');"
        "print(*map(os.getenv, ['INSIDE', 'DECLARED', 'EXTRA']), sep='|')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = head.popen(["python", "-c", code, "a 'b' $c"], {"EXTRA": "$(x) y=z"}, **pipes)
    assert process.communicate("hello\n")[0].splitlines()[-1].split("|") == [
        *("hello", "a 'b' $c", str(head.root), str(head.python.parents[1])),
        *("yes", f"passed in {head.root} for $5", "$(x) y=z"),
    ]


def test_git_works_in_a_wrapper_that_cannot_see_the_user_s_repository(repo, container):
    repo.commit(build_table(wrapper=container), message="Visible")
    head = built_head()
    (repo.path / ".git").rename(repo.path / "hidden")
    assert output(head, "git", "log", "-1", "--format=%s").endswith("Visible")


@pytest.mark.parametrize(
    "build",
    [
        {"wrapper": "no-such-program run"},
        {"wrapper": "true"},
        {"python": "~/no/such/python"},
        {"python": "/bin/true"},
        {"toolchain": "false"},
        {"command": " "},
        {"env": {"A-B": "1"}},
    ],
    ids=str,
)
def test_a_setting_that_cannot_work_is_named_before_anything_is_built(repo, build):
    repo.write(build_table(**build))
    with pytest.raises(WarpwatchError, match=rf"(?s)warpwatch.toml: .*build\.{next(iter(build))}"):
        built_head()


def test_a_base_whose_interpreter_is_gone_fails_alone(repo):
    repo.commit(build_table(python="/no/such/python"))
    repo.write({"warpwatch.toml": ""})
    with prepared("HEAD") as sides:
        assert "build.python" in sides.by_name["base"].build.error
        assert not sides.by_name["head"].build.error


def test_sides_never_share_a_jit_cache_even_on_one_commit(repo, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", "/the/users/own")
    with prepared("HEAD", "HEAD") as sides:
        base, head = sides.by_name.values()
        assert not set(base.jit_env().values()) & set(head.jit_env().values())
        assert output(head, "printenv", "TRITON_CACHE_DIR") == head.jit_env()["TRITON_CACHE_DIR"]
    assert built_head().jit_env() == base.jit_env()


def test_fresh_tuning_keeps_compiled_code_and_no_tuning(repo):
    with prepared(only="head") as sides:
        head = sides.by_name["head"]
        usual = {name: Path(folder) for name, folder in head.jit_env().items()}
        triton = ("A/gemm.cubin", "B/gemm.hsaco", "C/launcher.so", "D/gemm.autotune.json")
        repo.write({usual["TRITON_CACHE_DIR"] / name: "" for name in triton})
        tuners = ("TORCHINDUCTOR_CACHE_DIR", "MIOPEN_USER_DB_PATH", "WARPWATCH_TUNING_DIR")
        repo.write({usual[name] / "choice": "" for name in tuners})
        fresh = {n: Path(p) for n, p in head.fresh_tuning_env(sides.scratch / "one").items()}
        assert fresh.keys() == usual.keys()
        assert sorted(kernel.name for kernel in fresh["TRITON_CACHE_DIR"].iterdir()) == [*"ABC"]
        assert (fresh["TRITON_CACHE_DIR"] / "A/gemm.cubin").exists()
        assert [list(fresh[name].iterdir()) for name in tuners] == [[], [], []]
        assert fresh["TORCH_EXTENSIONS_DIR"] == usual["TORCH_EXTENSIONS_DIR"]


def test_a_tuning_that_the_user_pinned_stays(repo, tmp_path):
    repo.write({**build_table(env={"MIOPEN_USER_DB_PATH": "/db"}), "tunableop_results0.csv": ""})
    head = built_head()
    fresh = head.fresh_tuning_env(tmp_path / "fresh")
    assert output(head, "printenv", "MIOPEN_USER_DB_PATH", env=fresh) == "/db"
    assert "PYTORCH_TUNABLEOP_FILENAME" not in fresh


def test_the_lock_of_a_killed_extension_build_does_not_hang_the_next_run(repo):
    lock = Path(built_head().jit_env()["TORCH_EXTENSIONS_DIR"], "gemm/lock")
    repo.write({lock: ""})
    built_head()
    assert not lock.exists()


def test_variants_that_differ_only_at_run_time_share_a_build(repo):
    repo.git("branch", "-D", "develop")
    variants = {
        "base": Variant(name="small", env={"TILE": "16"}),
        "head": Variant(name="big", env={"TILE": "32"}),
    }
    with prepared(variants=variants) as sides:
        base, head = sides.by_name.values()
        assert [output(side, "printenv", "TILE") for side in (base, head)] == ["16", "32"]
        assert (base.ref, head.ref, base.root) == ("small", "big", head.root)
        assert base.state != head.state


@pytest.mark.parametrize(
    "variant", [Variant(build_env={"FLAG": "-O3"}), Variant(command="printf %s -O3 > made")]
)
def test_variants_can_change_the_build(repo, variant):
    repo.write(build_table(command='printf %s "$FLAG" > made', env={"FLAG": "-O2"}))
    with prepared(variants={"head": variant}) as sides:
        assert both(sides, "made") == ["-O2", "-O3"]
