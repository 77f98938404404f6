import json
import site
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import warpwatch


@pytest.fixture
def python_without_pytorch(tmp_path):
    """An environment with every package of this one but PyTorch and transformers."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    for entry in Path(site.getsitepackages()[0]).iterdir():
        if not entry.name.startswith(("torch", "transformers", "functorch", "__pycache__")):
            (packages / entry.name).symlink_to(entry)
    return tmp_path / "env/bin/python"


def test_without_pytorch_the_demo_runs_the_sweeps_and_says_how_to_add_models(
    python_without_pytorch, tmp_path
):
    command = [python_without_pytorch, "-m", "warpwatch", "demo", "--out", "out"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    assert "pip install torch transformers" in result.stderr
    report = json.loads((tmp_path / "out/comparison.json").read_text())
    changes = {row["name"]: row["change"] for row in report["cases"]}
    # The edits are worth five times or more, so their direction shows on the busiest machine.
    assert changes["2x1024x1024"] < 0 < changes["1024x1024"]
    failing = {row["suite"] for row in report["accuracy"] if row["verdict"] == "new_failure"}
    assert failing == {"layernorm"}
    for name in ("rates.md", "accuracy.md", "report.html", "base.json", "trends/index.html"):
        assert (tmp_path / "out" / name).stat().st_size


def test_the_demo_overwrites_no_folder_but_its_own(tmp_path):
    precious = tmp_path / "tinykernels/work.c"
    precious.parent.mkdir()
    precious.write_text("mine")

    result = warpwatch("demo", "--out", tmp_path)

    assert result.returncode == 2
    assert precious.read_text() == "mine"
