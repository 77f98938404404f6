import pytest
from click.testing import CliRunner

from tests.support import Repo
from warpwatch.cli import cli

SOURCE = f"git+https://github.example/acme/warpwatch@{'a' * 40}"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "kernels")
    repo.commit({"README.md": "Kernels"})
    monkeypatch.chdir(repo.path)
    return repo


@pytest.fixture
def init(repo):
    """Runs `warpwatch init` in this process, and returns what it printed."""

    def run(*arguments, source=SOURCE):
        arguments = ["init", *arguments, *(["--source", source] if source else [])]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).output

    return run
