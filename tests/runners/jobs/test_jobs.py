"""The commands that are built on the job: doctor, variants, and a run against stored history."""

import json

from tests.runners.python_suites.library import SUITE, Library, kernels
from tests.support import Repo, warpwatch

VARIANTS = """
    [build]
    command = "echo EXTRA = ${UNROLL:-0} > built.py"
    [[variant]]
    name = "plain"
    [[variant]]
    name = "tuned"
    env = { SAVING = "1" }
    [[variant]]
    name = "unrolled"
    build_env = { UNROLL = "2" }
"""


def test_doctor_tells_the_smallest_change_and_names_the_noisy_case(tmp_path):
    library = Library(tmp_path, kernels("level = number('any') % 8", second="spend(level)"))

    result = library.warpwatch("doctor", "--format", "json")

    found = json.loads(result.stdout)
    (suite,) = found["sensitivities"]
    assert 0.02 <= suite["typical"] < 0.05 < suite["worst"]
    assert suite["worst_case"] == "second"
    assert "own/second can hide" in found["advice"][0]


def test_doctor_blames_no_single_case_where_all_are_noisy(tmp_path):
    # Each call takes the next of three times, so neither side is favoured for long.
    bench = """
        echo >> calls; time=$((10 + $(wc -l < calls) % 3 * 5))
        echo case,value,unit; for name in a b c; do echo $name,$time,ms; done
    """
    settings = '[measure]\ndevice = "cpu"\nwait = 0\n[[suite]]\nname = "s"\ncommand = "sh bench.sh"'
    repo = Repo(tmp_path)
    repo.commit({"warpwatch.toml": settings, "bench.sh": bench})

    found = json.loads(warpwatch("doctor", "--format", "json", cwd=repo.path).stdout)

    assert found["advice"][0].startswith("At least half of the 3 cases of s can hide")


def test_doctor_passes_a_sound_project_and_reports_what_is_broken(tmp_path):
    library = Library(tmp_path)
    sound = library.warpwatch("doctor")
    library.write(kernels(first="1 / 0"))
    broken = library.warpwatch("doctor")

    assert (sound.returncode, broken.returncode) == (0, 3)
    assert "This runner detects a slowdown of 2." in sound.stdout
    assert "own/first failed: ZeroDivisionError" in broken.stdout


def test_doctor_gives_no_tick_to_a_noisy_runner_and_leaves_out_what_does_not_gate(tmp_path):
    noisy = kernels("level = number('any') % 8", first="spend(level)", second="spend(3 * level)")
    settings = '[measure]\nmax_waves = 2\n[[rule]]\nmatch = "second"\ngate = false'

    result = Library(tmp_path, noisy, settings).warpwatch("doctor", "-k", "not third")

    assert result.stdout.startswith("❔ This runner is noisy")
    assert "own/first can hide" in result.stdout
    assert "second" not in result.stdout


def test_doctor_reports_a_reference_that_does_not_work(tmp_path):
    library = Library(tmp_path, {"perf/suite.py": SUITE.replace("[2 * v for v in x]", "1 / 0")})

    result = library.warpwatch("doctor", "-k", "first")

    assert result.returncode == 3
    assert "own/first could not be checked for accuracy" in result.stdout
    assert "Nothing stands out" not in result.stdout


def test_variants_say_when_no_case_matches(tmp_path):
    result = Library(tmp_path, settings=VARIANTS).warpwatch("variants", "-k", "fourth")

    assert result.returncode == 3
    assert "No case matches -k 'fourth'" in result.stderr


def test_variants_of_the_environment_and_the_build_get_a_column_each(tmp_path):
    spend = "spend(built.EXTRA - float(os.environ.get('SAVING', 0)))"
    library = Library(tmp_path, kernels("import built", first=spend), VARIANTS)

    result = library.warpwatch("variants", "-k", "first", "--format", "markdown")

    assert result.returncode == 0
    (row,) = (line for line in result.stdout.splitlines() if line.startswith("| `first`"))
    assert row.index("🔆") < row.index("🔴")


def test_a_variant_that_a_suite_would_override_is_refused(tmp_path):
    result = Library(tmp_path, settings='    env = { SAVING = "0" }' + VARIANTS).warpwatch(
        "variants"
    )

    assert result.returncode == 2
    assert "overrides SAVING" in result.stderr


def test_an_unknown_variant_is_named_with_the_choices(tmp_path):
    result = Library(tmp_path, settings=VARIANTS).warpwatch("variants", "--against", "fast")

    assert result.returncode == 2
    assert "plain, tuned, unrolled" in result.stderr


def test_stored_history_spares_the_base_except_for_suspects(tmp_path):
    on_base = kernels(first="record('first')", second="record('second')")
    library, store = Library(tmp_path, on_base), tmp_path / "store"
    library.git("checkout", "-q", "develop")
    assert "the base was measured" in library.run("--store", store).rates
    for _ in range(2):
        library.commit()
        library.run()
        added = library.warpwatch("history", "add", library.out / "head.json", "--store", store)
        assert added.returncode == 0, added.stderr
    library.branch("slower")
    library.commit(kernels(first="spend(5)"))
    library.journal.write_text("")

    report = library.run("--store", store)

    assert report.status == 1
    assert (report.verdicts["first"], report.rows["first"]["confirmed"]) == ("slower", True)
    assert not report.rows["second"]["confirmed"]
    assert {kernel for _, kernel in library.entries()} == {"first"}
    assert "the commit that this code stands on" in report.rates


def test_progress_tells_the_waves_apart(tmp_path):
    library = Library(tmp_path)
    library.write(kernels(first="1 / 0"))

    progress = library.warpwatch("run").stderr

    assert "in fresh processes, wave 2" in progress
