"""The whole demo runs in tests/test_installed.py, from a wheel."""

from tests.support import warpwatch


def test_the_demo_overwrites_no_folder_but_its_own(tmp_path):
    precious = tmp_path / "tinykernels/work.c"
    precious.parent.mkdir()
    precious.write_text("mine")

    result = warpwatch("demo", "--out", tmp_path)

    assert result.returncode == 2
    assert precious.read_text() == "mine"
