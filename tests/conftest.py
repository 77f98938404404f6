import gc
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

# OpenBLAS's idle threads would spin for a while in each of some hundred short processes.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"
LONGEST = ("test_story.py", "test_installed.py")


def pytest_collection_modifyitems(items):
    """The longest go first, so that no worker ends alone on one of them."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all that the tests imported.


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
        "[maintenance]\nauto = false\n[receive]\nautogc = false\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(gitconfig))
    monkeypatch.setenv("WARPWATCH_CACHE", str(scratch / "cache"))
    monkeypatch.setenv("WARPWATCH_LOCKS", str(scratch / "locks"))
