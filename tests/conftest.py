import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's cache, git settings, credentials or test runner."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GH_", "GIT_", "WARPWATCH_", "PYTEST_XDIST_")):
            monkeypatch.delenv(name)
    scratch = tmp_path_factory.mktemp("state")
    gitconfig = scratch / "gitconfig"
    gitconfig.write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n"
        '[init]\ndefaultBranch = develop\n[protocol "file"]\nallow = always\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(gitconfig))
    monkeypatch.setenv("WARPWATCH_CACHE", str(scratch / "cache"))
    monkeypatch.setenv("WARPWATCH_LOCKS", str(scratch / "locks"))
