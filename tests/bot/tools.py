"""What `.ci/install-workflow-tools` installs."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

TOOLS = ROOT / ".tools"
SEARCH_PATH = os.pathsep.join(
    [str(TOOLS / "conda/bin"), str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"]
)


def lacking(what):
    """Skips on a developer's machine, and fails in CI."""
    message = f"{what}: run .ci/install-workflow-tools and pip install -e '.[test,lint]'"
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(message)
    pytest.skip(message)


def program(name):
    return shutil.which(name, path=SEARCH_PATH) or lacking(f"{name} is not installed")


def data_file(name):
    return TOOLS / name if (TOOLS / name).is_file() else lacking(f".tools/{name} is absent")
