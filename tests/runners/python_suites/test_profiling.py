import gzip
import json

from tests.runners.python_suites.library import SUITE, Library, kernels
from warpwatch.profiles import OTHER_CODE

DETOUR = """
    def detour(milliseconds):
        spend(milliseconds)
"""


def explained(library):
    changes = json.loads((library.out / "comparison.json").read_text())["attribution"]
    return {change["name"]: change for change in changes}


def test_a_confirmed_change_is_explained_and_both_traces_are_kept(tmp_path):
    library = Library(tmp_path)
    library.write(kernels(DETOUR, second="detour(2)"))

    report = library.run()

    (change,) = explained(library).values()
    (cause,) = change["causes"]
    assert (change["name"], cause["name"]) == ("second", "clock.py: spend")
    assert (cause["base"]["count"], cause["head"]["count"]) == (1, 2)
    assert 0.97 < change["explained"] < 1.03
    assert "Why slower" in report.rates
    kept = sorted(library.out.glob("traces/*"))
    assert kept == [library.out / change["traces"][side] for side in ("base", "head")]
    assert all(json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"] for trace in kept)

    again = library.warpwatch(
        "compare", library.out / "base.json", library.out / "head.json", "--format", "json"
    )
    assert json.loads(again.stdout)["attribution"] == [change]

    library.write(kernels())
    green = library.run()

    assert (green.status, explained(library)) == (0, {})
    assert "profile" not in green.head["time_spent"]
    assert not list(library.out.glob("traces/*"))


def test_a_crash_under_the_profiler_costs_only_that_explanation(tmp_path):
    library = Library(tmp_path)
    crash = "spend(5); sys.getprofile() and os._exit(3)"
    library.write(kernels("import sys", first=crash, second="spend(2)"))

    report = library.run()

    assert report.verdicts == {"first": "slower", "second": "slower", "third": "unchanged"}
    assert list(explained(library)) == ["second"]
    assert "The head could not be profiled" in report.rates


def test_both_sides_are_recorded_alike_whatever_their_length_calls_or_name(tmp_path):
    named = {"perf/suite.py": SUITE.replace('"third"', "kernels.NAME")}
    base = named | kernels("NAME = 'old'", old="pass")
    library = Library(tmp_path, base, '[aliases]\nold = "third"')
    busy = "spend(2); [abs(0) for _ in range(50_000 * bool(sys.getprofile()))]"
    library.write(
        kernels("import sys; NAME = 'third'", first="spend(600)", second=busy, third="spend(2)")
    )

    report = library.run()

    assert report.verdicts == dict.fromkeys(["first", "second", "third"], "slower")
    causes = {n: [c["name"] for c in change["causes"]] for n, change in explained(library).items()}
    spend = ["clock.py: spend"]
    assert causes == {"first": spend, "second": [OTHER_CODE], "third": spend}
    assert "The profile of second names no Python functions" in report.rates


def test_a_traces_folder_that_cannot_be_cleared_loses_no_result(tmp_path):
    library = Library(tmp_path)
    (library.out / "traces" / "own.first-base.json.gz").mkdir(parents=True)

    report = library.run("-k", "first")

    assert report.verdicts == {"first": "unchanged"}
    assert "Profiling broke off" in report.rates


def test_profiling_stops_with_its_budget_and_says_so(tmp_path):
    library = Library(tmp_path, settings="[measure]\nprofile_budget = 1e-9")
    library.write(kernels(first="spend(2)"))

    report = library.run()

    assert (report.status, explained(library)) == (1, {})
    assert "Raise measure.profile_budget" in report.rates.replace("\\", "")
