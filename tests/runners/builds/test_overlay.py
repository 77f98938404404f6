import os
import subprocess
import sys
import venv

import pytest

from tests.runners.builds.projects import (
    PIP_OFFLINE,
    build_table,
    built_head,
    fingerprint,
    output,
    prepared,
    users_environment,
)

PYPROJECT = """
    [build-system]
    requires = ["setuptools"]
    build-backend = "setuptools.build_meta"
    [project]
    name = "kernels"
    version = "1"
    scripts = {{ which-kernels = "kernels:main" }}
    [tool.setuptools]
    packages = ["kernels"]
    package-dir = {{ kernels = "{folder}" }}
"""


def library(repo, folder, **build):
    """The base says `old` and the head `new`. The working tree then says `user`."""
    source = "def main(): print({!r})"
    files = {"pyproject.toml": PYPROJECT.format(folder=folder), **build_table(**build)}
    repo.commit({**files, f"{folder}/__init__.py": source.format("old")})
    repo.git("branch", "-f", "develop")
    repo.commit({f"{folder}/__init__.py": source.format("new")})
    repo.write({f"{folder}/__init__.py": source.format("user")})


def install(python, *what):
    subprocess.run([python, "-m", "pip", "install", "-q", *PIP_OFFLINE.split(), *what], check=True)


def imported(sides):
    assert [side.build.log for side in sides.by_name.values()] == ["", ""]
    code = "import kernels; kernels.main()"
    return [output(side, side.python, "-P", "-c", code) for side in sides.by_name.values()]


@pytest.mark.parametrize(
    ("folder", "command", "users_install"),
    [
        ("src/kernels", "pip install -e .", ["-e", "."]),
        ("python/renamed", "python -m pip install -e .", ["."]),
        ("python/renamed", "pip3 install .", ["-e", "."]),
    ],
)
def test_each_side_installs_and_imports_its_own_copy(repo, folder, command, users_install):
    python = users_environment(repo.path / ".venv")
    library(repo, folder, command=f"{command} {PIP_OFFLINE}", python=".venv/bin/python")
    install(python, *users_install)
    before = fingerprint(repo.path)
    with prepared(head="HEAD") as sides:
        assert imported(sides) == ["old", "new"]
        assert [output(side, "which-kernels") for side in sides.by_name.values()] == ["old", "new"]
    assert fingerprint(repo.path) == before


@pytest.mark.parametrize("folder", ["kernels", "src/kernels"])
def test_a_pure_python_project_needs_no_build(repo, folder):
    library(repo, folder)
    with prepared(head="HEAD") as sides:
        assert imported(sides) == ["old", "new"]


def test_the_user_s_editable_install_shows_where_the_package_lies(repo, tmp_path):
    python = users_environment(tmp_path / "env")
    library(repo, "python/kernels", python=str(tmp_path / "env"))
    install(python, "-e", ".")
    with prepared(head="HEAD") as sides:
        assert imported(sides) == ["old", "new"]
        assert output(sides.by_name["base"], "which-kernels") == "old"


def test_a_pythonpath_into_the_working_tree_leads_into_each_checkout(repo, monkeypatch):
    library(repo, "python/kernels")
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "python"))
    with prepared(head="HEAD") as sides:
        assert imported(sides) == ["old", "new"]


def test_packages_that_the_user_s_environment_borrows_are_shared_too(repo, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    site_packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    repo.write({tmp_path / "borrowed/far.py": "", site_packages / "near.py": ""})
    hook = f"import site, sys; site.addsitedir({str(tmp_path / 'borrowed')!r}); sys.hooked = 1"
    (site_packages / "hook.pth").write_text(hook)
    launcher = tmp_path / "python3"
    launcher.write_text(f'#!/bin/sh\necho Welcome\nexec {tmp_path}/env/bin/python "$@"')
    launcher.chmod(0o755)
    repo.write(build_table(python=str(launcher)))
    assert output(built_head(), "python", "-c", "import near, far, sys; print(sys.hooked)") == "1"


def test_without_an_active_environment_warpwatch_s_own_is_shared(repo, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV")
    monkeypatch.setenv("PATH", os.defpath)
    shared = output(built_head(), "python", "-c", "import pytest; print(pytest.__file__)")
    assert shared == pytest.__file__


def test_under_pipx_the_python_on_the_path_is_the_user_s(repo, tmp_path, monkeypatch):
    users, tool = users_environment(tmp_path / "env"), users_environment(tmp_path / "pipx")
    (tmp_path / "pipx/pipx_metadata.json").write_text("{}")
    monkeypatch.delenv("VIRTUAL_ENV")
    monkeypatch.setenv("PATH", f"{users.parent}:{os.defpath}")
    monkeypatch.setattr(sys, "executable", str(tool))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "pipx"))
    pip = output(built_head(), "python", "-c", "import pip; print(pip.__file__)")
    assert pip.startswith(str(tmp_path / "env"))


def test_scripts_work_from_a_cache_with_spaces_in_its_path(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("WARPWATCH_CACHE", str(tmp_path / "my 'build' cache"))
    repo.write(build_table(python=str(users_environment(tmp_path / "env"))))
    assert output(built_head(), "pip", "--version").startswith("pip ")


def test_files_from_the_other_side_or_the_working_tree_are_foreign(repo):
    python = users_environment(repo.path / ".venv")
    library(repo, "kernels", python=".venv")
    install(python, ".")
    installed = next(repo.path.glob(".venv/lib/*/site-packages/kernels/__init__.py"))
    with prepared() as sides:
        base, head = sides.by_name.values()
        (head.root / "link.so").symlink_to(base.root / "lib.so")
        own = [head.root / "lib.so", head.state / "model.so", sides.scratch / "worker.py"]
        shared = [
            installed.parents[1] / "torch.py",
            repo.path / ".venv/lib/libcuda.so",
            os.__file__,
        ]
        foreign = [base.root / "lib.so", head.root / "link.so", repo.path / "lib.so", installed]
        assert head.foreign(map(str, own + shared + foreign)) == list(map(str, foreign))
