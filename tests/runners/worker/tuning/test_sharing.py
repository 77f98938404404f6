import itertools
from types import ModuleType

import pytest

from tests.runners.worker.tuning import library
from warpwatch.runners.worker.protocol import STORE, TURNS, WAVE
from warpwatch.runners.worker.tuning.autotuning import share_tunings
from warpwatch.runners.worker.tuning.compiling import share_compiled

TIMES = {16: 3.0, 32: 1.0, 64: 2.0, 128: 5.0}


@pytest.fixture
def tune(tmp_path, monkeypatch):
    """As a new process in a checkout of its own. Gives the block chosen, and those timed."""
    numbers = itertools.count()
    monkeypatch.setenv(STORE, str(tmp_path / "store"))
    monkeypatch.setenv("WARPWATCH_CHECKOUT", str(tmp_path / "checkout"))

    def tune(*edit, times=TIMES, wave=0, run=0, n=8):
        (turns := tmp_path / f"run{run}" / "turns").mkdir(parents=True, exist_ok=True)
        monkeypatch.setenv(TURNS, str(turns))
        monkeypatch.setenv(WAVE, str(wave))
        share_tunings(tuners := library.autotuner(times, timed := []))
        return library.load(tmp_path / str(next(numbers)), tuners, *edit).run(n), timed

    return tune


@pytest.mark.parametrize(
    "edit", [(), ("import settings", "\n# Moved down.\nimport settings"), ('"unused"', "0")]
)
def test_an_unchanged_kernel_is_tuned_once_for_sides_and_runs(tune, edit):
    assert tune() == (32, [16, 32, 64])
    assert tune(*edit, times={}) == tune(*edit, times={}, run=1) == (32, [])


@pytest.mark.parametrize(
    "edit",
    [
        ("helper(n) *", "helper(n) +"),
        ("x + OFFSET", "x - OFFSET"),
        ('= 1, "', '= 2, "'),
        ("FACTOR = 2", "FACTOR = 3"),
        ("(0.5)", "(0.25)"),
        ("64}", "128}"),
        ('["n"], prune', "[], prune"),
        ("< 999", "< 998"),
        ("% 8", "% 4"),
    ],
    ids=lambda edit: edit[1],
)
def test_whatever_may_change_the_best_choice_is_tuned_anew(tune, edit):
    tune()

    assert len(tune(*edit)[1]) == 3


def test_other_arguments_are_tuned_anew(tune):
    tune()

    assert tune(n=16)[1]


def test_a_later_wave_tunes_afresh_but_once_and_leaves_the_store_alone(tune):
    tune()

    assert tune(wave=1, times=TIMES | {64: 0.5}) == (64, [16, 32, 64])
    assert tune(wave=1) == (64, [])
    assert tune(run=1) == (32, [])


def test_a_later_wave_keeps_a_tuning_that_both_sides_had(tune, monkeypatch):
    for side in ("base", "head"):
        monkeypatch.setattr("sys.prefix", side)
        tune()

    assert tune(wave=1, times={}) == (32, [])


def test_a_deleted_winner_is_not_chosen(tune):
    tune()

    assert tune('Config({"BLOCK": 32}), ', "") == (64, [16, 64])


@pytest.mark.parametrize(("time", "chosen"), [(0.99, 32), (0.9, 64)])
def test_an_edited_kernel_follows_the_other_side_only_in_a_tie(tune, time, chosen):
    tune()

    assert tune("% 8", "% 4", times=TIMES | {64: time})[0] == chosen


def test_a_triton_of_another_make_is_left_alone():
    module = ModuleType("triton")
    module.Autotuner = type("Autotuner", (), {})

    share_tunings(module)
    share_compiled(module)

    assert not hasattr(module.Autotuner, "_bench")
    assert not hasattr(module, "compile")
